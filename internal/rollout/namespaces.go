package rollout

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/kube"
)

// namespaces keeps the rules of the Namespaces that have a freeze or windows.
type namespaces struct{ *kube.Cache[freeze.Rules] }

func newNamespaces(c *Controller) *namespaces {
	cache := caches.Namespaces(c.cluster, func(object *metav1.PartialObjectMetadata) *freeze.Rules {
		keys := annotation.Keys(object.Annotations).Freeze()
		if keys == nil {
			return nil
		}
		rules, _ := annotation.ParseFreeze("Namespace "+object.Name, keys) // The rules have the first fault.
		return &rules
	})
	// A Rollout at rest has nothing to hold or to let go.
	wakeReleasing := func(keys []kube.Key) {
		for _, key := range keys {
			if ro := c.rollouts.Get(key); ro != nil && ro.Status.CurrentPodHash != ro.Status.StableRS {
				c.loop.Add(key)
			}
		}
	}
	cache.OnChange(func(change kube.Change[freeze.Rules]) {
		if !change.Initial && !reflect.DeepEqual(change.Old, change.New) {
			wakeReleasing(c.rolloutsIn(change.Key.Name))
		}
	})
	cache.OnList(func() { wakeReleasing(c.rollouts.Keys()) })
	return &namespaces{cache}
}

// rules holds all releases for as long as the Namespaces have never been read, since any of them may be frozen.
func (n *namespaces) rules(name string) freeze.Rules {
	if !n.HasSynced() {
		return freeze.Rules{Place: "Namespace " + name, Fault: "Evenkeel cannot list Namespaces; apply the chart's roles again"}
	}
	if rules := n.Get(kube.Key{Name: name}); rules != nil {
		return *rules
	}
	return freeze.Rules{}
}
