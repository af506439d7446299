package rollouts

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// moment is long enough for the controller to do something that it should not.
const moment = 2 * time.Second

// follow calls see with every change to a kind after a listing, until the test ends.
func (a *app) follow(listed client.ObjectList, see func(watch.Event)) {
	a.Helper()
	options := &client.ListOptions{Namespace: a.namespace, Raw: &metav1.ListOptions{ResourceVersion: listed.GetResourceVersion()}}
	changes, err := cluster.Client.Watch(a.Context(), listed, options)
	a.must(err)
	go func() {
		for change := range changes.ResultChan() {
			see(change)
		}
	}()
}

// largestCanary follows the size of revision 2, whoever owns it. The result is the most that it has been since this call.
func (a *app) largestCanary() func() int32 {
	a.Helper()
	var most atomic.Int32
	note := func(rs *appsv1.ReplicaSet) {
		if tagOf(&rs.Spec.Template.Spec) == "2" {
			most.Store(max(most.Load(), *rs.Spec.Replicas))
		}
	}
	listed := list(a, &appsv1.ReplicaSetList{})
	for _, rs := range listed.Items {
		note(&rs)
	}
	a.follow(listed, func(change watch.Event) {
		if rs, is := change.Object.(*appsv1.ReplicaSet); is {
			note(rs)
		}
	})
	return most.Load
}

func (a *app) readyPods() int {
	a.Helper()
	return len(slices.DeleteFunc(a.pods(), func(pod corev1.Pod) bool { return !harness.PodReady(&pod) }))
}

// fewestReady follows the namespace's ready pods. The result is the fewest that there have been since this call.
func (a *app) fewestReady() func() int32 {
	a.Helper()
	ready := map[string]bool{}
	count := func() int32 {
		maps.DeleteFunc(ready, func(_ string, is bool) bool { return !is })
		return int32(len(ready))
	}
	listed := list(a, &corev1.PodList{})
	for _, pod := range listed.Items {
		ready[pod.Name] = harness.PodReady(&pod)
	}
	var fewest atomic.Int32
	fewest.Store(count())
	a.follow(listed, func(change watch.Event) {
		if pod, is := change.Object.(*corev1.Pod); is {
			ready[pod.Name] = change.Type != watch.Deleted && harness.PodReady(pod)
			fewest.Store(min(fewest.Load(), count()))
		}
	})
	return fewest.Load
}

func (a *app) awaitEndpoints(service string, want int) {
	a.Helper()
	await(a, "ready endpoints of Service "+service, want, func() (ready int) {
		for _, slice := range list(a, &discoveryv1.EndpointSliceList{}).Items {
			for _, endpoint := range slice.Endpoints {
				if slice.Labels[discoveryv1.LabelServiceName] == service && ptr.Deref(endpoint.Conditions.Ready, false) {
					ready++
				}
			}
		}
		return ready
	})
}

// stableTag returns the tag of the revision that status calls stable.
func (a *app) stableTag() string {
	a.Helper()
	status, _ := a.status()
	for _, rs := range list(a, &appsv1.ReplicaSetList{}).Items {
		if rs.Labels[v1alpha1.LabelPodTemplateHash] == status.StableRS {
			return tagOf(&rs.Spec.Template.Spec)
		}
	}
	return ""
}

// condition returns an empty one if status has none of that type.
func (a *app) condition(kind v1alpha1.ConditionType) v1alpha1.Condition {
	a.Helper()
	status, _ := a.status()
	for _, condition := range status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return v1alpha1.Condition{}
}
