package hpa

import (
	"math"
	"reflect"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/yaml"
)

func TestDesiredHonoursTheToleranceOfEachDirection(t *testing.T) {
	own := Tolerance{Up: 0.02, Down: 0.5}
	for _, c := range []struct {
		tolerance Tolerance
		ratio     float64
		want      int32
	}{
		{DefaultTolerance, 1.1, 7}, {DefaultTolerance, 0.9, 7}, {DefaultTolerance, 1.11, 12}, {DefaultTolerance, 0.75, 8},
		{own, 1.05, 11}, {own, 0.5, 7}, {own, 0.25, 3}, {Tolerance{}, 1, 7}, {own, math.Inf(1), math.MaxInt32}, {own, -1, 0},
	} {
		if got := c.tolerance.Desired(c.ratio, 10, 7); got != c.want {
			t.Errorf("%+v at %v: got %d replicas, want %d", c.tolerance, c.ratio, got, c.want)
		}
		if acts := c.tolerance.Above(c.ratio) || c.tolerance.Below(c.ratio); acts == c.tolerance.Within(c.ratio) {
			t.Errorf("%+v at %v: Within disagrees with Above and Below", c.tolerance, c.ratio)
		}
	}
}

func TestPodsAllowsForRoundingErrors(t *testing.T) {
	for load, want := range map[float64]int32{0: 0, 0.01: 1, 3.0001: 3, 3.01: 4, 1e30: MaxPods} {
		if got := Pods(load); got != want {
			t.Errorf("Pods(%v) = %d, want %d", load, got, want)
		}
	}
}

func TestDigest(t *testing.T) {
	var hpa autoscalingv2.HorizontalPodAutoscaler
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {annotations: {status.evenkeel.dev/asleep: "2026-01-01T00:00:00Z"}}
spec:
  maxReplicas: 9
  behavior: {scaleDown: {tolerance: 250m}}
  metrics:
  - resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
  - containerResource: {name: memory, container: app, target: {type: Utilization, averageUtilization: 80}}
  - pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 10}}
  - external: {metric: {name: queue}, target: {type: AverageValue, averageValue: 10}}
  - object: {metric: {name: latency}, target: {type: Value, value: 2}}
status: # That of an earlier spec, with other metrics in another order.
  currentMetrics:
  - resource: {name: memory, current: {averageUtilization: 99}}
  - object: {metric: {name: latency}, current: {value: 1}}
  - resource: {name: cpu, current: {averageUtilization: 75}}
`), &hpa); err != nil {
		t.Fatal(err)
	}
	want := &Autoscaler{Min: 1, Max: 9, Asleep: true, AsleepSince: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Tolerance: Tolerance{Up: 0.1, Down: 0.25}, Metrics: []Metric{
		{Kind: CPU, Ratio: 1.5, Utilization: 0.5},
		{Kind: Level, Utilization: 0.8, Container: "app"},
		{Kind: Shared, Cores: 10},
		{Kind: Level, Ratio: 0.5},
	}}
	got := Digest(&hpa)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if !got.Has(Shared) || got.Has(Total) || (*Autoscaler)(nil).Has(CPU) {
		t.Error("Has does not go by the metrics")
	}
}
