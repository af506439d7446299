package kube

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/event"
)

const (
	eventBacklog = 1024
	eventWorkers = 4
	// eventGrace is how long the backlog may take to drain at shutdown.
	eventGrace      = 3 * time.Second
	maxEventMessage = 1024
)

// Events records Events in the background, one request each. Unlike client-go's
// recorder it neither merges similar ones nor drops a burst, so callers
// must record only what has changed.
//
// An Event is sent behind the fences of the context that it was recorded in, so a process that
// has lost a Lease drops the Events of the work that it did under that Lease, and no others.
type Events struct {
	cluster *Cluster
	// backlogs has a queue for each worker. One object's Events share one, and so stay in order.
	backlogs [eventWorkers]chan *queuedEvent
	// stamp makes names unique, and sorts an object's Events in the order they were recorded.
	stamp atomic.Int64
}

// queuedEvent is an Event that waits to be sent.
type queuedEvent struct {
	*corev1.Event
	fences []*Fence
}

// NewEvents returns a recorder that collects Events until Run is called.
func NewEvents(cluster *Cluster) *Events {
	e := &Events{cluster: cluster}
	for i := range e.backlogs {
		e.backlogs[i] = make(chan *queuedEvent, eventBacklog)
	}
	return e
}

// Record logs an Event and queues it. It waits only while the backlog is full.
// The reference needs the object's API version, kind, namespace, name and UID.
func (e *Events) Record(ctx context.Context, about corev1.ObjectReference, told event.Event) {
	e.record(ctx, about, told, nil)
}

func (e *Events) record(ctx context.Context, about corev1.ObjectReference, told event.Event, labels map[string]string) {
	log.FromContext(ctx).Info(told.Message, "reason", told.Reason)
	now, kind := metav1.Now(), corev1.EventTypeNormal
	if told.Warning {
		kind = corev1.EventTypeWarning
	}
	e.stamp.CompareAndSwap(0, now.UnixNano())
	name := fmt.Sprintf("%s.%x", strings.TrimRight(fmt.Sprintf("%.200s", about.Name), ".-"), e.stamp.Add(1))
	queued := &queuedEvent{fences: fencesOf(ctx), Event: &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: about.Namespace, Name: name, Labels: labels},
		InvolvedObject: about, Type: kind, Reason: string(told.Reason), Message: clip(told.Message),
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
		Source: corev1.EventSource{Component: FieldOwner}, ReportingController: FieldOwner,
	}}
	select {
	case <-ctx.Done():
	case e.backlogs[crc32.ChecksumIEEE([]byte(about.UID))%eventWorkers] <- queued:
	}
}

func clip(message string) string {
	if len(message) <= maxEventMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxEventMessage-3], "") + "..."
}

// Run sends Events until ctx ends, and then those still queued, for a few seconds at most.
func (e *Events) Run(ctx context.Context) {
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(eventGrace, stop) })
	var workers sync.WaitGroup
	for _, backlog := range e.backlogs {
		workers.Go(func() {
			for sending.Err() == nil {
				select {
				case told := <-backlog:
					e.send(sending, told)
				case <-ctx.Done():
					if len(backlog) == 0 {
						return
					}
				}
			}
		})
	}
	workers.Wait()
}

func (e *Events) send(ctx context.Context, told *queuedEvent) {
	final := func(err error) bool {
		return apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || Terminating(err) || ctx.Err() != nil
	}
	err := retry.OnError(wait.Backoff{Duration: 250 * time.Millisecond, Factor: 3, Steps: 4},
		func(err error) bool { return !final(err) && !Refused(err) && !errors.Is(err, ErrFenced) },
		func() error { return e.cluster.Client.Create(withFences(ctx, told.fences), told.Event) })
	if err != nil && !final(err) {
		log.FromContext(ctx).Error(err, "Cannot record an Event", "reason", told.Reason, "object", told.Namespace+"/"+told.InvolvedObject.Name)
	}
}
