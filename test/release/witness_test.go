package release

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/test/harness"
)

// testimony is what held after every change to an app's pods and to its Service.
type testimony struct {
	// leastReady is the fewest ready pods that the Service selected, and mostPods the most pods of any kind.
	leastReady, mostPods int
	// started counts the new pods of each image.
	started map[string]int
}

// witness starts to follow an app. The function that it returns stops that.
func (a *app) witness() func() testimony {
	a.t.Helper()
	ctx, stop := context.WithCancel(a.t.Context())
	a.t.Cleanup(stop)
	var pods corev1.PodList
	var services corev1.ServiceList
	var mu sync.Mutex
	var events []watch.Event
	var watching sync.WaitGroup
	for list, empty := range map[client.ObjectList]client.ObjectList{&pods: &corev1.PodList{}, &services: &corev1.ServiceList{}} {
		must(a.t, cluster.Client.List(ctx, list, client.InNamespace(a.Namespace)))
		changes, err := cluster.Client.Watch(ctx, empty, &client.ListOptions{Namespace: a.Namespace, Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
		must(a.t, err)
		watching.Go(func() {
			for event := range changes.ResultChan() {
				if _, isObject := event.Object.(client.Object); isObject {
					mu.Lock()
					events = append(events, event)
					mu.Unlock()
				}
			}
			if ctx.Err() == nil {
				a.t.Error("a watch ended early, so changes may have been missed")
			}
		})
	}
	return func() testimony {
		stop()
		watching.Wait()
		// The sandbox has one etcd, so versions order the changes of both kinds.
		slices.SortStableFunc(events, func(x, y watch.Event) int { return cmp.Compare(version(x), version(y)) })
		return replay(pods.Items, services.Items, events)
	}
}

func version(event watch.Event) int {
	n, _ := strconv.Atoi(event.Object.(client.Object).GetResourceVersion())
	return n
}

func replay(firstPods []corev1.Pod, services []corev1.Service, events []watch.Event) testimony {
	pods, seen := map[string]*corev1.Pod{}, testimony{leastReady: len(firstPods), started: map[string]int{}}
	for i := range firstPods {
		pods[firstPods[i].Name] = &firstPods[i]
	}
	selector := services[slices.IndexFunc(services, func(s corev1.Service) bool { return s.Name == "web" })].Spec.Selector
	for _, event := range events {
		switch object := event.Object.(type) {
		case *corev1.Service:
			if object.Name == "web" {
				selector = object.Spec.Selector
			}
		case *corev1.Pod:
			if pods[object.Name] = object; event.Type == watch.Added {
				seen.started[object.Spec.Containers[0].Image]++
			} else if event.Type == watch.Deleted || object.DeletionTimestamp != nil {
				delete(pods, object.Name)
			}
		}
		selected := 0
		for _, pod := range pods {
			if harness.PodReady(pod) && labels.SelectorFromSet(selector).Matches(labels.Set(pod.Labels)) {
				selected++
			}
		}
		seen.leastReady, seen.mostPods = min(seen.leastReady, selected), max(seen.mostPods, len(pods))
	}
	return seen
}

// keepsReady fails the test if the Service selects fewer ready pods than this before the returned function is called.
func (a *app) keepsReady(least int) func() {
	testify := a.witness()
	return func() {
		a.t.Helper()
		if got := testify().leastReady; got < least {
			a.t.Errorf("the Service once selected only %d ready pods, want at least %d throughout", got, least)
		}
	}
}

// startsOnly fails the test if more pods of any image than this are started before the returned function is called.
func (a *app) startsOnly(most map[string]int) func() {
	testify := a.witness()
	return func() {
		a.t.Helper()
		for image, started := range testify().started {
			if started > most[image] {
				a.t.Errorf("%d pods of %s were started, want at most %d", started, image, most[image])
			}
		}
	}
}
