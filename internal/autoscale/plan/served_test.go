package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/source"
)

// queueSim is a worker on a queue, in an install with a broker and no Prometheus.
func queueSim(lines ...string) *sim {
	s := newSim(append(lines, "maxReplicas=20", "queue.load/source=events", "queue.load/targetAverageValue=10")...)
	s.world.Sources = annotation.Sources{ByName: map[string]annotation.Source{"events": {Kind: source.Kind{Family: source.Queue}}}}
	s.reading.Question = source.Question{Queue: "load"}
	return s
}

func TestHowTheHPAAsksForEachQuery(t *testing.T) {
	const adapter, lost = "asks kube-metrics-adapter", "cannot serve metric load, so the HPA will neither follow it nor shrink"
	for _, c := range []struct {
		prometheus bool
		api        MetricsAPI
		want       string
		told       []string
	}{
		{false, ViaExternal, "External prometheus-query, External evenkeel-query", nil},
		{false, ViaCustom, "External prometheus-query, Object evenkeel-query", nil},
		{false, ViaAdapter, "External prometheus-query, External evenkeel-query", []string{lost}},
		{true, ViaCustom, "Object evenkeel-query, Object evenkeel-query", nil},
		{true, ViaAdapter, "External prometheus-query, External evenkeel-query", []string{adapter, lost}},
	} {
		s := queueSim("prometheus.rps/query=q", "prometheus.rps/targetAverageValue=1")
		if c.prometheus {
			s.world.Sources.ByName["default"] = annotation.PrometheusSources("default").ByName["default"]
		}
		if s.world.API = c.api; c.api == ViaAdapter {
			s.world.APIProblem = "both APIs are taken"
		}
		s.settle()
		var asks []string
		for _, m := range s.world.HPAs[0].Spec.Metrics {
			if m.External != nil {
				asks = append(asks, fmt.Sprint(m.Type, " ", m.External.Metric.Name))
			} else {
				asks = append(asks, fmt.Sprint(m.Type, " ", m.Object.Metric.Name))
			}
		}
		says := func(told event.Event, want string) bool {
			return told.Reason == ReasonNotServed && strings.Contains(told.Message, want)
		}
		if got := strings.Join(asks, ", "); got != c.want || !slices.EqualFunc(s.told, c.told, says) {
			t.Errorf("%+v: the HPA has %s, and the user is told %v", c, got, s.told)
		}
	}
}

func TestAWorkerWakesToNoMorePodsThanPartitions(t *testing.T) {
	for mostPods, want := range map[int32]int32{0: 10, 3: 3, 50: 10} {
		s := queueSim("minReplicas=0", "idleAfter=1m")
		s.reading.Level = Idle
		s.settle()
		if s.wait(2 * time.Minute); s.replicas != 0 {
			t.Fatalf("it did not sleep: %q", s.transcript)
		}
		s.reading.Level, s.reading.Value, s.reading.MostPods = Busy, 100, mostPods
		if s.settle(); s.replicas != want {
			t.Errorf("with at most %d pods it woke to %d, want %d", mostPods, s.replicas, want)
		}
	}
}
