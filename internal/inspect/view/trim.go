package view

import (
	"cmp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/workload"
)

// This file is all that is kept of the cluster's objects. No pod template is among it.

// object is a workload of any kind.
type object struct {
	*workload.Object
	labels  map[string]string
	created time.Time
	// replicas is nil for a kind that keeps its count somewhere other than spec.replicas.
	replicas *int32
	ready    int32
	// updating is true while the kind's own controller replaces pods. stalled says why it cannot.
	updating bool
	stalled  string
	// update is set for a Deployment and a StatefulSet.
	update     *Update
	selector   string
	containers []Container
	// lends is set for the kinds that a workloadRef can name, and rollout for a Rollout.
	lends   *model.Workload
	rollout *model.Rollout
}

func newObject(apiVersion, kind string, meta *metav1.ObjectMeta, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) *object {
	return &object{
		Object: workload.Of(metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, meta, template),
		labels: meta.Labels, created: meta.CreationTimestamp.Time, selector: selectorText(selector), containers: containersOf(&template.Spec),
	}
}

func trimDeployment(d *appsv1.Deployment) *object {
	o := newObject("apps/v1", kindDeployment.Kind, &d.ObjectMeta, d.Spec.Selector, &d.Spec.Template)
	o.replicas, o.ready, o.updating = d.Spec.Replicas, d.Status.ReadyReplicas, d.Status.UpdatedReplicas < d.Status.Replicas
	o.Stopped = ptr.Deref(d.Spec.Replicas, 1) == 0
	o.Strategy = workload.WholeDeployment(d).Strategy
	o.lends = model.NewDeployment(d)
	for _, c := range d.Status.Conditions {
		if c.Reason == v1alpha1.ReasonProgressDeadlineExceeded {
			o.stalled = c.Message
		}
	}
	o.update = deploymentUpdate(d, o.stalled != "")
	return o
}

func trimStatefulSet(s *appsv1.StatefulSet) *object {
	o := newObject("apps/v1", "StatefulSet", &s.ObjectMeta, s.Spec.Selector, &s.Spec.Template)
	o.replicas, o.ready, o.update = s.Spec.Replicas, s.Status.ReadyReplicas, statefulSetUpdate(s)
	o.lends, o.Strategy = model.NewStatefulSet(s), workload.WholeStatefulSet(s).Strategy
	o.updating = s.Status.CurrentRevision != s.Status.UpdateRevision && s.Status.UpdatedReplicas < s.Status.Replicas
	return o
}

func trimReplicationController(r *corev1.ReplicationController) *object {
	o := newObject("v1", "ReplicationController", &r.ObjectMeta, &metav1.LabelSelector{MatchLabels: r.Spec.Selector},
		cmp.Or(r.Spec.Template, &corev1.PodTemplateSpec{}))
	o.replicas, o.ready = r.Spec.Replicas, r.Status.ReadyReplicas
	return o
}

// decodeCustom reads a custom resource by the fields that most scalable ones share.
func decodeCustom(data []byte) *object {
	trimmed, err := workload.Decode(data)
	if err != nil {
		return nil
	}
	var usual struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			Replicas *int32                `json:"replicas"`
			Selector *metav1.LabelSelector `json:"selector"`
			Template struct {
				Spec struct {
					Containers     []Container `json:"containers"`
					InitContainers []Container `json:"initContainers"`
				} `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
		Status struct {
			Replicas      int32  `json:"replicas"`
			ReadyReplicas *int32 `json:"readyReplicas"`
		} `json:"status"`
	}
	_ = json.Unmarshal(data, &usual) // A field that the kind uses for something else stays empty.
	o := &object{
		Object: trimmed, labels: usual.Metadata.Labels, created: usual.Metadata.CreationTimestamp.Time,
		replicas: usual.Spec.Replicas, ready: ptr.Deref(usual.Status.ReadyReplicas, usual.Status.Replicas),
		selector: selectorText(usual.Spec.Selector), containers: usual.Spec.Template.Spec.Containers,
	}
	for _, c := range usual.Spec.Template.Spec.InitContainers {
		o.containers = append(o.containers, Container{Name: c.Name, Image: c.Image, Init: true})
	}
	return o
}

func decodeRollout(data []byte) *object {
	o := decodeCustom(data)
	ro, err := model.DecodeRollout(data)
	if o == nil || err != nil {
		return nil
	}
	o.rollout, o.replicas, o.ready = ro, cmp.Or(ro.Spec.Replicas, new(int32(1))), ro.Status.ReadyReplicas
	return o
}

func selectorText(selector *metav1.LabelSelector) string {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}

func containersOf(spec *corev1.PodSpec) (all []Container) {
	for _, c := range spec.Containers {
		all = append(all, Container{Name: c.Name, Image: c.Image})
	}
	for _, c := range spec.InitContainers {
		all = append(all, Container{Name: c.Name, Image: c.Image, Init: true})
	}
	return all
}

// replicaSet is a revision of a Rollout or of a Deployment, or a workload in its own right.
type replicaSet struct {
	*model.ReplicaSet
	parent ID
	images []string
	// bare is set if it has no controller.
	bare *object
}

func trimReplicaSet(r *appsv1.ReplicaSet) *replicaSet {
	rs := &replicaSet{ReplicaSet: model.NewReplicaSet(r), parent: parentOf(r), images: imagesOf(containersOf(&r.Spec.Template.Spec))}
	if rs.parent.GroupKind().Empty() {
		rs.bare = newObject("apps/v1", kindReplicaSet.Kind, &r.ObjectMeta, r.Spec.Selector, &r.Spec.Template)
		rs.bare.replicas, rs.bare.ready = r.Spec.Replicas, r.Status.ReadyReplicas
		rs.bare.lends = model.NewWorkload(r.Generation, r.Spec.Replicas, r.Spec.Selector, &r.Spec.Template)
	}
	return rs
}

// parentOf returns an object's controller. An orphan's has only a namespace.
func parentOf(child metav1.Object) ID {
	owner := ptr.Deref(metav1.GetControllerOfNoCopy(child), metav1.OwnerReference{})
	return NewID(workload.KindOf(owner.APIVersion, owner.Kind), child.GetNamespace(), owner.Name)
}

func trimHPA(whole *scaleplan.HPA) *scaleplan.HPA {
	hpa := scaleplan.Trim(whole)
	hpa.Status, hpa.ManagedFields = whole.Status, statusWrites(whole)
	return hpa
}

func targetOf(hpa *scaleplan.HPA) ID {
	target := hpa.Spec.ScaleTargetRef
	return NewID(workload.KindOf(target.APIVersion, target.Kind), hpa.Namespace, target.Name)
}

// workloadOf returns the object that a workloadRef names.
func workloadOf(namespace string, ref *v1alpha1.WorkloadRef) ID {
	return NewID(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), namespace, ref.Name)
}
