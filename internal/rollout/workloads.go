package rollout

import (
	"context"
	"fmt"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// workloads follows the objects that workloadRefs name. A kind is watched only
// once a Rollout uses it, and only for generations. The object itself is read when that changes.
type workloads struct {
	cluster *kube.Cluster
	kinds   map[string]*workloadKind
	known   perRollout[borrowed]
}

type workloadKind struct {
	versions *kube.Cache[version]
	wanted   chan struct{}
}

type version struct {
	uid        types.UID
	generation int64
}

// borrowed is what a workloadRef led to. Its zero value stands for nothing.
type borrowed struct {
	version
	digest   *model.Workload
	selector *metav1.LabelSelector
	template *corev1.PodTemplateSpec
}

func newWorkloads(c *Controller) *workloads {
	w := &workloads{cluster: c.cluster, kinds: map[string]*workloadKind{}}
	users := c.rollouts.Index(func(ro *model.Rollout) []kube.Key {
		if ref := ro.Spec.WorkloadRef; ref != nil {
			return []kube.Key{{Namespace: ro.Namespace, Name: ref.Kind + "/" + ref.Name}}
		}
		return nil
	})
	for kind, resource := range map[string]schema.GroupVersionResource{
		"Deployment":  caches.DeploymentResource,
		"ReplicaSet":  caches.ReplicaSetResource,
		"PodTemplate": corev1.SchemeGroupVersion.WithResource("podtemplates"),
	} {
		versions := caches.Referenced(c.cluster, resource, func(object metav1.Object) *version { return &version{object.GetUID(), object.GetGeneration()} })
		versions.OnChange(func(change kube.Change[version]) {
			if change.Old == nil || change.New == nil || *change.Old != *change.New {
				wake(c, change, users.Keys(kube.Key{Namespace: change.Key.Namespace, Name: kind + "/" + change.Key.Name})...)
			}
		})
		w.kinds[kind] = &workloadKind{versions: versions, wanted: make(chan struct{}, 1)}
	}
	return w
}

func (w *workloads) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, kind := range w.kinds {
		running.Go(func() {
			if kube.Await(ctx, kind.wanted) == nil {
				kind.versions.Run(ctx)
			}
		})
	}
	running.Wait()
}

// get returns the Rollout's workload. It has the template only if an analysis reads that.
func (w *workloads) get(ctx context.Context, ro *model.Rollout) (borrowed, error) {
	key, ref := client.ObjectKeyFromObject(ro), ro.Spec.WorkloadRef
	if ref == nil || model.WorkloadKind(ref) == "" || ref.Name == "" {
		w.forget(key)
		return borrowed{}, nil
	}
	kind := w.kinds[ref.Kind]
	kube.Signal(kind.wanted)
	watched, known := kind.versions.Get(kube.Key{Namespace: ro.Namespace, Name: ref.Name}), w.known.get(key)
	if watched != nil && watched.uid == known.uid && watched.generation <= known.generation && (known.template != nil || !ro.ReadsTemplate()) {
		return known, nil
	}
	fetched, err := w.fetch(ctx, ro.Namespace, ref)
	if err != nil {
		return borrowed{}, err
	}
	if fetched.selector = nil; !ro.ReadsTemplate() {
		fetched.template = nil
	}
	w.known.set(key, fetched)
	return fetched, nil
}

func (w *workloads) forget(rollout kube.Key) { w.known.forget(rollout) }

// fetch reads a workload from the server.
func (w *workloads) fetch(ctx context.Context, namespace string, ref *v1alpha1.WorkloadRef) (borrowed, error) {
	var object client.Object = &corev1.PodTemplate{}
	switch ref.Kind {
	case "Deployment":
		object = &appsv1.Deployment{}
	case "ReplicaSet":
		object = &appsv1.ReplicaSet{}
	case "StatefulSet":
		object = &appsv1.StatefulSet{}
	}
	if err := w.cluster.Client.Get(ctx, kube.Key{Namespace: namespace, Name: ref.Name}, object); err != nil {
		if client.IgnoreNotFound(err) == nil {
			return borrowed{}, nil
		}
		return borrowed{}, fmt.Errorf("read %s %s: %w", ref.Kind, ref.Name, err)
	}
	found := borrowed{version: version{object.GetUID(), object.GetGeneration()}}
	var replicas *int32
	switch o := object.(type) {
	case *appsv1.Deployment:
		replicas, found.selector, found.template = o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template
	case *appsv1.ReplicaSet:
		replicas, found.selector, found.template = o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template
	case *appsv1.StatefulSet:
		replicas, found.selector, found.template = o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template
	case *corev1.PodTemplate:
		found.template = &o.Template
	}
	found.digest = model.NewWorkload(found.generation, replicas, found.selector, found.template)
	return found, nil
}
