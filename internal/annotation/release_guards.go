package annotation

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/podconfig"
)

// The keys of the guards.
const (
	KeySizeByLoad   = releasePrefix + fieldSizeByLoad
	KeyMaxCostRatio = releasePrefix + fieldMaxCostRatio
	KeyAbortOnCrash = releasePrefix + fieldAbortOnCrash
	KeyWhenAsleep   = releasePrefix + fieldWhenAsleep
	KeyConfig       = releasePrefix + fieldConfig
	KeyGroup        = releasePrefix + fieldGroup
)

const mostCostRatio = 100

// Guards are the release keys that a Rollout takes too. A zero field is not
// given: the defaults depend on the workload, and are for its planner to choose.
type Guards struct {
	SizeByLoad   *bool
	MaxCostRatio float64
	AbortOnCrash *bool
	WhenAsleep   WhenAsleep
	// Config has the ConfigMaps and Secrets whose changes are released.
	Config podconfig.Selection
	// Group names the workloads of the namespace that finish together.
	Group string
}

// WhenAsleep is what becomes of a release that begins at zero replicas.
type WhenAsleep string

// The choices.
const (
	// Verify wakes the workload for the steps, and lets it sleep again.
	Verify WhenAsleep = "verify"
	// Defer holds the release until the workload wakes.
	Defer WhenAsleep = "defer"
	// Promote skips the steps.
	Promote WhenAsleep = "promote"
)

// ParseGuards reads the release keys on a Rollout and on its pod template. Either
// may hold other annotations too. A faulty key counts as not given. ParseFreeze reads the freeze and the windows.
func ParseGuards(own, template Keys) (Guards, Faults) {
	others := func(k key) bool { return !k.isFreeze() }
	r := readRelease(own.filter(others), template.filter(others))
	return r.guards(), r.faults
}

// CheckRollout returns the faults of the release keys in a Rollout's manifest.
func CheckRollout(own, template Keys, profiles Profiles) Faults {
	r := readRelease(own, template)
	r.guards()
	r.freezeRules()
	for _, field := range strategyFields {
		if s := r.group(releaseSubject)[field]; s.given() {
			r.warn(s, "has no effect on a Rollout; say this in spec.strategy, and remove this key")
		}
	}
	r.warnOfProfile("Rollout", own, template, profiles)
	return r.faults
}

func (r *releaseReader) guards() Guards {
	g := r.group(releaseSubject)
	guards := Guards{SizeByLoad: optional(r, g[fieldSizeByLoad], parseSwitch), AbortOnCrash: optional(r, g[fieldAbortOnCrash], parseSwitch)}
	guards.MaxCostRatio, _ = read(r, g[fieldMaxCostRatio], parseCostRatio)
	guards.WhenAsleep, _ = read(r, g[fieldWhenAsleep], oneOf(Verify, Defer, Promote))
	guards.Config, _ = read(r, g[fieldConfig], parseConfig)
	guards.Group, _ = read(r, g[fieldGroup], parseGroup)
	return guards
}

// Keys spells out the guards that are given. ParseGuards reads them back.
func (g Guards) Keys() Keys {
	keys := Keys{}
	if g.SizeByLoad != nil {
		keys[KeySizeByLoad] = strconv.FormatBool(*g.SizeByLoad)
	}
	if g.MaxCostRatio != 0 {
		keys[KeyMaxCostRatio] = strconv.FormatFloat(g.MaxCostRatio, 'f', -1, 64)
	}
	if g.AbortOnCrash != nil {
		keys[KeyAbortOnCrash] = strconv.FormatBool(*g.AbortOnCrash)
	}
	if g.WhenAsleep != "" {
		keys[KeyWhenAsleep] = string(g.WhenAsleep)
	}
	if g.Config.Given() {
		keys[KeyConfig] = g.Config.String()
	}
	if g.Group != "" {
		keys[KeyGroup] = g.Group
	}
	return keys
}

// parseGroup ignores letter case, so that "Shop" and "shop" are not two groups that fail to wait for each other.
func parseGroup(text string) (string, error) {
	if text == "" || len(validation.IsValidLabelValue(text)) > 0 {
		return "", errors.New(`is not the name of one group; use up to 63 letters, digits, dashes, dots and underscores, like "checkout"`)
	}
	return strings.ToLower(text), nil
}

func parseSwitch(text string) (bool, error) {
	choice, err := oneOf("true", "false")(text)
	return choice == "true", err
}

// parseCostRatio reads "1.5", "1.5x" or "150%".
func parseCostRatio(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(strings.TrimRight(text, "xX×"), "%")
	ratio, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		ratio /= 100
	}
	switch {
	case err != nil || !(ratio > 0): // NaN compares false.
		return 0, errors.New(`is not a ratio; write a multiple of the stable revision's CPU, like "1.5"`)
	case ratio <= 1:
		return 0, errors.New(`would abort a release that costs no more than the stable revision; use a multiple above 1, like "1.2" for 20% more`)
	case ratio > mostCostRatio:
		return 0, fmt.Errorf(`is too large; use a multiple of at most %d, like "1.5"`, mostCostRatio)
	}
	return ratio, nil
}
