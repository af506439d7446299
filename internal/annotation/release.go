package annotation

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	fieldSteps        = "steps"
	fieldBlueGreen    = "blueGreen"
	fieldAutoPromote  = "autoPromote"
	fieldRoute        = "route"
	fieldAnalysis     = "analysis"
	fieldSizeByLoad   = "sizeByLoad"
	fieldMaxCostRatio = "maxCostRatio"
	fieldAbortOnCrash = "abortOnCrash"
	fieldWhenAsleep   = "whenAsleep"
	fieldConfig       = "config"
	fieldGroup        = "group"

	releasePrefix = kindRelease + "." + Domain + "/"
)

// The release keys that other packages name in messages.
const (
	KeySteps     = releasePrefix + fieldSteps
	KeyBlueGreen = releasePrefix + fieldBlueGreen
	KeyRoute     = releasePrefix + fieldRoute
)

var (
	// strategyFields say what Rollout to make, and guardFields which extra checks any Rollout gets.
	strategyFields = []string{fieldSteps, fieldBlueGreen, fieldAutoPromote, fieldRoute, fieldAnalysis}
	guardFields    = append([]string{fieldSizeByLoad, fieldMaxCostRatio, fieldAbortOnCrash, fieldWhenAsleep, fieldConfig, fieldGroup}, freezeFields...)
	releaseFields  = slices.Concat(strategyFields, guardFields)

	releaseSubject = subject{kind: kindRelease}
)

// Release is what a workload's annotations ask for. It has either Steps or BlueGreen.
type Release struct {
	Steps     []Step
	BlueGreen *BlueGreen
	// Route is nil when traffic follows pod counts.
	Route *Route
	// Analysis runs beside the steps, or before a blue-green switch.
	Analysis []Template
	Guards   Guards

	given         group
	onStatefulSet bool
}

// BlueGreen names the Services of a blue-green release, and says when it switches.
type BlueGreen struct {
	// Preview may be empty.
	Active, Preview string
	// Manual waits for a user. Otherwise the switch comes Delay after the preview is ready.
	Manual bool
	Delay  time.Duration
}

// Fault returns a fault of one of the keys that the settings were read from,
// for what only the cluster can show to be wrong. key is in its proper spelling.
func (r *Release) Fault(key, problem string) Fault {
	s := r.given[strings.TrimPrefix(key, releasePrefix)]
	return Fault{Key: s.key, Value: &s.value, Origin: s.origin, Problem: problem}
}

// RolloutKeys returns the keys that the workload's Rollout gets, with those that a profile gives.
func (r *Release) RolloutKeys() Keys {
	keys := r.Guards.Keys()
	for _, field := range freezeFields {
		if s := r.given[field]; s.given() {
			keys[releasePrefix+field] = s.value
		}
	}
	return keys
}

// Key returns the key that chose the strategy, in its proper spelling.
func (r *Release) Key() string {
	if r.BlueGreen != nil {
		return KeyBlueGreen
	}
	return KeySteps
}

// Release returns the keys among ks that shape a release, or nil.
func (ks Keys) Release() Keys {
	return ks.filter(func(k key) bool { return k.kind == kindRelease && !k.isNotify() })
}

// UnderRelease returns those of Release, and notify too, which has the same prefix but changes no release.
func (ks Keys) UnderRelease() Keys {
	return ks.filter(func(k key) bool { return k.kind == kindRelease })
}

// ParseRelease reads the release keys on a Deployment, on its pod template and in its profile.
// The settings are nil if a fault is fatal, or if the keys ask for no Rollout.
func ParseRelease(own, template Keys, profiles Profiles) (*Release, Faults) {
	return parseRelease(own, template, profiles, func(*releaseReader, *Release) {})
}

// parseRelease lets refuse fail the keys that the workload's kind cannot carry out.
func parseRelease(own, template Keys, profiles Profiles, refuse func(*releaseReader, *Release)) (*Release, Faults) {
	r := readRelease(own, template)
	r.addProfileBeneath(own, template, profiles)
	// A misspelt key would otherwise be reported again as a missing one.
	if r.faults.Fatal() {
		return nil, r.faults
	}
	release := r.release()
	// A key that is refused would otherwise be reported again as one that does not fit the others.
	before := slices.Clone(r.faults)
	if refuse(r, release); !slices.Equal(r.faults, before) {
		return nil, r.faults
	}
	if !r.checkStrategy(release) || r.faults.Fatal() {
		return nil, r.faults
	}
	return release, r.faults
}

// CheckReleaseValues returns the faults that a Deployment's own release keys have, whatever its profile holds.
func CheckReleaseValues(own, template Keys) Faults {
	r := readRelease(own, template)
	r.release()
	return r.faults
}

// release reads each key by itself.
func (r *releaseReader) release() *Release {
	g := r.group(releaseSubject)
	release := &Release{Guards: r.guards(), given: g}
	r.freezeRules()
	release.Steps, _ = read(r, g[fieldSteps], parseSteps)
	release.Route = optional(r, g[fieldRoute], parseRoute)
	release.Analysis, _ = read(r, g[fieldAnalysis], parseTemplates)
	release.BlueGreen = optional(r, g[fieldBlueGreen], parseServices)
	if when, ok := read(r, g[fieldAutoPromote], parseAutoPromote); ok && release.BlueGreen != nil {
		release.BlueGreen.Manual, release.BlueGreen.Delay = when.Manual, when.Delay
	}
	return release
}

// checkStrategy checks that the keys fit together, and reports whether they choose a strategy.
func (r *releaseReader) checkStrategy(release *Release) bool {
	g := r.group(releaseSubject)
	steps, blueGreen := g[fieldSteps], g[fieldBlueGreen]
	switch {
	case steps.given() && blueGreen.given():
		r.fail(blueGreen, "contradicts %s, as a release is either a canary or blue-green; remove one", steps.key)
	case steps.given():
		if s := g[fieldAutoPromote]; s.given() {
			r.fail(s, `is only for blue-green; remove it, and end the steps with "pause" to promote a canary by hand`)
		}
	case blueGreen.given():
		if s := g[fieldRoute]; s.given() {
			r.fail(s, "is only for a canary, as blue-green switches the active Service itself; remove it, or use %s", KeySteps)
		}
	default:
		const alone = `has no effect without a strategy; add one, like %s: "20%%, pause 5m", or remove this key`
		if s := firstGiven(g, strategyFields); s.given() {
			r.fail(s, alone, KeySteps)
		} else if s := firstGiven(g, guardFields); s.given() && s.origin != OnTemplate {
			// On the pod template, they may be meant for a Rollout of the user's own that borrows it.
			r.warn(s, alone, KeySteps)
		}
		return false
	}
	if s := g[fieldSizeByLoad]; release.Guards.SizeByLoad != nil && *release.Guards.SizeByLoad && !g[fieldRoute].given() {
		r.warn(s, "has no effect unless a route sets the canary's share; add %s, or remove this key", KeyRoute)
	}
	return true
}

// CheckReleaseOn returns the faults of the release keys on a workload of a kind that has no releases.
func CheckReleaseOn(kind string, own, template Keys, profiles Profiles) Faults {
	r := readRelease(own, template)
	if s := firstGiven(r.group(releaseSubject), releaseFields); s.given() {
		r.warn(s, "has no effect on a %s; only Deployments, StatefulSets and Rollouts have releases, so remove the release keys", kind)
	}
	r.warnOfProfile(kind, own, template, profiles)
	return r.faults
}

func firstGiven(g group, fields []string) (first setting) {
	for _, field := range fields {
		first = cmp.Or(first, g[field])
	}
	return first
}

// releaseReader reads release keys.
type releaseReader struct{ reader }

// readRelease merges the two places key by key, and the object's own win. So one
// key can be overridden with kubectl annotate while a chart supplies the rest.
func readRelease(own, template Keys) *releaseReader {
	r := &releaseReader{}
	r.addRelease(template.Release(), OnTemplate)
	onTemplate := maps.Clone(r.group(releaseSubject))
	r.addRelease(own.Release(), "")
	for _, field := range releaseFields {
		if template, own := onTemplate[field], r.group(releaseSubject)[field]; template.given() && template.value != own.value {
			r.warn(template, "is overridden by %q on the object itself; remove one", shorten(own.value, 80))
		}
	}
	return r
}

func (r *releaseReader) addRelease(keys Keys, origin string) {
	for _, text := range r.beginLayer(keys, origin) {
		s := setting{key: text, value: trim(keys[text]), origin: origin, rank: r.layers}
		k, _ := parseKey(text)
		at := slices.IndexFunc(releaseFields, func(field string) bool { return strings.EqualFold(field, k.field) })
		switch {
		case at < 0:
			r.fail(s, "has the unknown field %q; %s", k.field, suggest(k.field, append(slices.Clone(releaseFields), fieldNotify)))
		case k.kind != kindRelease:
			r.fail(s, "has the wrong prefix; write %s", releasePrefix+releaseFields[at])
		case k.name != "":
			r.fail(s, "takes no name; write %s", releasePrefix+releaseFields[at])
		case k.legacy:
			r.fail(s, "is in hpa-operator's domain, which has only autoscaling keys; write %s", releasePrefix+releaseFields[at])
		default:
			r.set(releaseSubject, releaseFields[at], s)
		}
	}
}
