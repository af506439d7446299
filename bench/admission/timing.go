package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"evenkeel.dev/evenkeel/bench/measure"
)

const (
	// warmUp is how many requests go untimed, while connections are opened and expressions compiled.
	warmUp = 10
	// breather lets the API server finish with a scrape before the next request comes.
	breather = 10 * time.Millisecond

	familyPrefix   = "apiserver_admission_"
	pluginFamily   = familyPrefix + "controller_admission_duration_seconds"
	webhookFamily  = familyPrefix + "webhook_admission_duration_seconds"
	failOpenFamily = familyPrefix + "webhook_fail_open_count"
)

// timing is one request's.
type timing struct {
	// request is the client's whole wait.
	request time.Duration
	// webhooks and policy are the API server's time in those plugins. inCalls is the part of webhooks in which it waited for Evenkeel.
	webhooks, policy, inCalls time.Duration
	// called names the webhooks that were, sorted.
	called []string
}

func (t timing) admission() time.Duration { return t.webhooks + t.policy }

// time sends a request many times. It fails if a webhook that should be called is not, or does not answer, since that would flatter the figures.
func (s *stage) time(ctx context.Context, r request) ([]timing, error) {
	before, err := s.scrape(ctx)
	if err != nil {
		return nil, err
	}
	var timings []timing
	for i := range warmUp + *samples {
		time.Sleep(breather)
		began := time.Now()
		if err := r.send(ctx, i); err != nil {
			return nil, err
		}
		took := time.Since(began)
		after, err := s.scrape(ctx)
		if err != nil {
			return nil, err
		}
		t := between(before, after)
		t.request = took
		if after.Sum(failOpenFamily, nil) > before.Sum(failOpenFamily, nil) {
			return nil, fmt.Errorf("one of the webhooks %q has failed open", t.called)
		}
		if len(r.webhooks) > 0 && !slices.Equal(t.called, r.webhooks) {
			return nil, fmt.Errorf("the webhooks %q were called, want %q", t.called, r.webhooks)
		}
		timings, before = append(timings, t), after
	}
	return timings[warmUp:], nil
}

// between returns what the API server did between two scrapes. The sandbox has no webhooks or policies but Evenkeel's.
func between(before, after measure.Metrics) timing {
	spent := func(family string, labels measure.Labels) time.Duration {
		return time.Duration((after.Observed(family, labels) - before.Observed(family, labels)) * float64(time.Second))
	}
	inPlugin := func(name string) time.Duration { return spent(pluginFamily, measure.Labels{"name": name}) }
	t := timing{
		webhooks: inPlugin("MutatingAdmissionWebhook") + inPlugin("ValidatingAdmissionWebhook"),
		policy:   inPlugin("ValidatingAdmissionPolicy"), inCalls: spent(webhookFamily, nil),
	}
	for _, name := range after.Values(webhookFamily, "name") {
		if webhook := (measure.Labels{"name": name}); after.Sum(webhookFamily, webhook) > before.Sum(webhookFamily, webhook) {
			t.called = append(t.called, shortName(name))
		}
	}
	return t
}

// scrape returns the API server's metrics of admission. Encoding and parsing the rest would take longer than all else.
func (s *stage) scrape(ctx context.Context) (measure.Metrics, error) {
	page, err := s.Clientset.RESTClient().Get().AbsPath("/metrics").SetHeader("Accept-Encoding", "identity").
		Param("name[]", pluginFamily).Param("name[]", webhookFamily).Param("name[]", failOpenFamily).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	metrics, err := measure.ParseMetrics(bytes.NewReader(page))
	if err == nil && metrics[pluginFamily] == nil {
		err = fmt.Errorf("the API server has no metric %s", pluginFamily)
	}
	return metrics, err
}
