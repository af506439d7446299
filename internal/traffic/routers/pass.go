package routers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/plan"
)

// pass is one call of the engine for one Rollout. It is the traffic.Source of that call, and notes what is
// read through it, so that a change there wakes the Rollout.
type pass struct {
	ctx     context.Context
	engine  *Engine
	rollout kube.Key
	memory  *memory
	used    []subject
	// read holds the objects that were asked for, by traffic.Ref.ID.
	read map[string]traffic.Ref
	// goal is what the writes of this pass are for, and altered is set when one of them came back changed.
	goal    plan.Digest
	altered bool
	result  traffic.Result
	began   time.Time
	// plugins are those that this pass drives, and whole reads the Rollout for them.
	plugins []*session
	whole   WholeRollout
}

// known is an object as the server last sent it. It is kept as JSON, which takes a tenth of the memory of maps.
type known struct {
	// site is where it came from. Versions of two clusters cannot be compared.
	site    *site
	version string
	// edition changes with whatever a proxy reads of it, and where that is possible not with its status.
	edition string
	json    []byte
}

func (e *Engine) open(ctx context.Context, rollout kube.Key) *pass {
	return &pass{ctx: ctx, engine: e, rollout: rollout, memory: e.remember(rollout), read: map[string]traffic.Ref{}, began: time.Now()}
}

// watchesOf returns the watches of each resource that serves a kind, once the Rollout depends on key there.
func (p *pass) watchesOf(kind *traffic.Kind, key kube.Key) ([]*watch, error) {
	if watched := p.engine.cluster.Namespace; watched != "" && key.Namespace != "" && key.Namespace != watched {
		return nil, traffic.Problemf("cannot read a %s in namespace %s, because Evenkeel watches only %s", kind.Name, key.Namespace, watched)
	}
	for _, resource := range kind.Resources {
		p.used = append(p.used, subject{resource, key})
		p.engine.watches.depend(p.rollout, subject{resource, key})
	}
	watches, err := p.engine.watches.ready(p.ctx, kind)
	if isProblem(err) && p.engine.watches.primary != nil && isIstio(kind.Resources[0]) {
		p.wakeIn(refusalRecheck) // A watch that is allowed again wakes nobody if it finds no object.
	}
	return watches, err
}

// Get implements traffic.Source. Watches carry only metadata: an object is fetched when a Rollout uses it and
// its version has changed, so that those which no Rollout uses cost almost nothing.
func (p *pass) Get(ref traffic.Ref) (traffic.Object, error) {
	key := kube.Key{Namespace: ref.Namespace, Name: ref.Name}
	watches, err := p.watchesOf(ref.Kind, key)
	if err != nil {
		return nil, err
	}
	p.read[ref.ID()] = ref
	for _, w := range watches {
		metadata := w.cache.Get(key)
		if metadata == nil {
			continue
		}
		if have := p.memory.objects[ref.ID()]; have != nil && have.site == w.site && sameOrNewer(have.version, metadata.version) {
			return traffic.DecodeObject(have.json)
		}
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(w.kind())
		switch err := w.site.Client.Get(p.ctx, key, object); {
		case err == nil:
			return p.keep(w.site, ref, object), nil
		case apierrors.IsForbidden(err):
			p.wakeIn(refusalRecheck)
			return nil, traffic.Problemf("cannot read %s: %v", ref, err)
		case !apierrors.IsNotFound(err):
			return nil, fmt.Errorf("read %s: %w", ref, err)
		}
	}
	delete(p.memory.objects, ref.ID())
	return nil, nil
}

// keep remembers an object. An update that leaves out managedFields keeps them as they are.
func (p *pass) keep(from *site, ref traffic.Ref, received *unstructured.Unstructured) traffic.Object {
	received.SetManagedFields(nil)
	object := traffic.Object(received.Object)
	from.translate(object)
	p.memory.objects[ref.ID()] = &known{site: from, version: received.GetResourceVersion(), edition: editionOf(received), json: object.JSON()}
	return object
}

func editionOf(object *unstructured.Unstructured) string {
	// An Ingress has its weights in annotations, which do not change the generation.
	if object.GetKind() == "Ingress" || object.GetGeneration() == 0 {
		return object.GetResourceVersion()
	}
	return fmt.Sprint(object.GetUID(), "/", object.GetGeneration())
}

// Select implements traffic.Source.
func (p *pass) Select(kind *traffic.Kind, namespace string, selector labels.Selector) ([]string, error) {
	watches, err := p.watchesOf(kind, kube.Key{Namespace: namespace})
	var names []string
	for _, w := range watches {
		for _, key := range w.byNamespace.Keys(kube.Key{Namespace: namespace}) {
			if metadata := w.cache.Get(key); metadata != nil && selector.Matches(metadata.labels) {
				names = append(names, key.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// forgetUnused drops the objects and dependencies that earlier passes had and this one has not.
func (p *pass) forgetUnused() {
	p.engine.watches.keepOnly(p.rollout, p.used)
	maps.DeleteFunc(p.memory.objects, func(id string, _ *known) bool { return p.read[id].Kind == nil })
}

func sameOrNewer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return a == b || err == nil && order > 0
}
