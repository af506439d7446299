package kube

import (
	"context"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

// streams lets caches that ask the server for the same things share one watch.
//
// Caches start and stop at different times, so each makes its own listing and opens its own watch. As soon as another
// watch has yet to send all that this one would, this one hands its readers over and closes. They notice nothing:
// each gets every event once, in order.
type streams struct {
	mu   sync.Mutex
	open map[subject][]*stream
}

// subject is what a watch asks for, apart from where it starts.
type subject struct {
	resource                  schema.GroupVersionResource
	namespace, labels, fields string
	form                      form
}

// form is how the server sends objects.
type form int

const (
	typedForm form = iota
	jsonForm
	metadataForm
)

// stream is one watch on the server. The fields after stop are guarded by the lock of streams.
type stream struct {
	subject
	events watch.Interface
	stop   context.CancelFunc

	// version is that of the last event that was given to the readers. It is empty while a listing is being streamed.
	version string
	// readers is replaced, never changed, so that events can be delivered without the lock.
	readers []*reader
}

// reader is one cache's end of a stream.
type reader struct {
	*watch.ProxyWatcher
	all *streams
	out chan<- watch.Event
	// convert is applied to each event. It returns false to leave one out.
	convert func(watch.Event) (watch.Event, bool)

	// from is guarded by the lock of streams.
	from *stream
	// seen is how far its former stream had got, until the present one has passed that. Only the stream that delivers uses it.
	seen string
}

// watch opens a watch that starts after a resource version, or with a listing if that is empty.
func (s *streams) watch(
	ctx context.Context, of subject, after string,
	open func(context.Context) (watch.Interface, error), convert func(watch.Event) (watch.Event, bool),
) (watch.Interface, error) {
	// Once open, the request lasts for as long as it has any reader.
	shared, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	events, err := open(shared)
	if err != nil {
		stop()
		return nil, err
	}
	out := make(chan watch.Event)
	own := &stream{subject: of, events: events, stop: stop, version: after}
	r := &reader{ProxyWatcher: watch.NewProxyWatcher(out), all: s, out: out, convert: convert, from: own}
	own.readers = []*reader{r}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[subject][]*stream{}
	}
	s.open[of] = append(s.open[of], own)
	go s.run(own)
	return r, nil
}

// run delivers a stream's events until it ends or is no longer needed.
func (s *streams) run(own *stream) {
	defer own.stop()
	defer own.events.Stop()
	for !s.handOver(own) {
		event, more := <-own.events.ResultChan()
		if !more || event.Type == watch.Error {
			for _, r := range s.end(own) {
				if more {
					r.deliver(event, "")
				}
				close(r.out)
			}
			return
		}
		version, readers := s.advance(own, event)
		for _, r := range readers {
			r.deliver(event, version)
		}
	}
}

// advance records that a stream is about to deliver an event, and returns its new version and to whom.
func (s *streams) advance(own *stream, event watch.Event) (string, []*reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A listing is not in order of version. It ends with a bookmark that says so.
	if object, err := meta.Accessor(event.Object); err == nil &&
		(own.version != "" || event.Type == watch.Bookmark && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true") {
		own.version = object.GetResourceVersion()
	}
	return own.version, own.readers
}

// handOver gives a stream's readers to another that has got no further, and reports whether there was one.
func (s *streams) handOver(own *stream) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.open[own.subject] {
		ahead, level := newer(own.version, other.version), own.version != "" && own.version == other.version
		if other == own || !ahead && !level {
			continue
		}
		for _, r := range own.readers {
			if r.from = other; ahead && !newer(r.seen, own.version) {
				r.seen = own.version
			}
		}
		other.readers, own.readers = slices.Concat(other.readers, own.readers), nil
		s.remove(own)
		return true
	}
	return false
}

// end takes a stream out of use, and returns the readers that it had.
func (s *streams) end(own *stream) []*reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(own)
	return own.readers
}

func (s *streams) remove(own *stream) {
	s.open[own.subject] = slices.DeleteFunc(s.open[own.subject], func(other *stream) bool { return other == own })
	if len(s.open[own.subject]) == 0 {
		delete(s.open, own.subject)
	}
}

// deliver waits until the reader has taken an event or has stopped.
func (r *reader) deliver(event watch.Event, version string) {
	if r.Stopping() || r.seen != "" && event.Type != watch.Error && !newer(version, r.seen) {
		return
	}
	r.seen = ""
	if event, wanted := r.convert(event); wanted {
		select {
		case r.out <- event:
		case <-r.StopChan():
		}
	}
}

// Stop implements watch.Interface. A stream ends with its last reader.
func (r *reader) Stop() {
	r.ProxyWatcher.Stop()
	r.all.mu.Lock()
	defer r.all.mu.Unlock()
	from := r.from
	if from.readers = slices.DeleteFunc(slices.Clone(from.readers), func(other *reader) bool { return other == r }); len(from.readers) == 0 {
		r.all.remove(from)
		from.stop()
	}
}

var openWatches = prometheus.NewDesc("evenkeel_open_watches", "Watches that this replica has open on the API server.", []string{"resource"}, nil)

// Watches returns a collector of the metric evenkeel_open_watches.
func (c *Cluster) Watches() prometheus.Collector {
	return prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
		for resource, count := range c.streams.count() {
			to <- prometheus.MustNewConstMetric(openWatches, prometheus.GaugeValue, float64(count), resource.String())
		}
	})
}

func (s *streams) count() map[schema.GroupResource]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := map[schema.GroupResource]int{}
	for of, open := range s.open {
		counts[of.resource.GroupResource()] += len(open)
	}
	return counts
}
