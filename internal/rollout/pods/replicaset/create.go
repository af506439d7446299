package replicaset

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// maxRevisionHistory bounds the revision-history annotation of a ReplicaSet that is returned to again and again.
const maxRevisionHistory = 2000

// maxInherited bounds the bytes of annotations that a ReplicaSet takes from its Rollout. An object
// may have 256 KiB of them, and a ReplicaSet that has no room for ours could not be made or scaled.
const maxInherited = 64 << 10

// Argo Rollouts 1.8 knows a ReplicaSet with injected anti-affinity only by its hash, and
// would replace one that has the newer hash. This annotation marks a revision that has the
// older one, so that its successors get it too and the Rollout can still be handed back.
const annotationHashedAs, legacyHasher = "status.evenkeel.dev/hashedAs", "argo-rollouts-1.8"

func hashedAsLegacy(rs *model.ReplicaSet) bool {
	return rs.Annotations.Has(annotationHashedAs, legacyHasher)
}

// create returns the task that makes the pod template's ReplicaSet, or none if that has to wait.
func (s *Set) create(number int64, replicas int32) []task.Task {
	ro, recorded := s.Spec.Rollout, s.Spec.Recorded()
	hash, legacy := s.hashes()
	if hashedAsLegacy(s.Next) || hashedAsLegacy(s.Stable) {
		hash = legacy
	}
	// Under another hash, a revision that was deleted would come back as a new release, and without its abort.
	hash = cmp.Or(s.recordedHash(), hash)
	going := slices.ContainsFunc(s.World.ReplicaSets, func(rs *model.ReplicaSet) bool { return rs.Deleting && rs.Hash == hash })
	if recorded.Abort && hash == recorded.CurrentPodHash && going {
		return nil // Its name is still taken.
	}
	role, nextRole := ro.Roles()
	if s.Stable.Exists() {
		role = nextRole
	}
	action := task.CreateReplicaSet{
		Name: model.ReplicaSetName(ro.Name, hash), Hash: hash, Annotations: s.inheritance(model.Absent, number),
		Record: s.recordFor(&model.ReplicaSet{Hash: hash}, recorded), Role: role, Avoid: s.avoid(),
	}
	action.Copies = s.Spec.Template.Config.CopiesFor(action.Name)
	action.Annotations[v1alpha1.AnnotationDesiredReplicas] = strconv.Itoa(int(replicas))
	events := []event.Event{event.Normalf(v1alpha1.ReasonNewReplicaSetCreated, "Created ReplicaSet %s (revision %d)", action.Name, number)}
	if s.Spec.Canary != nil && recorded.StableRS == "" {
		events = append(events, progress.NotCompleted(progress.Revision{Hash: hash, Number: number}))
	}
	return []task.Task{task.New(action, "no ReplicaSet runs the pod template", events...)}
}

// refresh returns the task that brings the newest ReplicaSet in line with the Rollout, or none if it is.
func (s *Set) refresh(rs *model.ReplicaSet, number int64) []task.Task {
	ro := s.Spec.Rollout
	action := task.Refresh{ReplicaSet: rs, Annotations: s.inheritance(rs, number), MinReadySeconds: ro.Spec.MinReadySeconds, Avoid: s.avoid()}
	if rs.Native { // The Deployment controller keeps that in step.
		action.MinReadySeconds = rs.MinReadySeconds
	}
	if rs == s.Stable {
		action.Avoid = rs.Avoids
	}
	if _, legacy := s.hashes(); ro.AntiAffinity() != nil && rs.Hash == legacy && !hashedAsLegacy(rs) {
		action.Annotations[annotationHashedAs] = legacyHasher
	}
	if rs.Revision != number && rs.Revision > 0 {
		action.Record = new(s.recordFor(rs, s.Spec.Recorded()))
	}
	if !s.writable(rs) || len(action.Annotations) == 0 && action.MinReadySeconds == rs.MinReadySeconds && action.Avoid == rs.Avoids {
		return nil
	}
	return []task.Task{task.New(action, "it runs the pod template")}
}

// avoid returns the hash whose nodes new pods keep away from.
func (s *Set) avoid() string {
	if s.Spec.Rollout.AntiAffinity() == nil {
		return ""
	}
	return s.Stable.Hash
}

// inheritance returns the annotations that the newest ReplicaSet lacks.
func (s *Set) inheritance(rs *model.ReplicaSet, number int64) map[string]string {
	missing, room := map[string]string{}, maxInherited
	for _, key := range slices.Sorted(maps.Keys(s.Spec.Rollout.Annotations)) {
		value := s.Spec.Rollout.Annotations[key]
		// A Deployment's ReplicaSets get the Deployment's annotations, from Kubernetes.
		if s.Spec.Rollout.InPlace() || !revision.Inherited(key) || len(key)+len(value) > room {
			continue
		}
		if room -= len(key) + len(value); !rs.Annotations.Has(key, value) {
			missing[key] = value
		}
	}
	if rs.Revision == number {
		return missing
	}
	missing[v1alpha1.AnnotationRevision] = strconv.FormatInt(number, 10)
	if rs.Native && rs.OnCopies() { // Kubernetes renumbers only the ReplicaSet that it takes for the pod template's.
		missing[inplace.KeyRevision] = strconv.FormatInt(number, 10)
	}
	if rs.Revision > 0 {
		history := strings.TrimPrefix(rs.History+","+strconv.FormatInt(rs.Revision, 10), ",")
		if len(history) > maxRevisionHistory {
			_, history, _ = strings.Cut(history[len(history)-maxRevisionHistory:], ",")
		}
		missing[v1alpha1.AnnotationRevisionHistory] = history
	}
	return missing
}
