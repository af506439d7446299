package notify

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/notify/config"
	"evenkeel.dev/evenkeel/internal/notify/outbox"
	"evenkeel.dev/evenkeel/internal/workload"
)

const (
	rolloutWorkers = 4
	// resync is how often conditions are tested without a change, for those that look at the time.
	resync = 15 * time.Minute
	// maxUntested bounds the versions of one Rollout that wait. Past it the oldest are skipped.
	maxUntested = 32
)

// version is a Rollout as the watch reported it once.
type version struct {
	// meta has the Rollout's identity, its labels and its subscriptions.
	meta     metav1.ObjectMeta
	notified string
	// json is kept only if a trigger was going to look at it.
	json json.RawMessage
	// gone marks the last version of a Rollout that has left the watch.
	gone bool
}

// rollouts follows Rollouts for the triggers that have conditions. Each version is tested, in order, so a state that passes quickly is not missed.
type rollouts struct {
	*Controller
	raw      rest.Interface
	cache    *kube.Cache[version]
	loop     *kube.Loop[kube.Key]
	standing *standing
	records  records

	mu       sync.Mutex
	untested map[kube.Key][]*version
}

func newRollouts(c *Controller) (*rollouts, error) {
	raw, err := c.Cluster.JSONClient(v1alpha1.GroupVersion)
	if err != nil {
		return nil, err
	}
	r := &rollouts{
		Controller: c, raw: raw, standing: newStanding(c.Events, "subscriptions"),
		records: records{raw: raw, written: map[types.UID]written{}}, untested: map[kube.Key][]*version{},
	}
	r.loop = kube.NewLoop("notify-triggers", rolloutWorkers, r.pass)
	r.cache = caches.Rollouts(c.Cluster, caches.OfInstance(c.InstanceID), r.decode)
	r.cache.OnChange(r.changed)
	return r, nil
}

func decodeVersion(data []byte) (*version, error) {
	var head struct {
		Metadata struct {
			Namespace       string            `json:"namespace"`
			Name            string            `json:"name"`
			UID             types.UID         `json:"uid"`
			ResourceVersion string            `json:"resourceVersion"`
			Labels          map[string]string `json:"labels"`
			Annotations     map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	if err := jsonv2.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	m := head.Metadata
	return &version{json: data, notified: m.Annotations[v1alpha1.AnnotationNotified], meta: metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion, Labels: m.Labels, Annotations: workload.Subscriptions(m.Annotations),
	}}, nil
}

func (r *rollouts) decode(data []byte) *version {
	v, err := decodeVersion(data)
	if err != nil {
		return nil
	}
	if !r.watched(v) {
		v.json = nil
	}
	return v
}

// watched reports whether a Rollout subscribes to a trigger that has a condition, or that its deletion fires.
func (r *rollouts) watched(v *version) bool {
	onDeleted := config.TriggerOf(config.ReasonDeleted)
	return slices.ContainsFunc(r.configs.set(v.meta.Namespace), func(cfg *config.Config) bool {
		return slices.ContainsFunc(cfg.Subscriptions(v.meta.Labels, v.meta.Annotations), func(s config.Subscription) bool {
			return s.Trigger == onDeleted || config.Watches(cfg.Triggers[s.Trigger])
		})
	})
}

func (r *rollouts) changed(change kube.Change[version]) {
	var versions []*version
	was, is := change.Old, change.New
	if was != nil && (is == nil || is.meta.UID != was.meta.UID) {
		last := *was
		last.gone = true
		versions = append(versions, &last)
	}
	if is != nil && is.json != nil {
		versions = append(versions, is)
	}
	if len(versions) > 0 {
		r.mu.Lock()
		all := slices.Concat(r.untested[change.Key], versions)
		r.untested[change.Key] = all[max(0, len(all)-maxUntested):]
		r.mu.Unlock()
	}
	if len(versions) > 0 || was == nil && is.meta.Annotations != nil || was != nil && !maps.Equal(was.meta.Annotations, is.meta.Annotations) {
		r.loop.Add(change.Key)
	}
}

func (r *rollouts) run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { r.cache.Run(ctx) })
	defer r.configs.onChange(func(namespace string) {
		r.loop.AddIdle(slices.DeleteFunc(r.cache.Keys(), func(key kube.Key) bool { return !r.configs.concerns(namespace, key.Namespace) })...)
	})()
	return r.loop.Run(ctx)
}

func (r *rollouts) pass(ctx context.Context, key kube.Key) (time.Duration, error) {
	// Whatever is queued after this is no older.
	latest := r.cache.Get(key)
	r.mu.Lock()
	versions := r.untested[key]
	delete(r.untested, key)
	r.mu.Unlock()
	var wake time.Duration
	if latest != nil {
		r.check(ctx, latest)
		if r.watched(latest) {
			wake = resync
		}
	}
	if len(versions) == 0 && wake > 0 {
		v, err := r.whole(ctx, latest)
		if v == nil {
			return wake, err
		}
		versions = []*version{v}
	}
	var failure error
	for _, v := range versions {
		if v.gone {
			failure = errors.Join(failure, r.deleted(ctx, v))
		} else {
			failure = errors.Join(failure, r.test(ctx, v))
		}
	}
	return wake, failure
}

// whole returns a version with its JSON. It is nil if the server has moved on, because the watch then brings what follows, in order.
func (r *rollouts) whole(ctx context.Context, v *version) (*version, error) {
	if v.json != nil {
		return v, nil
	}
	now, err := r.read(ctx, v)
	if now == nil || now.meta.ResourceVersion != v.meta.ResourceVersion {
		return nil, err
	}
	return now, nil
}

// read returns the Rollout that now has a version's name, or nil.
func (r *rollouts) read(ctx context.Context, v *version) (*version, error) {
	data, err := kube.GetJSON(ctx, r.raw, v1alpha1.RolloutResource.Resource, kube.Key{Namespace: v.meta.Namespace, Name: v.meta.Name})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return decodeVersion(data)
}

// check tells of subscriptions that send nothing.
func (r *rollouts) check(ctx context.Context, v *version) {
	var told []event.Event
	for _, fault := range r.configs.set(v.meta.Namespace).Check(v.meta.Annotations) {
		told = append(told, event.Warningf(ReasonInvalid, "%s", fault))
	}
	r.standing.tell(ctx, rolloutReference(v.meta.Namespace, v.meta.Name, v.meta.UID), told)
}

// deleted fires on-rollout-deleted, unless the Rollout has only been given to another instance.
func (r *rollouts) deleted(ctx context.Context, v *version) error {
	r.standing.Forget(v.meta.UID)
	r.records.forget(v.meta.UID)
	if v.json == nil {
		return nil
	}
	if now, err := r.read(ctx, v); err != nil || now != nil && now.meta.UID == v.meta.UID {
		return err
	}
	seen := r.newSighting(v.meta, true, func() (json.RawMessage, error) { return v.json, nil })
	messages := r.firedBy(ctx, seen, []event.Event{{Reason: config.ReasonDeleted}}, "")
	r.outbox.Hold(ctx, outbox.Stream{Object: v.meta.UID, Writer: writerTriggers}, messages)(kube.Made)
	return nil
}
