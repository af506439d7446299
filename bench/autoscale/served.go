package main

import (
	"context"
	"errors"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/bench/measure"
)

const (
	// round is how often, by default, the HPA controller asks for each value and Evenkeel runs each query.
	round = 15 * time.Second
	// mostMissing is the percentage of a rest's requests that may fall outside it. Each round
	// of the HPA controller is a little longer than its period, so the last may end too late.
	mostMissing = 5
)

// work is what Evenkeel did during a rest.
type work struct {
	// served and unknown count the HPA controller's requests, by whether they got a value.
	served, unknown float64
	// polled counts the queries that gave a value.
	polled float64
}

// restWhileServing waits until each HPA has had a value, and then watches Evenkeel rest.
func (f *fleet) restWhileServing(ctx context.Context) (usage measure.Usage, done work, err error) {
	if err := f.awaitValues(ctx); err != nil {
		return usage, done, err
	}
	before, beforeErr := f.process.Metrics()
	profiled := f.process.ProfileCPU("autoscale-rest", *rest)
	usage, err = f.process.Rest(*rest)
	after, afterErr := f.process.Metrics()
	rise := func(counter, result string) float64 {
		return after.Sum(counter, measure.Labels{"result": result}) - before.Sum(counter, measure.Labels{"result": result})
	}
	const requests, queries = "evenkeel_metrics_api_requests_total", "evenkeel_source_queries_total"
	done = work{served: rise(requests, "value"), unknown: rise(requests, "unknown"), polled: rise(queries, "value")}
	return usage, done, errors.Join(beforeErr, err, afterErr, profiled())
}

// judge fails a run whose CPU was saved by leaving work undone.
func (w work) judge(report *measure.Report) {
	due := float64(*annotated) * rest.Seconds() / round.Seconds()
	missing := func(count float64) float64 { return 100 * max(0, due-count) / due }
	report.Figure("Values served to the HPA controller at rest", w.served/rest.Seconds(), "a second")
	report.AtMost("Short of one for each HPA and round by", missing(w.served), mostMissing, "%")
	report.AtMost("Its requests that got no value", w.unknown, 0, "")
	report.Figure("Queries that gave a value at rest", w.polled/rest.Seconds(), "a second")
	report.AtMost("Short of one for each workload and round by", missing(w.polled), mostMissing, "%")
}

// awaitValues waits until the HPA controller says of each HPA that it got a value.
func (f *fleet) awaitValues(ctx context.Context) error {
	return measure.Until(ctx, "each HPA to get its value", func() (bool, error) {
		hpas, err := f.Clientset.AutoscalingV2().HorizontalPodAutoscalers("").List(ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(hpas.Items, func(hpa autoscalingv2.HorizontalPodAutoscaler) bool {
			return !slices.ContainsFunc(hpa.Status.Conditions, scalingActive)
		}), err
	})
}

func scalingActive(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
	return c.Type == autoscalingv2.ScalingActive && c.Status == corev1.ConditionTrue
}
