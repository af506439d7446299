package simulation

import (
	"slices"
	"time"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// policy is an admission policy, or another writer, that lasts until it is lifted.
type policy string

const (
	refuseAdopt    policy = "refuse-adopt"
	refuseCreate   policy = "refuse-create"
	refuseRefresh  policy = "refuse-refresh"
	refuseRecord   policy = "refuse-record"
	refuseScale    policy = "refuse-scale"
	refuseRole     policy = "refuse-role"
	refuseDelete   policy = "refuse-delete"
	refusePin      policy = "refuse-pin"
	refuseRoute    policy = "refuse-route"
	refuseRun      policy = "refuse-run"
	refuseAnnotate policy = "refuse-annotate"
	refuseReplicas policy = "refuse-replicas" // Those of the Rollout or the Deployment.

	// These accept a write, and store something else.
	setMinReady      policy = "set-min-ready"
	stripAnnotations policy = "strip-annotations" // Evenkeel's own, from ReplicaSets.
	stripAffinity    policy = "strip-affinity"
	stripRole        policy = "strip-role"
	stripRevision    policy = "strip-revision" // From the Rollout.
	capReplicas      policy = "cap-replicas"
	keepSelector     policy = "keep-selector"

	// These are other controllers, which undo a write a second later.
	undoPin   policy = "undo-pin"
	undoRoute policy = "undo-route"
)

// replicaCap is the most that capReplicas lets a ReplicaSet grow to.
const replicaCap = 3

var (
	// harmless policies stand in the way of no pod and no traffic, so that a release must end under them.
	harmless = []policy{setMinReady, stripAnnotations, stripAffinity, stripRole, stripRevision, refuseRole, refuseDelete}
	// obstacles may hold a release, or keep it from scaling.
	obstacles = []policy{
		refuseAdopt, refuseCreate, refuseRefresh, refuseRecord, refuseScale, refusePin, refuseRoute, refuseRun, refuseAnnotate,
		refuseReplicas, capReplicas, keepSelector, undoPin, undoRoute,
	}
)

// admission is the policies in force, and the count of the writes that they may provoke.
type admission struct {
	policies map[policy]bool
	// hadPolicy is true once there has been any.
	hadPolicy bool
	// editsStrategy is true in a random run that may edit the strategy.
	editsStrategy bool
	// repeats counts each write since anything last happened that the controller did not cause, which was at quietSince.
	repeats    map[string]int
	quietSince time.Time
}

// admit is the lines of a scenario that set and lift policies.
func (s *sim) admit(verb, name string) bool {
	switch known := slices.Contains(harmless, policy(name)) || slices.Contains(obstacles, policy(name)); {
	case verb == "policy" && known:
		s.policies[policy(name)], s.disturbed, s.hadPolicy = true, true, true
	case verb == "lift" && known: // Nothing tells the controller of that.
		delete(s.policies, policy(name))
	default:
		return false
	}
	return true
}

func (s *sim) obstructed() bool {
	return s.stolen() || slices.ContainsFunc(obstacles, func(p policy) bool { return s.policies[p] })
}

// forbids reports whether a policy refuses an action.
func (s *sim) forbids(action task.Action) bool {
	switch action.(type) {
	case task.Adopt, task.TakeUp:
		return s.policies[refuseAdopt]
	case task.CreateReplicaSet:
		return s.policies[refuseCreate]
	case task.Refresh:
		return s.policies[refuseRefresh]
	case task.Record:
		return s.policies[refuseRecord]
	case task.Scale, task.HandTo:
		return s.policies[refuseScale]
	case task.SetRole, task.Relabel:
		return s.policies[refuseRole]
	case task.DeleteReplicaSet, task.DeleteRun:
		return s.policies[refuseDelete]
	case task.Pin, task.Unpin:
		return s.policies[refusePin]
	case task.Route:
		return s.policies[refuseRoute]
	case task.StartRun:
		return s.policies[refuseRun]
	case task.Annotate:
		return s.policies[refuseAnnotate]
	case task.SetReplicas, task.ScaleWorkload:
		return s.policies[refuseReplicas]
	}
	return false
}

// mutate changes a ReplicaSet on its way into storage. It had this many replicas before.
func (s *sim) mutate(rs *model.ReplicaSet, replicas int32) {
	if s.policies[setMinReady] {
		rs.MinReadySeconds = 7
	}
	if s.policies[stripAnnotations] {
		rs.FullLoad, rs.Record = 0, nil
	}
	if s.policies[stripAffinity] {
		rs.Avoids = ""
	}
	if s.policies[stripRole] {
		rs.Role = nil
	}
	if s.policies[capReplicas] {
		rs.Desired = min(rs.Desired, max(replicas, replicaCap))
	}
}

// undoWrites has the other controllers put back what they think is right.
func (s *sim) undoWrites() {
	if s.policies[undoPin] {
		for _, service := range s.services {
			if service.Hash != "" {
				s.setUnpinned(service.Name, service.ManagedBy)
				s.queued = true
			}
		}
	}
	if r := s.routeInForce(); s.policies[undoRoute] && r != nil && r.weights[r.stable] != r.whole {
		s.syncRoute()
	}
}

const statusWrite = "record the status"

// checkRepeats makes sure that no write is repeated faster than a back-off would.
func (s *sim) checkRepeats(write string) {
	s.repeats[write]++
	// It takes up to 8 writes to notice, and 6 more for the back-off to reach 5 minutes. A new goal can start that over.
	most := 2*(8+6) + int(s.now.Sub(s.quietSince)/(4*time.Minute))
	if write == statusWrite {
		most *= 10 // It follows every other write, and every pod.
	}
	s.require(s.repeats[write] <= most, "a loop of writes: %s, %d times in %s", write, s.repeats[write], s.now.Sub(s.quietSince))
}

func (s *sim) resetRepeats() {
	clear(s.repeats)
	s.quietSince, s.refusals = s.now, nil
}

// policyEvent returns lines that set a policy, or lift one.
func (d dice) policyEvent(s *sim) []string {
	for _, p := range slices.Concat(obstacles, harmless) {
		if s.policies[p] && d.oneIn(2) {
			return []string{"lift " + string(p)}
		}
	}
	p := pick(d, pick(d, harmless, obstacles)...)
	if s.editsStrategy && (p == stripAnnotations || p == refuseRecord) {
		return nil // The last good strategy would have nowhere to be kept.
	}
	return []string{"policy " + string(p)}
}
