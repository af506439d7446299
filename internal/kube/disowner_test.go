package kube

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// patchCounter answers every patch with err.
type patchCounter struct {
	client.Client
	err  error
	sent atomic.Int32
}

func (c *patchCounter) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	c.sent.Add(1)
	return c.err
}

// feed stands in for a cache.
type feed struct{ receive func(metav1.Object) }

func (f *feed) OnReceive(handler func(metav1.Object)) { f.receive = handler }

func TestDisownerSendsOnlyWhatIsStillNeeded(t *testing.T) {
	const applied = `{"manager":"helm","operation":"Apply"}`
	const owned = applied + `,{"manager":"evenkeel","operation":"Update","fieldsV1":{"f:spec":{"f:paused":{}}}}`
	for name, c := range map[string]struct {
		versions []string
		answer   error
		want     int32
	}{
		"the writer has disowned it": {[]string{owned, applied}, nil, 0},
		"the writer was killed":      {[]string{owned, owned}, nil, 1},
		"it has changed since":       {[]string{owned}, apierrors.NewConflict(schema.GroupResource{}, "web", errors.New("changed")), 1},
		"it is gone":                 {[]string{owned}, apierrors.NewNotFound(schema.GroupResource{}, "web"), 1},
		"a policy refuses":           {[]string{owned}, apierrors.NewForbidden(schema.GroupResource{}, "web", errors.New("no")), 3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, watch := &patchCounter{err: c.answer}, &feed{}
				d := NewDisowner(server)
				d.Follow(schema.GroupVersionKind{Kind: "Rollout"}, watch)
				ctx, stop := context.WithTimeout(t.Context(), 150*time.Second)
				defer stop()
				for _, entries := range c.versions {
					object, err := ParseRawObject([]byte(`{"metadata":{"name":"web","managedFields":[` + entries + `]}}`))
					if err != nil {
						t.Fatal(err)
					}
					watch.receive(object)
				}
				if err := d.Run(ctx); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Minute) // The queue's own timers end.
				if got := server.sent.Load(); got != c.want {
					t.Errorf("it sent %d patches in 150 seconds, want %d", got, c.want)
				}
			})
		})
	}
}
