package handback

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/workload"
)

var deploymentType = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}

// deployment is one that Evenkeel releases, as it was found. This file only judges it.
type deployment struct {
	*appsv1.Deployment
	// record is its Rollout, or nil. services are those that are marked as that Rollout's.
	record   *model.Rollout
	services []*corev1.Service
	choice   Unapproved
	// gated is true while the admission policy exists.
	gated bool

	sets []*appsv1.ReplicaSet
	// stable is nil if there is no revision to keep to, or if Kubernetes has been left to roll the pod template out already.
	stable *appsv1.ReplicaSet
	size   int32
	// edited are the user's objects that differ from the stable revision's copies. unread is true if some could not be compared.
	edited []podconfig.Ref
	unread bool
}

func (d *deployment) String() string { return fmt.Sprintf("Deployment %s in %s", d.Name, d.Namespace) }

// isRecord also knows the Rollout of a Deployment that was moving out in format version 1, whose workloadRef is a ReplicaSet.
func isRecord(ro *model.Rollout) bool {
	return ro.Labels[inplace.LabelManagedBy] == inplace.Manager && ro.Spec.WorkloadRef != nil
}

func byController(all []appsv1.ReplicaSet) map[types.UID][]*appsv1.ReplicaSet {
	filed := map[types.UID][]*appsv1.ReplicaSet{}
	for i := range all {
		if rs := &all[i]; rs.DeletionTimestamp == nil {
			filed[model.ControllerOf(rs)] = append(filed[model.ControllerOf(rs)], rs)
		}
	}
	return filed
}

func byRollout(all []corev1.Service) map[kube.Key][]*corev1.Service {
	filed := map[kube.Key][]*corev1.Service{}
	for i := range all {
		key := kube.Key{Namespace: all[i].Namespace, Name: all[i].Annotations[v1alpha1.AnnotationManagedBy]}
		filed[key] = append(filed[key], &all[i])
	}
	return filed
}

// instanceOf returns the id of the install that releases a workload. record may be nil.
func instanceOf(object metav1.Object, record *model.Rollout) string {
	if record != nil {
		object = record
	}
	return object.GetLabels()[v1alpha1.LabelInstanceID]
}

// judge finds the stable revision and the size, and reports whether there is anything to hand back.
func (d *deployment) judge(setsOf map[types.UID][]*appsv1.ReplicaSet) bool {
	o := workload.Of(deploymentType, &d.ObjectMeta, &d.Spec.Template)
	d.sets, d.size = setsOf[d.UID], ptr.Deref(d.Spec.Replicas, 1)
	if d.record != nil {
		d.sets = slices.Concat(d.sets, setsOf[d.record.UID])
		if o.RolloutScales() {
			d.size = max(d.size, ptr.Deref(d.record.Spec.Replicas, 1))
		}
	}
	marked := o.TakenUp() || slices.ContainsFunc(d.sets, func(rs *appsv1.ReplicaSet) bool {
		return rs.Labels[inplace.LabelScaledBy] != "" || model.ControllerOf(rs) != d.UID
	})
	// The policy also holds back one whose keys could never be carried out.
	held := d.gated && (o.Profile != "" || len(o.Own.Release())+len(o.Template.Release()) > 0) &&
		slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == v1alpha1.ReasonReplicaSetCreateError })
	if !marked && d.record == nil {
		d.services = nil // They are of a Rollout that a user wrote.
	}
	if (marked || held) && (d.gated || d.Spec.Paused) {
		d.stable = d.findStable()
	}
	return marked || held || d.record != nil
}

// findStable goes by the Rollout's status, or else by the ReplicaSets' own marks.
func (d *deployment) findStable() *appsv1.ReplicaSet {
	var all model.ReplicaSets
	for _, rs := range d.sets {
		all = append(all, model.NewReplicaSet(rs))
	}
	hashes := []string{ptr.Deref(d.record, model.Rollout{}).Status.StableRS, ptr.Deref(all.Newest().Record, model.Record{}).Replaces}
	for _, is := range []func(*model.ReplicaSet) bool{
		func(rs *model.ReplicaSet) bool { return rs.Hash == cmp.Or(hashes...) },
		func(rs *model.ReplicaSet) bool { return rs.ScaledBy == inplace.ByDeployment },
		func(rs *model.ReplicaSet) bool { return rs == all.Newest() },
	} {
		if at := slices.IndexFunc(all, is); at >= 0 {
			return d.sets[at]
		}
	}
	return nil
}

func (d *deployment) unapproved() string {
	if d.stable == nil {
		return ""
	}
	asked := podconfig.CopiesOf(&d.Spec.Template) // An undo that is under way may ask for those of any revision.
	if !plan.SamePods(d.stable, d.Deployment) || asked != nil && !slices.Equal(asked, podconfig.CopiesOf(&d.stable.Spec.Template)) {
		return "a pod template that " + whyUnapproved(d.record)
	}
	switch why := d.whyValuesUnapproved(); {
	case why == "":
		return ""
	case len(d.edited) == 0:
		return "configuration that " + why
	default:
		return fmt.Sprintf("configuration in %s that %s", podconfig.Join(d.edited), why)
	}
}

// whyUnapproved goes by a workload's Rollout, which may be nil.
func whyUnapproved(record *model.Rollout) string {
	if record != nil && record.Status.Abort {
		return "was aborted"
	}
	return "has not passed its steps"
}

// stableTemplate returns the pod template that an undo puts back. It names the copies only if the user's objects have other values.
func (d *deployment) stableTemplate() *corev1.PodTemplateSpec {
	template := d.stable.Spec.Template.DeepCopy()
	delete(template.Labels, model.NewReplicaSet(d.stable).HashLabel())
	if d.whyValuesUnapproved() != "" {
		return template
	}
	return podconfig.Original(template)
}

func (d *deployment) announcement() string {
	const offCopies = "A rolling update replaces its pods, which read copies of its configuration, by ones that read your own objects."
	switch what := d.unapproved(); {
	case what != "" && d.choice == Undo && d.whyValuesUnapproved() != "":
		return fmt.Sprintf("%s has %s. It gets the pod template of ReplicaSet %s, which names that revision's copies of its configuration. "+
			"They are deleted with that ReplicaSet, so put their values in your own objects, and then apply your manifest again.", d, what, d.stable.Name)
	case what != "" && d.choice == Undo:
		sentence := fmt.Sprintf("%s gets the pod template of ReplicaSet %s back, in place of one that %s.", d, d.stable.Name, whyUnapproved(d.record))
		if len(d.copies()) > 0 {
			sentence += " " + offCopies
		}
		return sentence
	case what != "":
		return fmt.Sprintf("%s has %s. Kubernetes rolls that out, with no steps.", d, what)
	case len(d.copies()) > 0:
		return fmt.Sprintf("%s keeps its pod template. %s", d, offCopies)
	case d.stable != nil && !inplace.Own(d.stable):
		return fmt.Sprintf("%s is resumed at %d replicas. A rolling update replaces the pods that its Rollout started.", d, d.size)
	}
	return fmt.Sprintf("%s keeps its pods.", d)
}
