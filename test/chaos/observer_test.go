package chaos

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

var watched = map[string]schema.GroupVersionResource{
	"Rollout":                 {Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"},
	"ReplicaSet":              {Group: "apps", Version: "v1", Resource: "replicasets"},
	"Deployment":              {Group: "apps", Version: "v1", Resource: "deployments"},
	"Service":                 {Version: "v1", Resource: "services"},
	"HTTPRoute":               {Group: "gateway.networking.k8s.io", Version: "v1", Resource: "httproutes"},
	"HorizontalPodAutoscaler": {Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"},
	"StatefulSet":             {Group: "apps", Version: "v1", Resource: "statefulsets"},
	"ControllerRevision":      {Group: "apps", Version: "v1", Resource: "controllerrevisions"},
	"Pod":                     {Version: "v1", Resource: "pods"},
	"ConfigMap":               {Version: "v1", Resource: "configmaps"},
	"Namespace":               {Version: "v1", Resource: "namespaces"},
}

// selectors are for the kinds of which only some objects are watched.
var selectors = map[string]string{"Pod": ordinalLabel}

// observer records every change with watches of its own, and later has them judged in the order
// in which etcd stored them. So no verdict depends on how fast anything ran.
type observer struct {
	client dynamic.Interface

	mu      sync.Mutex
	latest  map[string]scene
	pending []change
	// newest is the object with the highest version so far.
	newest *object
	// gaps are the spans of versions in which a watch missed changes, as after a restart of the API server.
	gaps            [][2]int
	judges          map[string]*judge
	broken          map[string][]string
	retired         map[string]bool
	judged, skipped int
}

func newObserver(ctx context.Context, client dynamic.Interface) *observer {
	o := &observer{client: client, newest: &object{}, latest: map[string]scene{}, judges: map[string]*judge{}, broken: map[string][]string{}, retired: map[string]bool{}}
	for kind := range watched {
		go o.follow(ctx, kind)
	}
	return o
}

func (o *observer) follow(ctx context.Context, kind string) {
	for reached, lost := 0, true; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if lost {
			missed, version, err := o.behind(ctx, kind)
			if err != nil {
				continue
			}
			o.fill(missed, reached, version)
			reached = version
		}
		events, err := o.client.Resource(watched[kind]).Watch(ctx, metav1.ListOptions{LabelSelector: selectors[kind], ResourceVersion: fmt.Sprint(reached)})
		if err == nil {
			for event := range events.ResultChan() {
				if event.Type == watch.Error {
					err = apierrors.FromObject(event.Object)
					continue
				}
				c := change{object: readObject(event.Object.(*unstructured.Unstructured)), deleted: event.Type == watch.Deleted}
				reached = c.version()
				o.record(c)
			}
		}
		lost = apierrors.IsResourceExpired(err)
	}
}

// behind lists a kind, and returns the changes that the observer has yet to record.
func (o *observer) behind(ctx context.Context, kind string) (missed []change, version int, err error) {
	list, err := o.client.Resource(watched[kind]).List(ctx, metav1.ListOptions{LabelSelector: selectors[kind]})
	if err != nil {
		return nil, 0, err
	}
	version = number(list.GetResourceVersion())
	o.mu.Lock()
	defer o.mu.Unlock()
	listed := map[[2]string]bool{}
	for _, item := range list.Items {
		live := readObject(&item)
		listed[[2]string{live.Namespace, live.Name}] = true
		if o.latest[live.Namespace].get(live.key()).version() < live.version() {
			missed = append(missed, change{object: live})
		}
	}
	for _, objects := range o.latest {
		for _, known := range objects {
			if known.Kind == kind && known.version() <= version && !listed[[2]string{known.Namespace, known.Name}] {
				gone := *known
				gone.ResourceVersion = list.GetResourceVersion()
				missed = append(missed, change{object: &gone, deleted: true})
			}
		}
	}
	return missed, version, nil
}

func (o *observer) fill(missed []change, from, to int) {
	if len(missed) > 0 {
		o.mu.Lock()
		o.gaps = append(o.gaps, [2]int{from, to})
		o.mu.Unlock()
	}
	for _, c := range missed {
		o.record(c)
	}
}

func (o *observer) record(c change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.latest[c.Namespace] == nil {
		o.latest[c.Namespace], o.judges[c.Namespace] = scene{}, newJudge()
	}
	if o.latest[c.Namespace][c.key()] = c.object; c.deleted {
		delete(o.latest[c.Namespace], c.key())
	}
	if c.version() > o.newest.version() {
		o.newest = c.object
	}
	o.pending = append(o.pending, c)
}

// scene returns the latest that the observer knows of a namespace.
func (o *observer) scene(namespace string) scene {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.latest[namespace])
}

// catchUp judges every change that was made before the call.
func (o *observer) catchUp(ctx context.Context) error {
	var horizons []int
	for kind := range watched {
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
			missed, version, err := o.behind(ctx, kind)
			if err == nil && len(missed) == 0 {
				horizons = append(horizons, version)
			}
			return err == nil && len(missed) == 0, nil
		})
		if err != nil {
			return fmt.Errorf("catch up with the kind %s: %w", kind, err)
		}
	}
	o.replay(slices.Min(horizons))
	return nil
}

func (o *observer) replay(horizon int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	slices.SortStableFunc(o.pending, func(a, b change) int { return cmp.Compare(a.version(), b.version()) })
	for ; len(o.pending) > 0 && o.pending[0].version() <= horizon; o.pending = o.pending[1:] {
		c := o.pending[0]
		broken := o.judges[c.Namespace].take(c)
		switch {
		case o.retired[c.Namespace] || c.grant != nil:
		case slices.ContainsFunc(o.gaps, func(gap [2]int) bool { return gap[0] < c.version() && c.version() <= gap[1] }):
			o.skipped++
		default:
			o.judged++
			for _, text := range broken {
				o.broken[c.Namespace] = append(o.broken[c.Namespace], fmt.Sprintf("%s (in %s, at version %d of %s)", text, c.Namespace, c.version(), c.key()))
			}
		}
	}
}

// retire hands over the promises broken in a namespace so far, and judges it no further.
func (o *observer) retire(ctx context.Context, namespace string) ([]string, error) {
	o.mu.Lock()
	retired := o.retired[namespace]
	o.mu.Unlock()
	if retired {
		return nil, nil
	}
	err := o.catchUp(ctx)
	o.mu.Lock()
	defer o.mu.Unlock()
	broken := o.broken[namespace]
	o.retired[namespace], o.broken[namespace] = true, nil
	return broken, err
}

// verify fails a test for every promise that was broken since the last call.
func (o *observer) verify(t *testing.T) {
	t.Helper()
	must(t, o.catchUp(t.Context()))
	t.Log(o)
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, broken := range o.broken {
		for _, text := range broken {
			t.Error(text)
		}
	}
	clear(o.broken)
}

func (o *observer) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return fmt.Sprintf("%d changes judged, and %d not, for gaps in a watch", o.judged, o.skipped)
}
