package simulation

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// This file is for a workload with the key config. A version such as 2b is the image 2 with the values b in its ConfigMap,
// so every check of what a version may have also covers a release that changes only the values.

// configuration is the part of a cluster that only such a workload has.
type configuration struct {
	tracksConfig bool
	// source is what the user's ConfigMap holds. After an undo, that is not what the version has.
	source string
	// asks is the record of copies that an undo has left in a Rollout's pod template.
	asks podconfig.Copies
	// copies has the values of each copy, by its name.
	copies map[string]string
	// applies has what each generation of a Rollout came with.
	applies map[int64]applied
}

var settings = podconfig.Ref{Kind: podconfig.ConfigMap, Name: "settings"}

// podOf and valuesOf take a version apart. Without the key config it has no values.
func podOf(version string) string    { return strings.TrimRight(version, "abc") }
func valuesOf(version string) string { return version[len(podOf(version)):] }

// hashOf returns the hash that Evenkeel gives a version.
func hashOf(version string) string {
	var versions podconfig.Versions
	if values := valuesOf(version); values != "" {
		versions = podconfig.Versions{{Ref: settings, ID: values}}
	}
	return templateOf(version).WithConfig(versions).Sum.Hash(nil)
}

// trackConfig gives a workload that has yet to run the key config, and starts it at version 1a.
func (s *sim) trackConfig() {
	s.configuration = configuration{tracksConfig: true, copies: map[string]string{}, applies: map[int64]applied{}}
	s.setKey(annotation.KeyConfig, "all")
	s.do("release 1a")
	s.transcript = s.transcript[:len(s.transcript)-1]
	s.seen, s.seenDeployment = s.rollout, s.deployment
}

func (s *sim) setKey(key, value string) {
	s.update(func(ro *model.Rollout) {
		ro.Keys = annotation.Keys(labels.Merge(labels.Set(ro.Keys), labels.Set{key: value}))
	})
}

// configure is the lines that concern the values. It reports whether a line needs nothing else.
func (s *sim) configure(verb, version string) bool {
	if !s.tracksConfig {
		return false
	}
	switch rs := s.setOf(version); {
	case verb == "release" || verb == "replace":
		if s.source == valuesOf(version) && podOf(version) == podOf(s.image) && version != s.image {
			s.note("the user's objects are like that already")
			return true
		}
		s.source, s.asks = valuesOf(version), nil
	case verb == "undo" && (rs == nil || !rs.stored.OnCopies() || s.deployment != nil && s.deployment.paused):
		s.note("there is no such revision to go back to")
		return true
	case verb == "undo":
		s.asks = rs.stored.Copies
		if s.deployment == nil {
			s.commanded("release", version)
			return s.command("release", version)
		}
	case verb == "lose-copy":
		if rs != nil && rs.stored.OnCopies() {
			delete(s.copies, rs.stored.Copies[0].As)
		}
		s.queued = true
		return true
	}
	return false
}

// applied is what a write to the pod template or the ConfigMap leaves for the controller to see.
type applied struct {
	version, source string
	asks            *podconfig.Copy
}

func (s *sim) appliedNow(version string) applied {
	w := applied{version: version, source: s.source}
	if s.asks != nil {
		w.asks = &s.asks[0]
	}
	return w
}

// seenApplied is what has reached the controller. The ConfigMap's watch is as far as that of the pod template.
func (s *sim) seenApplied() applied {
	if s.deployment != nil {
		return s.seenDeployment.applied
	}
	return s.applies[s.seen.Generation]
}

func (s *sim) observeConfig(w *model.World) {
	if !s.tracksConfig {
		return
	}
	seen := s.seenApplied()
	w.Config = model.Config{Observed: true, Copies: map[podconfig.Ref]string{}, Sources: map[podconfig.Ref]model.Source{settings: {ID: seen.source}}}
	if seen.source != "a" { // It has been edited since the first install.
		w.Config.Sources[settings] = model.Source{ID: seen.source, Written: s.now.Add(time.Hour)}
	}
	for name, values := range s.copies {
		w.Config.Copies[podconfig.Ref{Kind: podconfig.ConfigMap, Name: name}] = values
	}
	if seen.asks == nil {
		return
	}
	w.Rollout = new(*w.Rollout)
	template := &w.Rollout.Template
	if w.Workload != nil {
		template = &w.Workload.Template
	}
	template.Marked, template.Asks = true, podconfig.Copies{*seen.asks}
}

// applyToConfig carries out an action that only a workload with copies has, and reports whether it is one.
func (s *sim) applyToConfig(action task.Action) bool {
	switch a := action.(type) {
	case task.CopyConfig:
		values := s.copies[a.From]
		if a.From == settings.Name {
			values = s.seenApplied().source // The reconciler makes sure of that.
		}
		s.require(values == a.Copy.ID, "%s is to have the values %s, and gets %q", a.Copy.As, a.Copy.ID, values)
		s.copies[a.Copy.As] = values
	case task.StandFor:
		s.patch(a.ReplicaSet, func(rs *model.ReplicaSet) { rs.StandsFor = a.Live })
	case task.RestoreTemplate:
		if s.asks = nil; s.deployment != nil {
			s.editDeployment(func(d *deployment) { d.applied.asks = nil })
		} else {
			s.edit(func(*v1alpha1.RolloutSpec) {})
		}
		s.seen, s.seenDeployment = s.rollout, s.deployment
	default:
		return false
	}
	return true
}

// checkValues makes sure that the pods of a ReplicaSet that grows will read their version's values, whatever the ConfigMap holds.
func (s *sim) checkValues(rs *replicaSet) {
	if !s.tracksConfig || rs.stored.Revision <= 1 && s.deployment != nil && !rs.stored.OnCopies() { // Kubernetes has made that one.
		return
	}
	s.require(rs.stored.OnCopies() && s.copies[rs.stored.Copies[0].As] == valuesOf(rs.image), "v%s gets pods that do not read its values", rs.image)
}

func TestConfigReleases(t *testing.T) { forSeeds(t, 5, runConfigSeed) }

// runConfigSeed is runSeed with releases of values, of images and of both, and with undos that leave the ConfigMap as it is.
func runConfigSeed(seed uint64) *sim {
	d := dice{rand.New(rand.NewPCG(seed, 3))}
	s := d.workloadFor(seed)
	s.trackConfig()
	s.do("wait 10m")
	versions, disorder := []string{"1a", "1b", "1c", "2a", "2b"}, pick(d, 0, 0.2, 0.5)
	for _, version := range versions {
		s.version(version).startsIn = pick(d, 0, time.Second, 3*time.Second, 20*time.Second)
	}
	for range 4 + d.IntN(20) {
		s.disorder = disorder
		s.do(d.wait())
		lines := d.eventIn(s)
		if d.oneIn(5) {
			lines = []string{"undo 1"}
		}
		for _, line := range lines {
			s.doWithValues(line, pick(d, versions...))
		}
		if d.oneIn(5) {
			s.disorder = 0
			s.do("wait 15m")
			s.checkScaling()
			s.checkTakenUp()
			if s.deployment != nil && d.oneIn(2) {
				s.checkScalesAlone(pick[int32](d, 1, 4, 12), d.wait())
			}
		}
	}
	s.end(d, "5a")
	return s
}

// doWithValues does a line that may name a version without values, with this version in its place.
func (s *sim) doWithValues(line, version string) {
	words := strings.Fields(line)
	if !slices.Contains([]string{"release", "replace", "undo", "ready", "verdict"}, words[0]) {
		s.do(line)
		return
	}
	if words[1] = version; words[0] == "replace" && s.policyHasGap() {
		words[0] = "release"
	}
	// An undo lasts until the controller sees a change. One that came and went unseen would leave the checks with another version in mind.
	undone := s.source != valuesOf(s.image) || slices.ContainsFunc(s.sets, func(rs *replicaSet) bool { return rs.stored.StandsFor != "" })
	switch line = strings.Join(words, " "); {
	case !undone || words[0] != "release" && words[0] != "replace":
		s.do(line)
	case !s.down && s.analysisFault == "" && !s.router.broken:
		s.catchUp()
		s.do(line)
		s.catchUp()
	}
}

// catchUp lets the controller catch up, with nothing in its way.
func (s *sim) catchUp() {
	disorder := s.disorder
	s.disorder = 0
	s.do("wait 2s")
	s.disorder = disorder
}

// checkTakenUp holds whenever the controller has had time to act: a valid change has become the newest revision.
func (s *sim) checkTakenUp() {
	if newest := s.images[s.rollout.Status.CurrentPodHash]; s.valid() && !s.paused() {
		s.require(newest == s.image, "v%s is the newest revision, and the user asks for v%s", newest, s.image)
		s.require(s.asks == nil, "an undo has left copies in the pod template")
	}
}
