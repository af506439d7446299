package view

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// This file is for a StatefulSet that is released in place. Its ControllerRevisions stand where a Deployment has ReplicaSets.

const controllerRevisions = "controllerrevisions"

// Partition is what holds a StatefulSet's pods on the stable revision.
type Partition struct {
	// Value is spec.updateStrategy.rollingUpdate.partition. It is Closed, above every ordinal, except while one pod is replaced.
	Value  int32 `json:"value"`
	Closed bool  `json:"closed"`
	// Own is the one that the user asked for, which the StatefulSet gets back when it is no longer released.
	Own int32 `json:"own"`
}

func (p Partition) String() string {
	if p.Closed {
		return "closed, so Kubernetes replaces no pod by itself"
	}
	return fmt.Sprintf("at %d, while one pod is replaced", p.Value)
}

// statefulPod is what is kept of each pod of a StatefulSet.
type statefulPod struct {
	model.StatefulPod
	parent ID
}

// followOrdinals keeps StatefulSets' revisions and pods. That they cannot be listed matters only to one that is released.
func (w *watches) followOrdinals() {
	scope := w.scope(appsv1.SchemeGroupVersion.WithResource(controllerRevisions))
	w.histories = addParts(w, scope, kube.NewTypedCache(w.cluster, scope, trimControllerRevision), func(rs *replicaSet) ID { return rs.parent })
	w.all[len(w.all)-1].optional = true

	scope = w.scope(corev1.SchemeGroupVersion.WithResource("pods"))
	scope.Labels = appsv1.StatefulSetPodNameLabel
	pods := kube.NewTypedCache(w.cluster, scope, func(p *corev1.Pod) *statefulPod { return &statefulPod{model.NewStatefulPod(p), parentOf(p)} })
	w.ordinals = addParts(w, scope, pods, func(p *statefulPod) ID { return p.parent })
	w.all[len(w.all)-1].optional = true
}

func trimControllerRevision(object *appsv1.ControllerRevision) *replicaSet {
	parent := parentOf(object)
	if !parent.is(kindStatefulSet) {
		return nil
	}
	return &replicaSet{ReplicaSet: new(model.NewControllerRevision(object)), parent: parent, images: imagesIn(object)}
}

// imagesIn returns none for a revision that cannot be read.
func imagesIn(object *appsv1.ControllerRevision) []string {
	template, err := model.TemplateOf(object)
	if err != nil {
		return nil
	}
	return imagesOf(containersOf(&template.Spec))
}

// gatherOrdinals adds a StatefulSet's revisions, each with the pods that run it as its size.
func (w *watches) gatherOrdinals(f *facts) {
	var revisions []model.ReplicaSet
	var pods []model.StatefulPod
	images := map[string][]string{}
	for _, rs := range w.histories.List(f.id.ref()) {
		revisions, images[rs.Name] = append(revisions, *rs.ReplicaSet), rs.images
	}
	for _, p := range w.ordinals.List(f.id.ref()) {
		pods = append(pods, p.StatefulPod)
	}
	world := model.World{Now: f.now, Rollout: f.release.rollout}
	world.SetStatefulSet(f.self.lends, revisions, pods)
	f.ordinals, f.replicaSets = world.Ordinals, nil
	if len(f.hpas) == 1 {
		f.ordinals.Autoscaler = model.NewAutoscaler(f.hpas[0])
	}
	if f.partsUnknown = w.lacks(f.id.Namespace, controllerRevisions, "pods", "analysisruns"); w.lacks(f.id.Namespace, controllerRevisions, "pods") {
		return // Revisions without their pods would all seem to be empty.
	}
	for _, rs := range world.ReplicaSets {
		f.replicaSets = append(f.replicaSets, &replicaSet{ReplicaSet: rs, parent: f.id, images: images[rs.Name]})
	}
}

// stateful reports whether the workload is a StatefulSet whose Rollout records its releases.
func (f *facts) stateful() bool { return f.inPlace() && f.id.is(kindStatefulSet) }

// revisionKind names the kind of object that holds a revision.
func (f *facts) revisionKind() string {
	if f.stateful() {
		return "ControllerRevision"
	}
	return kindReplicaSet.Kind
}

// partition returns nil unless Evenkeel holds the workload by it.
func (f *facts) partition() *Partition {
	if !f.stateful() || !f.self.lends.StatefulSet.Held {
		return nil
	}
	set := f.self.lends.StatefulSet
	return &Partition{Value: set.Partition, Closed: set.Partition == inplace.ClosedPartition, Own: set.OwnPartition}
}

// ordinalsOf returns those of the pods that run a revision, lowest first.
func (f *facts) ordinalsOf(rs *replicaSet) (ordinals []int32) {
	for _, p := range slices.Backward(f.ordinals.Pods) {
		if p.Revision == rs.Name && !p.Leaving {
			ordinals = append(ordinals, p.Index+f.self.lends.StatefulSet.FirstOrdinal)
		}
	}
	return ordinals
}

// Ordinals reads like "ordinal 2" or "ordinals 0-3 and 5". Its argument is sorted.
func Ordinals(ordinals []int32) string {
	var spans []string
	for first := 0; first < len(ordinals); {
		last := first
		for last+1 < len(ordinals) && ordinals[last+1] == ordinals[last]+1 {
			last++
		}
		span := fmt.Sprint(ordinals[first])
		if last > first {
			span += fmt.Sprint("-", ordinals[last])
		}
		spans, first = append(spans, span), last+1
	}
	return verb(int32(len(ordinals)), "ordinal ", "ordinals ") + list(spans)
}

// podsReturning reports whether a StatefulSet still has pods of a revision that was aborted or undone. They go back one at a time.
func (r *releasing) podsReturning() bool {
	other := func(rs *replicaSet) bool { return rs.Hash != r.ro.Status.StableRS && rs.Desired > 0 }
	return r.stateful() && (r.Aborted || !r.Updating) && slices.ContainsFunc(r.replicaSets, other)
}

func (r *releasing) evictionBlocked() v1alpha1.Condition {
	return r.ro.Condition(model.ConditionEvictionBlocked)
}

// tellPartition says how a StatefulSet's pods are replaced, and what to do about one that stands in the way.
func (s releaseStory) tellPartition() {
	r, partition := s.releasing, s.partition()
	if partition == nil {
		return
	}
	s.say("Its pods are replaced in place, one at a time from the highest ordinal. Its partition is %s", partition)
	if r.Aborted && r.podsReturning() {
		s.say("Some have yet to go back to the stable revision")
		if blocked := r.evictionBlocked(); blocked.Type != "" {
			s.warn("%s", blocked.Message)
		}
	}
	stableIsDown := func(p model.StatefulPod) bool {
		return p.Name == r.plan.Wait.Name && model.RevisionHash(p.Revision) == r.ro.Status.StableRS
	}
	if r.Updating && !r.Aborted && !r.ro.Status.PromoteFull && r.plan.Wait.For == progress.ForPod && slices.ContainsFunc(r.ordinals.Pods, stableIsDown) {
		s.say("Pod %s is on the stable revision and is not available, so no other is taken down", r.plan.Wait.Name)
		s.say("If the stable revision is what is broken, a full promotion replaces that pod too")
		s.offerAction(PromoteFull)
	}
}
