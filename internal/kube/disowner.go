package kube

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/ownership"
	"evenkeel.dev/evenkeel/internal/quickjson"
)

const (
	// disownGrace lets whoever made a write call Disown first.
	disownGrace = time.Second
	// disownRetry is how often to repeat a patch that a policy or RBAC refuses.
	disownRetry = time.Minute
)

// Disowner does what Disown does, for each object on which a watch shows that it is still needed: the writer was
// killed, met a conflict, or wrote to the scale subresource, whose answer has no managedFields. It reads nothing itself.
type Disowner struct {
	client client.Client
	loop   *Loop[objectRef]

	mu      sync.Mutex
	running bool
	pending map[objectRef]pendingPatch
}

type objectRef struct {
	kind schema.GroupVersionKind
	Key
}

func (r objectRef) String() string { return r.kind.Kind + " " + r.Key.String() }

type pendingPatch struct {
	patch client.Patch
	due   time.Time
	// refused is set once a refusal has been logged.
	refused bool
}

// NewDisowner returns one that only takes notes until Run is called.
func NewDisowner(c client.Client) *Disowner {
	d := &Disowner{client: c, pending: map[objectRef]pendingPatch{}}
	d.loop = NewLoop("disown", 2, d.pass)
	return d
}

// Follow takes on the objects of a cache that has yet to run, even those that the cache does not keep.
// It does nothing on a nil Disowner.
func (d *Disowner) Follow(kind schema.GroupVersionKind, cache interface{ OnReceive(func(metav1.Object)) }) {
	if d != nil {
		cache.OnReceive(func(object metav1.Object) {
			d.note(objectRef{kind, keyOf(object)}, disownPatch(withManagedFields(object)))
		})
	}
}

// withManagedFields decodes the metadata of an object that is left as JSON, unless its text shows that nobody applies it.
func withManagedFields(object metav1.Object) metav1.Object {
	raw, isRaw := object.(*RawObject)
	if !isRaw || !bytes.Contains(raw.JSON, []byte(`"Apply"`)) && !bytes.Contains(raw.JSON, []byte(ownership.HelmAnnotation)) {
		return object
	}
	var decoded metav1.PartialObjectMetadata
	if jsonv2.Unmarshal(raw.JSON, &decoded, quickjson.AsSent) != nil {
		return object
	}
	return &decoded
}

// note records the patch for the latest version of an object. nil says that it needs none.
func (d *Disowner) note(ref objectRef, patch client.Patch) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if patch == nil {
		delete(d.pending, ref)
		return
	}
	p, known := d.pending[ref]
	if !known {
		p.due = time.Now().Add(disownGrace)
	}
	p.patch = patch
	if d.pending[ref] = p; d.running {
		d.loop.AddAfter(time.Until(p.due), ref)
	}
}

// Run sends the patches until ctx ends. It is for the leader.
func (d *Disowner) Run(ctx context.Context) error {
	d.mu.Lock()
	d.running = true
	for ref := range d.pending {
		d.loop.Add(ref)
	}
	d.mu.Unlock()
	return d.loop.Run(ctx)
}

func (d *Disowner) pass(ctx context.Context, ref objectRef) (time.Duration, error) {
	d.mu.Lock()
	sent, found := d.pending[ref]
	d.mu.Unlock()
	if wait := time.Until(sent.due); !found || wait > 0 {
		return max(wait, 0), nil
	}
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
	object.SetGroupVersionKind(ref.kind)
	err := d.client.Patch(ctx, object, sent.patch)

	d.mu.Lock()
	defer d.mu.Unlock()
	switch latest, found := d.pending[ref]; {
	case !found:
	case Refused(err):
		if !latest.refused {
			log.FromContext(ctx).Info("Cannot give up ownership of the fields that Evenkeel changed, so a server-side apply may conflict; retrying",
				"reason", err.Error())
		}
		d.pending[ref] = pendingPatch{patch: latest.patch, due: time.Now().Add(disownRetry), refused: true}
		return disownRetry, nil
	case err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err):
		return 0, fmt.Errorf("give up ownership of the fields that Evenkeel changed: %w", err)
	case latest.patch == sent.patch:
		delete(d.pending, ref) // After a conflict, the watch brings the newer version.
	}
	return 0, nil
}
