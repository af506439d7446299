package dashboard

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/inspect/view"
)

const (
	sampleTime = time.Second
	// maxSamples bounds the memory of one workload's history.
	maxSamples = 300
)

// History is a workload's past, oldest first. A sample holds until the next one.
type History struct {
	Samples []Sample `json:"samples,omitempty"`
}

func (h History) changed() time.Time {
	if len(h.Samples) == 0 {
		return time.Time{}
	}
	return h.Samples[len(h.Samples)-1].At
}

// Sample is a workload at one moment.
type Sample struct {
	At time.Time `json:"at"`
	// Unknown begins a time in which the cluster could not be reached.
	Unknown bool `json:"unknown,omitempty"`
	// Bounded is true if the workload is autoscaled between Min and Max.
	Bounded bool        `json:"bounded,omitempty"`
	Min     int32       `json:"min"`
	Max     int32       `json:"max"`
	Pods    []ReadyPods `json:"pods,omitempty"`
	// Wanted is the replica count. Prometheus's samples have it in place of Pods, where the operator did not know which were ready.
	Wanted *int32 `json:"wanted,omitempty"`
	// Loads leaves out a metric whose value is unknown.
	Loads []Load `json:"loads,omitempty"`
}

// ReadyPods counts those of one revision.
type ReadyPods struct {
	Revision int64 `json:"revision"`
	Ready    int32 `json:"ready"`
}

// Load is a metric as a percentage of its target.
type Load struct {
	Metric  string `json:"metric"`
	Percent int32  `json:"percent"`
}

func loadOf(metric string, ratio float64) Load {
	return Load{Metric: metric, Percent: int32(min(max(math.Round(ratio*100), 0), math.MaxInt32))}
}

// repeats reports whether only the time differs.
func (s Sample) repeats(last Sample) bool {
	return s.Unknown == last.Unknown && s.Bounded == last.Bounded && s.Min == last.Min && s.Max == last.Max &&
		slices.Equal(s.Pods, last.Pods) && ptr.Equal(s.Wanted, last.Wanted) && slices.Equal(s.Loads, last.Loads)
}

func sampleOf(at time.Time, summary view.Summary) Sample {
	sample := Sample{At: at}
	for _, share := range summary.Shares {
		sample.Pods = append(sample.Pods, ReadyPods{Revision: share.Revision, Ready: share.Ready})
	}
	if scaling := summary.Autoscaling; scaling != nil && scaling.HPA != "" {
		sample.Bounded, sample.Min, sample.Max = true, scaling.Min, scaling.Max
		for _, metric := range scaling.Metrics {
			if metric.Current != nil && metric.Target > 0 {
				sample.Loads = append(sample.Loads, loadOf(metric.Name, *metric.Current/metric.Target))
			}
		}
	}
	return sample
}

// history remembers every workload from the dashboard's start. It lives in memory only.
type history struct {
	started time.Time

	mu      sync.Mutex
	samples map[view.ID][]Sample
}

func newHistory(now time.Time) *history {
	return &history{started: now, samples: map[view.ID][]Sample{}}
}

// follow samples the workloads that change, until ctx ends.
func (h *history) follow(ctx context.Context, source Source) {
	changes := newChanges()
	defer source.OnChange(changes.add)()
	ticker := time.NewTicker(sampleTime)
	defer ticker.Stop()
	for now, wasKnown := h.started, false; ; {
		known := source.Err() == nil
		if known != wasKnown {
			for _, summary := range source.Summaries() {
				changes.add(summary.ID)
			}
		}
		wasKnown = known
		for id := range changes.take() {
			switch summary, exists := source.Summary(id); {
			case !exists:
				h.forget(id)
			case known:
				h.record(id, sampleOf(now, summary))
			default:
				h.record(id, Sample{At: now, Unknown: true})
			}
		}
		select {
		case <-ctx.Done():
			return
		case now = <-ticker.C:
		}
	}
}

// record keeps a sample unless it repeats the last.
func (h *history) record(id view.ID, sample Sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	samples := h.samples[id]
	if len(samples) > 0 && sample.repeats(samples[len(samples)-1]) {
		return
	}
	if len(samples) == maxSamples {
		i := leastMissed(samples, sample.At)
		samples = slices.Delete(samples, i, i+1)
	}
	h.samples[id] = append(samples, sample)
}

// leastMissed picks the sample to drop when the history is full: the one that lasted the shortest time for its age.
// Old history therefore gets coarser. The first sample is never picked.
func leastMissed(samples []Sample, now time.Time) (index int) {
	least := math.Inf(1)
	for i := 1; i < len(samples)-1; i++ {
		if missed := samples[i+1].At.Sub(samples[i-1].At).Seconds() / now.Sub(samples[i].At).Seconds(); missed < least {
			index, least = i, missed
		}
	}
	return index
}

func (h *history) forget(id view.ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.samples, id)
}

func (h *history) of(id view.ID) History {
	h.mu.Lock()
	defer h.mu.Unlock()
	return History{Samples: slices.Clone(h.samples[id])}
}
