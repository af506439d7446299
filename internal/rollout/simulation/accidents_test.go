package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// accidents is what has become of objects and their owners.
type accidents struct {
	// disturbed is true once something has happened after which the status is no record of a release.
	disturbed bool
	// statusLost is true from a loss of status until the controller has come to rest.
	statusLost bool
	// backup has the ReplicaSets that a restore has yet to bring back, which it does at restoreAt.
	backup    []*replicaSet
	restoreAt time.Time
	uids      int
}

// stranger is the UID of another controller.
const stranger = "stranger"

func (s *sim) newUID() types.UID {
	s.uids++
	return types.UID(fmt.Sprint("uid-", s.uids))
}

// accident is the lines of a scenario that lose objects, their owners or their status.
func (s *sim) accident(verb, subject, arg string) bool {
	switch verb {
	case "orphan": // A version's ReplicaSet loses its owner reference.
		s.setOwner(subject, "")
	case "steal":
		s.setOwner(subject, stranger)
	case "drop-status":
		s.loseStatus()
		s.update(func(ro *model.Rollout) { ro.Status = v1alpha1.RolloutStatus{} })
	case "recreate": // The Rollout is deleted with --cascade=orphan, and made again from its manifest.
		s.replaceRollout()
		s.update(func(ro *model.Rollout) { ro.Annotations = nil })
		for _, rs := range s.sets {
			if rs.stored.Owner != stranger {
				rs.update(func(st *model.ReplicaSet) { st.Owner = "" })
			}
		}
	case "restore": // All is deleted, and made again from a backup. With "late", the ReplicaSets come after the Rollout.
		s.restore(map[string]time.Duration{"late": 10 * time.Second}[subject])
	case "unpin": // A manifest is applied over a Service.
		if service := s.service(subject); service != nil {
			s.setUnpinned(subject, service.ManagedBy)
		}
	case "service":
		if arg == "missing" {
			s.removeService(subject)
		} else if s.service(subject) == nil {
			s.setUnpinned(subject, "")
		}
	default:
		return false
	}
	if s.restoring() && s.rollout.Revision() <= 1 {
		s.unsaved = append(s.unsaved, "") // Without its ReplicaSets, nothing tells it from a new Rollout.
	}
	s.disturbed, s.queued = true, true
	return true
}

func (s *sim) setOwner(image string, owner types.UID) {
	for _, rs := range s.sets {
		if rs.image == image {
			rs.update(func(st *model.ReplicaSet) { st.Owner = owner })
		}
	}
}

func (s *sim) replaceRollout() {
	s.loseStatus()
	s.update(func(ro *model.Rollout) { ro.UID, ro.Generation, ro.Status = s.newUID(), 1, v1alpha1.RolloutStatus{} })
	s.update(func(ro *model.Rollout) { ro.CreationTimestamp.Time = s.now })
	// The reconciler sees no run that is not the Rollout's own, but their names stay taken.
	for _, r := range s.runs {
		s.strayRuns = append(s.strayRuns, r.stored.Name)
	}
	s.runs = nil
}

func (s *sim) restore(delay time.Duration) {
	s.replaceRollout()
	s.backup, s.sets, s.restoreAt = append(s.sets, s.backup...), nil, s.now.Add(delay)
	s.seen = s.rollout // Nothing is restored before the deletions have been seen.
	s.continueRestore()
}

func (s *sim) restoring() bool { return len(s.backup) > 0 }

// continueRestore makes the backup's ReplicaSets once it is time, but for those whose names have been taken meanwhile.
func (s *sim) continueRestore() {
	if s.now.Before(s.restoreAt) {
		return
	}
	for _, rs := range s.backup {
		if s.set(rs.stored.Hash) != nil {
			continue
		}
		rs.update(func(st *model.ReplicaSet) {
			st.UID, st.Owner, st.Created = s.newUID(), "", s.now
			st.Observed, st.Pods, st.Ready, st.Available = false, 0, 0, 0
		})
		rs.pods, rs.seen, s.queued = nil, rs.stored, true
		s.sets = append(s.sets, rs)
	}
	s.backup = nil
}

func (s *sim) stolen() bool {
	return slices.ContainsFunc(s.sets, func(rs *replicaSet) bool { return rs.stored.Owner == stranger })
}

// lossEvent returns lines that lose an owner, a status or a pin.
func (d dice) lossEvent(s *sim) []string {
	image := pick(d, s.image, s.stable, s.stable, pick(d, "1", "2", "3", "4"))
	service := pick(d, append(s.rollout.ServiceNames(), "stable")...)
	switch d.IntN(13) {
	case 0, 1:
		return []string{"orphan " + image}
	case 2:
		return []string{pick(d, "template missing", "policy "+string(refuseAdopt)), "orphan " + image}
	case 3:
		return []string{"steal " + image, d.wait(), d.event(), d.wait(), "orphan " + image}
	case 4, 5:
		return []string{"drop-status"}
	case 6, 7:
		return []string{"recreate"}
	case 8:
		return []string{pick(d, "restore", "restore late")}
	case 12:
		return []string{"delete " + image}
	case 9:
		if service != absent {
			return []string{"service " + service + " missing", d.wait(), d.event(), d.wait(), "service " + service + " found"}
		}
	}
	return []string{"unpin " + service}
}

// Each of these needs several accidents at once. The checks of every write judge them, and then those of a settled Rollout.
func TestRareAccidents(t *testing.T) {
	const (
		canary    = "strategy: {canary: {steps: [{setWeight: 50}, {pause: {}}]}}"
		blueGreen = "strategy: {blueGreen: {activeService: active, autoPromotionEnabled: false}}"
		plain     = "deployment: plain, "
		// Kubernetes has made the ReplicaSets of v1 and v2, and v2 is stable.
		keysAtV2 = "release 2; wait 1m; keys; wait 1m; "
	)
	for _, test := range []struct{ name, spec, script, stable string }{
		{"an aborted ReplicaSet that Kubernetes made is deleted", plain + canary,
			keysAtV2 + "release 1; wait 1m; abort; wait 1m; delete 1", "2"},
		{"a moved Deployment is restored with a new template", canary, "upgrade; wait 1m; release 2; restore late", "1"},
		{"a Deployment is restored and scaled to zero", plain + canary,
			keysAtV2 + "release 3; wait 1m; promote; wait 1m; release 2; wait 1m; promote; wait 1m; " +
				"restore late; wait 5s; down; wait 1m; scale 0; wait 1m; up", "2"},
		{"a dropped release leaves pods behind", plain + blueGreen,
			keysAtV2 + "release 1; wait 1m; release 3; wait 5s; release 1", "2"},
		{"the wiring is edited with no record", plain + "strategy: {canary: {" + routed + "}}",
			"release 2; wait 1m; keys; wait 1m; linger 1; set strategy {canary: {}}", "2"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScenario(t, "{replicas: 4, "+test.spec+"}")
			for line := range strings.SplitSeq(test.script, "; ") {
				if image, is := strings.CutPrefix(line, "linger "); is { // The caches show a pod that is on its way out.
					rs := s.setOf(image)
					rs.update(func(st *model.ReplicaSet) { st.Pods = 1 })
					rs.seen, s.lagging = rs.stored, "ReplicaSet"
				} else {
					s.do(line)
				}
			}
			s.play("wait 5s", "lag none")
			if s.settle(); s.violation != nil || s.stable != test.stable {
				t.Errorf("v%s is stable, want v%s: %v\n%s", s.stable, test.stable, s.violation, s.readable(s.transcript))
			}
		})
	}
}
