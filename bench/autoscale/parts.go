package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	keyMax   = "evenkeel.dev/maxReplicas"
	keyQuery = "prometheus.load.evenkeel.dev/query"
)

// query differs for each workload, so that none shares a request.
func query(i int) string { return fmt.Sprintf("vector(5) + 0 * %d", i) }

func onCPU(ctx context.Context, report *measure.Report) error {
	cluster, err := harness.Start(harness.Options{Controllers: []string{"none"}, NoMetrics: true, NoPrometheus: true})
	if err != nil {
		return err
	}
	f := &fleet{Cluster: cluster}
	defer f.stop()
	if err := f.seed(ctx, func(int) harness.Keys {
		return harness.Keys{keyMax: "10", "cpu.evenkeel.dev/targetAverageUtilization": "70"}
	}); err != nil {
		return err
	}
	spent, err := f.startAndRestart(ctx, "", 45, report)
	if err == nil {
		measure.Compare(report, []measure.Column[cost]{{Name: f.evenkeel.Name, Figures: spent}}, costRows(0, 0)...)
	}
	return err
}

// onPrometheus has Kubernetes' HPA controller ask for every value, as often as it does in a real cluster.
func onPrometheus(ctx context.Context, report *measure.Report) error {
	f, err := startFleet(harness.Options{})
	if err != nil {
		return err
	}
	defer f.stop()
	if err := f.seed(ctx, func(i int) harness.Keys {
		return harness.Keys{keyMax: "10", keyQuery: query(i), "prometheus.load.evenkeel.dev/targetAverageValue": "10"}
	}); err != nil {
		return err
	}
	spent, err := f.startAndRestart(ctx, fmt.Sprintf("prometheus: {url: %q}", f.PrometheusURL), 55, report)
	if err != nil {
		return err
	}
	report.AtMost("CPU at rest", spent.millicores(), 60, "m")
	if err := errors.Join(f.wakeFromZero(ctx, report), f.openWindows(ctx, report)); err != nil {
		return err
	}
	return f.compare(ctx, spent, costRows(0.2, 0.1), report, func(i int) string {
		return fmt.Sprintf(`{type: prometheus, metadata: {serverAddress: %q, query: %q, threshold: "10"}}`, f.PrometheusURL, query(i))
	})
}

// wakeFromZero gives each sleeper a query whose value rises at a known instant.
func (f *fleet) wakeFromZero(ctx context.Context, report *measure.Report) error {
	count, mark, rises := min(*annotated, 50), f.Mark(), map[string]time.Time{}
	for i, first := 0, time.Now().Add(25*time.Second); i < count; i++ {
		rises[measure.Place(i).Name] = first.Add(time.Duration(i) * 100 * time.Millisecond)
	}
	if err := f.annotate(ctx, count, func(i int) harness.Keys {
		return harness.Keys{"evenkeel.dev/minReplicas": "0", "evenkeel.dev/idleAfter": "0s",
			keyQuery: fmt.Sprintf("vector(time() >= bool %.3f) * 5", float64(rises[measure.Place(i).Name].UnixMilli())/1000)}
	}); err != nil {
		return err
	}
	scales, err := f.evenkeel.Await(ctx, mark, 2*count, to("deployments"))
	var slowest time.Duration
	for _, scale := range scales {
		slowest = max(slowest, scale.At.Sub(rises[scale.Name]))
	}
	report.AtMost(fmt.Sprintf("From load to waking, slowest of %d", count), slowest.Seconds(), 3, "s")
	return err
}

func (f *fleet) openWindows(ctx context.Context, report *measure.Report) error {
	opens := time.Now().UTC().Add(90 * time.Second).Truncate(time.Minute)
	if err := f.annotate(ctx, *annotated, func(int) harness.Keys {
		return harness.Keys{"schedule.peak.evenkeel.dev/minReplicas": "2",
			"schedule.peak.evenkeel.dev/when": opens.Format("15:04-") + opens.Add(time.Hour).Format("15:04 UTC")}
	}); err != nil {
		return err
	}
	time.Sleep(time.Until(opens) - time.Second)
	hpas, err := f.evenkeel.Await(ctx, f.Mark(), *annotated, to("horizontalpodautoscalers"))
	if err != nil {
		return err
	}
	report.AtMost("From one instant's windows to the last HPA", hpas[len(hpas)-1].At.Sub(opens).Seconds(), 10, "s")
	return nil
}
