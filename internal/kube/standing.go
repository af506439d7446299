package kube

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/event"
)

const (
	// LabelTopic marks the Events that a Standing recorded.
	LabelTopic = "status.evenkeel.dev/topic"
	// recallFor is how long a new leader takes to notice all that still stands.
	recallFor = 5 * time.Minute
)

// Standing tells users of problems that last, on objects that have no status of
// ours to hold them. Each is recorded once, when it begins, and not again by
// the next leader while the cluster still has that Event.
type Standing struct {
	events *Events
	topic  string

	mu             sync.Mutex
	told, recalled map[types.UID][]uint64
}

// Standing returns the Standing of one controller, which topic names.
func (e *Events) Standing(topic string) *Standing {
	return &Standing{events: e, topic: topic, told: map[types.UID][]uint64{}}
}

// Recall reads what earlier leaders told. Call it before the first Tell.
func (s *Standing) Recall(ctx context.Context) error {
	cluster, recalled := s.events.cluster, map[types.UID][]uint64{}
	for next := ""; ; {
		var page corev1.EventList
		if err := cluster.Client.List(ctx, &page, client.InNamespace(cluster.Namespace), client.MatchingLabels{LabelTopic: s.topic},
			client.Limit(pageSize), client.Continue(next)); err != nil {
			return fmt.Errorf("list earlier Events: %w", err)
		}
		for _, told := range page.Items {
			uid := told.InvolvedObject.UID
			recalled[uid] = append(recalled[uid], fingerprint(event.Event{Reason: event.Reason(told.Reason), Message: told.Message}))
		}
		if next = page.Continue; next == "" {
			break
		}
	}
	s.setRecalled(recalled)
	time.AfterFunc(recallFor, func() { s.setRecalled(nil) })
	return nil
}

func (s *Standing) setRecalled(recalled map[types.UID][]uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recalled = recalled
}

// Tell takes all that now stands for an object, and records what is new.
func (s *Standing) Tell(ctx context.Context, about corev1.ObjectReference, standing []event.Event) {
	for _, told := range s.replace(about.UID, standing) {
		s.events.record(ctx, about, told, map[string]string{LabelTopic: s.topic})
	}
}

// Forget drops what is remembered of an object that is gone.
func (s *Standing) Forget(uid types.UID) { s.replace(uid, nil) }

func (s *Standing) replace(uid types.UID, standing []event.Event) (fresh []event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var told []uint64
	for _, problem := range standing {
		id := fingerprint(problem)
		if slices.Contains(s.recalled[uid], id) {
			// An earlier leader told it. That is forgotten now, so that the problem is told again if it ends and returns.
			s.recalled[uid] = slices.DeleteFunc(s.recalled[uid], func(other uint64) bool { return other == id })
		} else if !slices.Contains(s.told[uid], id) && !slices.Contains(told, id) {
			fresh = append(fresh, problem)
		}
		told = append(told, id)
	}
	if s.told[uid] = told; len(told) == 0 {
		delete(s.told, uid)
	}
	return fresh
}

func fingerprint(told event.Event) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(string(told.Reason) + "\n" + clip(told.Message)))
	return sum.Sum64()
}
