package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// sim is a cluster with one Rollout, and the controller that runs it.
type sim struct {
	now    time.Time
	random *rand.Rand
	// disorder is the chance of each delay and fault. At zero everything happens at once and in order.
	disorder float64

	// Objects are replaced and never changed, so that the controller can hold stale ones.
	rollout  *model.Rollout
	sets     []*replicaSet
	services []*model.Service
	runs     []*run
	router   router
	manifest manifest
	// strayRuns are the names of runs that have lost their owner.
	strayRuns []string
	// image is the version in the pod template.
	image    string
	versions map[string]*version
	// images has the version of each hash that a ReplicaSet has had, or would get.
	images map[string]string
	// analysisFault stands for a template that is missing.
	analysisFault string

	inPlace
	configuration
	freezing
	membership
	autoscaling
	stepPlugins
	controller
	accidents
	admission
	audit
	intent
	approvals
	// silent is true where nobody will read the transcript.
	silent     bool
	transcript []string
}

// version is how the pods of one image behave, and what analysis makes of them.
type version struct {
	startsIn time.Duration
	// limit is how many of its pods can be ready at once.
	limit     int
	overQuota bool
	verdict   v1alpha1.AnalysisPhase
	// cost is its CPU for a unit of traffic, and spike what it uses on top for ten seconds after it is ready.
	cost, spike float64
}

const unlimited = 1 << 20

func (s *sim) version(image string) *version {
	if s.versions[image] == nil {
		s.images[hashOf(image)] = image
		s.versions[image] = &version{startsIn: 2 * time.Second, limit: unlimited, cost: 1, verdict: v1alpha1.AnalysisPhaseSuccessful}
	}
	return s.versions[image]
}

type replicaSet struct {
	// stored is the API object, and seen is what the controller's cache has of it.
	stored, seen *model.ReplicaSet
	image        string
	// pods holds when each pod was created, oldest first.
	pods []time.Time

	// listed is what this pass's listing found of one that no cache has.
	listed *model.ReplicaSet
	// number is the Deployment controller's revision number, and copied what it has copied from the Deployment.
	number int64
	copied marks
}

// available is how many pods really are, whatever status says.
func (s *sim) available(rs *replicaSet) int32 {
	v, ready := s.version(rs.image), 0
	for _, created := range rs.pods {
		if !s.now.Before(created.Add(v.startsIn)) {
			ready++
		}
	}
	return int32(min(ready, v.limit))
}

func (s *sim) set(hash string) *replicaSet {
	for _, rs := range s.sets {
		if rs.stored.Hash == hash {
			return rs
		}
	}
	return nil
}

// setOf returns the newest ReplicaSet of a version, or nil.
func (s *sim) setOf(image string) (newest *replicaSet) {
	for _, rs := range s.sets {
		if rs.image == image {
			newest = rs
		}
	}
	return newest
}

func (rs *replicaSet) update(change func(*model.ReplicaSet)) {
	next := *rs.stored
	if change(&next); next.ScaledBy == inplace.ByDeployment { // As model.NewReplicaSet reads it.
		next.SizedFor = next.Desired
	}
	rs.stored = &next
}

type run struct {
	stored, seen *model.Run
	ends         time.Time
	// earned is true if it passed by itself, and not because it was terminated.
	earned bool
	// counts is the evidence that its success adds to.
	counts *evidence
}

func (r *run) update(change func(*model.Run)) {
	next := *r.stored
	change(&next)
	r.stored = &next
}

func (s *sim) chance(p float64) bool { return p > 0 && s.random.Float64() < p }

func (s *sim) note(format string, args ...any) {
	if s.silent {
		return
	}
	elapsed := int(s.now.Sub(epoch).Seconds())
	s.transcript = append(s.transcript, fmt.Sprintf("%2d:%02d ", elapsed/60, elapsed%60)+fmt.Sprintf(format, args...))
}

// readable replaces hashes by the versions that they stand for.
func (s *sim) readable(lines []string) string {
	var pairs []string
	for hash, image := range s.images {
		pairs = append(pairs, hash, "v"+image)
	}
	return strings.NewReplacer(pairs...).Replace(strings.Join(lines, "\n"))
}

// evolve has the other controllers do their work. It reports whether any is left.
func (s *sim) evolve() (busy bool) {
	s.continueRestore()
	s.undoWrites()
	s.makeRollout()
	busy = s.syncDeployment() || s.restoring() || s.noRollout && !s.down && s.deployment.hasKeys
	for _, rs := range s.sets {
		if was := rs.stored; !s.chance(s.disorder) {
			s.syncReplicaSet(rs)
			busy = busy || s.deployment != nil && rs.stored != was // The Deployment controller has yet to count that.
		}
		st, size := rs.stored, rs.stored.Desired+rs.stored.Surge
		busy = busy || !st.Observed || st.Pods != size || st.Available != min(size, int32(s.version(rs.image).limit))
	}
	busy = s.syncHPA() || busy
	busy = s.answerPlugin() || busy
	for _, r := range s.runs {
		if !r.stored.Phase.Final() && !s.chance(s.disorder) {
			s.syncRun(r)
		}
		busy = busy || !r.stored.Phase.Final() && (r.stored.Terminating || !r.ends.IsZero() || r.stored.Phase == "")
	}
	return busy
}

// syncReplicaSet reports first and acts afterwards, as the real controller does: its status counts pods that it has just deleted.
func (s *sim) syncReplicaSet(rs *replicaSet) {
	for range 2 {
		s.reportPods(rs)
		rs.pods = rs.pods[:min(len(rs.pods), int(rs.stored.Desired+rs.stored.Surge))]
		for len(rs.pods) < int(rs.stored.Desired+rs.stored.Surge) && !s.version(rs.image).overQuota {
			rs.pods = append(rs.pods, s.now)
		}
		if s.chance(s.disorder) {
			return
		}
	}
}

func (s *sim) reportPods(rs *replicaSet) {
	pods, available := int32(len(rs.pods)), s.available(rs)
	if st := rs.stored; !st.Observed || st.Pods != pods || st.Available != available {
		rs.update(func(st *model.ReplicaSet) {
			st.Observed, st.Pods, st.Ready, st.Available = true, pods, available, available
		})
	}
}

func (s *sim) syncRun(r *run) {
	switch {
	case r.stored.Terminating:
		r.update(func(st *model.Run) { st.Phase = v1alpha1.AnalysisPhaseSuccessful })
	case r.stored.Phase == "":
		r.update(func(st *model.Run) { st.Phase = v1alpha1.AnalysisPhaseRunning })
	case r.ends.IsZero() || s.now.Before(r.ends) || s.set(r.stored.Hash) == nil:
	case s.noData && r.stored.WaitsForData:
		r.ends = time.Time{}
		r.update(func(st *model.Run) { st.NoData = true })
	case s.noData:
		r.update(func(st *model.Run) { st.Phase, st.Message = v1alpha1.AnalysisPhaseError, "no data" })
	default:
		if r.stored.NoData || r.stored.Unmeasured {
			r.update(func(st *model.Run) { st.NoData, st.Unmeasured = false, false })
		}
		verdict := s.version(s.set(r.stored.Hash).image).verdict
		if r.ends = (time.Time{}); verdict == v1alpha1.AnalysisPhaseSuccessful && r.stored.Kind == model.BackgroundRun {
			return
		}
		if r.earned = verdict == v1alpha1.AnalysisPhaseSuccessful; r.earned {
			r.counts.passed[placeOf(r.stored.Gate)] = true
		}
		r.update(func(st *model.Run) {
			if st.Phase = verdict; !r.earned {
				st.Message = "the error rate was 12%"
			}
		})
	}
}
