package autoscale

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// samples looks at workloads' pods with workers of its own, so that a slow metrics server delays no wake.
type samples struct {
	cluster *kube.Cluster
	taken   func(...watch.Ref)
	loop    *kube.Loop[watch.Ref]

	mu      sync.Mutex
	entries map[watch.Ref]*sampled
}

// sampleOrder says what to look at.
type sampleOrder struct {
	selector string
	// hpa names the HPA whose readings a warm-up needs, or is empty.
	hpa string
}

type sampled struct {
	sampleOrder
	last *plan.Sample
	// pending is set from an order until its sample is stored.
	pending bool
	// changes counts the workload's changes, and seen those that came before last.
	changes, seen int
}

func newSamples(cluster *kube.Cluster, taken func(...watch.Ref)) *samples {
	s := &samples{cluster: cluster, taken: taken, entries: map[watch.Ref]*sampled{}}
	s.loop = kube.NewLoop("autoscale-samples", workers, s.pass)
	return s
}

func (s *samples) run(ctx context.Context) {
	if err := s.loop.Run(ctx); err != nil {
		log.FromContext(ctx).Error(err, "Cannot sample pods")
	}
}

// order asks for a sample, unless one is under way.
func (s *samples) order(ref watch.Ref, order sampleOrder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[ref]
	if e == nil {
		e = &sampled{}
		s.entries[ref] = e
	}
	if e.sampleOrder = order; !e.pending {
		e.pending = true
		s.loop.Add(ref)
	}
}

// get returns the latest sample, or nil.
func (s *samples) get(ref watch.Ref) *plan.Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[ref]
	if e == nil || e.last == nil {
		return nil
	}
	sample := *e.last
	sample.Outdated = e.changes != e.seen
	return &sample
}

// outdate notes that a workload has changed, and reports whether a warm-up follows it.
func (s *samples) outdate(ref watch.Ref) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[ref]
	if e != nil {
		e.changes++
	}
	return e != nil && e.hpa != ""
}

func (s *samples) drop(ref watch.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.entries, ref)
}

func (s *samples) pass(ctx context.Context, ref watch.Ref) (time.Duration, error) {
	s.mu.Lock()
	e := s.entries[ref]
	asked := orZero(e)
	s.mu.Unlock()
	if e == nil {
		return 0, nil
	}
	sample, err := s.take(ctx, ref.Namespace, asked.sampleOrder)
	if err != nil && orZero(asked.last).Fault == "" {
		log.FromContext(ctx).Info("Cannot measure the pods' CPU", "reason", err.Error())
	}
	// Counting from the end keeps a slow answer from being due again at once.
	sample.At = time.Now()
	s.mu.Lock()
	e.last, e.seen, e.pending = sample, asked.changes, false
	s.mu.Unlock()
	s.taken(ref)
	return 0, nil
}

// take always returns a sample. Its Fault reads the same each time, and the error has the details.
func (s *samples) take(ctx context.Context, namespace string, order sampleOrder) (*plan.Sample, error) {
	if order.selector == "" {
		return &plan.Sample{Fault: "the workload's scale subresource has no selector; set labelSelectorPath in its CRD"}, nil
	}
	// The server's cache answers, as a sample need not be exact.
	var pods corev1.PodList
	cached := &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{LabelSelector: order.selector, ResourceVersion: "0"}}
	if err := s.cluster.Client.List(ctx, &pods, cached); err != nil {
		return &plan.Sample{Fault: "Evenkeel cannot list the pods; check its role, and its log"}, err
	}
	sample := &plan.Sample{}
	usage, err := kube.PodMetrics(ctx, s.cluster.REST, namespace, order.selector)
	if err != nil {
		sample.Fault = "no metrics server answers for metrics.k8s.io; install metrics-server, or repair it"
	}
	for i := range pods.Items {
		if pod, counts := plan.PodOf(&pods.Items[i], usage[pods.Items[i].Name], time.Now()); counts {
			sample.Pods = append(sample.Pods, pod)
		}
	}
	var live plan.HPA
	if order.hpa != "" && s.cluster.Client.Get(ctx, kube.Key{Namespace: namespace, Name: order.hpa}, &live) == nil {
		sample.Autoscaler = hpa.Digest(&live)
	}
	return sample, err
}
