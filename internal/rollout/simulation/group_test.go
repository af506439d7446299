package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/group"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// This file runs several workloads as one group, on one clock and under one controller.

// membership is the part of a cluster that only a member of a group has.
type membership struct {
	peers []*sim
	// beganAt is when its release was first recorded.
	beganAt time.Time
	// alongside has the version of each peer that it has been seen to be released with, since its own last start.
	alongside map[*sim]string
}

type party []*sim

func newParty(members ...*sim) party {
	for i, s := range members {
		name := string(rune('a' + i))
		s.update(func(ro *model.Rollout) { ro.Name = name })
		s.edit(func(spec *v1alpha1.RolloutSpec) {
			if spec.RollbackWindow = nil; spec.WorkloadRef != nil {
				spec.WorkloadRef = &v1alpha1.WorkloadRef{APIVersion: "apps/v1", Kind: "Deployment", Name: name}
			}
		})
		s.setKey(annotation.KeyGroup, "shop")
		s.seen, s.peers, s.alongside = s.rollout, slices.Concat(members[:i], members[i+1:]), map[*sim]string{}
	}
	return members
}

// runFor gives each member a second in turn, and leaps once all have been quiet for long enough to miss nothing.
func (p party) runFor(d time.Duration) {
	quiet := 0
	for end := p[0].now.Add(d); p[0].now.Before(end) && p.failed() == nil; {
		step, writes := time.Second, p.writes()
		if quiet > 3 {
			step = min(end.Sub(p[0].now), group.Gather/2)
		}
		for _, s := range p {
			s.runFor(step)
		}
		if quiet++; p.writes() != writes {
			quiet = 0
		}
	}
}

func (p party) writes() (sum int) {
	for _, s := range p {
		sum += s.writes
	}
	return sum
}

// failed returns the first member that has broken a promise, or nil.
func (p party) failed() *sim {
	if at := slices.IndexFunc(p, func(s *sim) bool { return s.violation != nil }); at >= 0 {
		return p[at]
	}
	return nil
}

// do carries out a line for all members, or "b: LINE" for one.
func (p party) do(line string) {
	if length, is := strings.CutPrefix(line, "wait "); is {
		p.runFor(must(time.ParseDuration(length)))
		return
	}
	name, own, forOne := strings.Cut(line, ": ")
	for _, s := range p {
		if !forOne {
			s.do(line)
		} else if name == s.rollout.Name {
			s.do(own)
		}
	}
}

func (s *sim) observePeers(w *model.World) {
	w.Peers = nil
	for _, peer := range s.peers {
		w.Peers = append(w.Peers, peer.seen)
	}
}

func (s *sim) recordCohort(a task.RecordCohort) {
	s.update(func(ro *model.Rollout) {
		ro.Cohort, ro.Annotations = a.Cohort, labels.Merge(ro.Annotations, labels.Set{inplace.KeyGroup: a.Cohort.String()})
	})
	s.seen = s.rollout
	s.wakePeers()
}

func (s *sim) wakePeers() {
	for _, peer := range s.peers {
		peer.queued = true
	}
}

// releasing reports whether the controller knows of a release that is to finish with the group. A quick rollback is not.
func (s *sim) releasing() bool {
	status := &s.seen.Status
	rollback := status.PromoteFull && slices.Contains(s.promoted, s.images[status.CurrentPodHash])
	return status.CurrentPodHash != status.StableRS && !status.Abort && s.seen.Cohort != nil && s.seen.Cohort.Revision == status.CurrentPodHash && !rollback
}

// abortedAt reports whether the controller knows that a version is aborted.
func (s *sim) abortedAt(version string) bool {
	status := &s.seen.Status
	return status.Abort && status.CurrentPodHash != status.StableRS && s.images[status.CurrentPodHash] == version
}

// checkGroupStatus judges a status that the controller has written, before the approvals learn of it.
func (s *sim) checkGroupStatus(was, is *v1alpha1.RolloutStatus) {
	s.wakePeers()
	image := s.images[is.CurrentPodHash]
	if is.CurrentPodHash != was.CurrentPodHash {
		s.beganAt = s.now
	}
	if is.CurrentPodHash != was.CurrentPodHash || was.AbortedAt != nil || is.Abort {
		clear(s.alongside)
	}
	rollback := was.PromoteFull && slices.Contains(s.promoted, image)
	if len(s.peers) == 0 || was.StableRS == "" || is.StableRS == was.StableRS || rollback {
		return
	}
	s.require(s.now.Sub(s.beganAt) >= group.Gather, "v%s is promoted %s after its start, too soon to know of other changes", image, s.now.Sub(s.beganAt))
	for _, peer := range s.peers {
		newest := peer.images[peer.seen.Status.CurrentPodHash]
		s.require(!peer.releasing() || peer.attempt(newest).allowed.stable, "v%s is promoted before v%s of %s has passed its gates", image, newest, peer.seen.Name)
		s.require(!peer.abortedAt(s.alongside[peer]), "v%s is promoted, and v%s of %s was aborted beside it", image, newest, peer.seen.Name)
	}
}

// noteAlongside is called after a pass that has left nothing undone.
func (s *sim) noteAlongside() {
	for _, peer := range s.peers {
		status := &peer.seen.Status
		switch {
		case s.releasing() && peer.releasing():
			s.alongside[peer] = peer.images[status.CurrentPodHash]
		case s.releasing():
			s.require(!peer.abortedAt(s.alongside[peer]), "the abort of %s does not abort this release", peer.seen.Name)
			fallthrough
		default:
			delete(s.alongside, peer)
		}
	}
}

func TestGroupReleases(t *testing.T) { forSeeds(t, 10, runGroupSeed) }

func runGroupSeed(seed uint64) *sim {
	d := dice{rand.New(rand.NewPCG(seed, 5))}
	members := []*sim{d.workloadFor(d.Uint64()), d.workloadFor(d.Uint64()), d.workloadFor(d.Uint64())}
	p, disorder := newParty(members[:2+d.IntN(2)]...), pick(d, 0, 0.2, 0.5)
	p.do("wait 1m")
	for range 4 + d.IntN(20) {
		for _, s := range p {
			s.disorder = disorder
		}
		p.do(d.wait())
		if line := pick(d, d.event(), d.event(), "promote", "kill"); d.oneIn(2) || line == "kill" {
			p.do(line)
		} else {
			pick(d, p...).do(line)
		}
	}
	p.endByRepair(pick(d, p...))
	if failed := p.failed(); failed != nil {
		for _, peer := range failed.peers {
			failed.transcript = append(failed.transcript, "--- "+peer.rollout.Name, peer.readable(peer.transcript))
		}
		return failed
	}
	return p[0]
}

// endByRepair releases a version that works on all members, a few seconds apart.
func (p party) endByRepair(late *sim) {
	for _, s := range p {
		s.disorder = 0
	}
	for _, line := range []string{"template found", "route found", "unpause", "scale 3", "wait 1m"} {
		p.do(line)
	}
	for _, s := range late.peers {
		s.do("release 5")
	}
	p.do("wait 3s")
	late.do("release 5")
	healthy := func(s *sim) bool { return s.rollout.Status.Phase == v1alpha1.RolloutPhaseHealthy && s.stable == "5" }
	for range 100 {
		p.do("wait 20s")
		if !slices.ContainsFunc(p, func(s *sim) bool { return !healthy(s) }) {
			p.do("wait 10m")
			for _, s := range p {
				s.checkEnd()
				s.require(s.rollout.Cohort == nil, "it ends with the record %s", s.rollout.Cohort)
			}
			return
		}
		for _, s := range p {
			s.helpOn()
		}
	}
	var states []string
	for _, s := range p {
		states = append(states, fmt.Sprintf("%s is %s, waiting for %s", s.rollout.Name, s.rollout.Status.Phase, s.waiting))
	}
	p[0].require(false, "the group does not finish: %s", strings.Join(states, "; "))
}

// What a group does for each thing that can happen to a member. Member a has a pause, and b has none.
func TestGroupStories(t *testing.T) {
	const started = "release 2; wait 1m; "
	for _, test := range []struct{ name, script, want string }{
		{"one waits for the other", started, "a=Releasing b=Verified"},
		{"they finish together", started + "a: promote", "a=v2 b=v2"},
		{"one with nothing to release holds nobody", "b: release 2", "a=v1 b=v2"},
		{"changes a few seconds apart are one", "slow 2 0s; b: release 2; wait 8s; a: release 2", "a=Releasing b=Verified"},
		{"a later change is its own", "b: release 2; wait 30s; a: release 2", "a=Releasing b=v2"},
		{"an abort aborts the rest", started + "b: abort", "a=aborted b=aborted"},
		{"an abort reaches a change that comes just after it", "a: release 2; wait 2s; a: abort; wait 2s; b: release 2", "a=aborted b=aborted"},
		{"an abort during an outage", started + "down; a: abort; wait 5m; up", "a=aborted b=aborted"},
		{"an old abort does not", "a: release 2; wait 2s; a: abort; wait 1m; b: release 2", "a=aborted b=v2"},
		{"a return to the stable revision aborts the rest", started + "a: release 1", "a=v1 b=aborted"},
		{"a newer revision is waited for", started + "a: release 3; wait 1m; a: promote", "a=v3 b=v2"},
		{"a retry of all", started + "a: abort; wait 1s; b: retry; wait 2s; a: retry; wait 1m; a: promote", "a=v2 b=v2"},
		{"a retry of one waits", started + "a: abort; wait 5s; b: retry", "a=aborted b=Verified"},
		{"until the other is undone", started + "a: abort; wait 5s; b: retry; wait 5s; a: release 1", "a=v1 b=v2"},
		{"a new revision after a quick abort goes alone", "release 2; wait 2s; a: abort; wait 2s; b: release 3", "a=aborted b=v3"},
		{"a full promotion waits too", started + "b: promote-full", "a=Releasing b=Verified"},
		{"a frozen member holds the rest", started + "b: freeze 1h; wait 1s; a: promote", "a=Verified b=Releasing"},
		{"a member that never gets all its pods", started + "b: ready 2 2; a: promote", "a=Ready b=Switching"},
		{"can still be aborted with the rest", started + "b: ready 2 2; a: promote; wait 1m; b: abort", "a=aborted b=aborted"},
		{"an invalid member with a change holds the rest", "a: template missing; release 2", "a=Preparing b=Verified"},
		{"the deadline does not run", started + "wait 1h; a: promote", "a=v2 b=v2"},
	} {
		t.Run(test.name, func(t *testing.T) {
			const spec = "{replicas: 4, progressDeadlineAbort: true, strategy: {canary: {steps: [{setWeight: 50}%s]}}}"
			p := newParty(newSim(specOf(t, fmt.Sprintf(spec, ", {pause: {}}")), nil), newSim(specOf(t, fmt.Sprintf(spec, "")), nil))
			for line := range strings.SplitSeq("wait 1m; "+strings.TrimSuffix(test.script, "; ")+"; wait 2m", "; ") {
				p.do(line)
			}
			var got []string
			for _, s := range p {
				state := string(model.Conditions(s.rollout.Status.Conditions).Stage())
				if s.rollout.Status.Abort {
					state = "aborted"
				} else if state == "" {
					state = "v" + s.stable
				}
				got = append(got, s.rollout.Name+"="+state)
			}
			if strings.Join(got, " ") != test.want || p.failed() != nil {
				t.Errorf("got %s, want %s\n%s\n---\n%s", got, test.want, p[0].readable(p[0].transcript), p[1].readable(p[1].transcript))
			}
		})
	}
}

// The controller dies after the first promotion. By the time that it is back, the other's background analysis has failed.
func TestAGroupIsNotLeftHalfPromoted(t *testing.T) {
	const spec = "{replicas: 2, strategy: {canary: {analysis: {templates: [{templateName: errors}]}, steps: [{setWeight: 50}]}}}"
	p := newParty(newSim(specOf(t, spec), nil), newSim(specOf(t, spec), nil))
	a, b := p[0], p[1]
	for _, line := range []string{"wait 1m", "a: slow 2 20s", "release 2"} {
		p.do(line)
	}
	for end := a.now.Add(time.Hour); a.stable != "2" && a.now.Before(end); {
		b.runFor(time.Second)
		a.runFor(time.Second)
	}
	if stage := model.Conditions(b.rollout.Status.Conditions).Stage(); a.stable != "2" || stage != model.StageReady {
		t.Fatalf("a is at v%s, and b is %q", a.stable, stage)
	}
	p.do("down")
	b.runs[0].update(func(run *model.Run) { run.Phase = v1alpha1.AnalysisPhaseFailed })
	for _, line := range []string{"wait 1m", "up", "wait 1m"} {
		p.do(line)
	}
	if b.stable != "2" || p.failed() != nil {
		t.Errorf("b is left at v%s:\n%s", b.stable, b.readable(b.transcript))
	}
}
