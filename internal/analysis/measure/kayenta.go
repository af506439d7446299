package measure

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/metric/kayenta"
)

const (
	// keyExecution is in a measurement's metadata. It is Argo Rollouts' key, so either controller can follow the other's execution.
	keyExecution = "canaryExecutionId"
	kayentaPoll  = 15 * time.Second
)

// kayentaProvider takes measurements that last as long as Kayenta's executions do.
type kayentaProvider struct{ *Measurer }

// Start implements provider.Provider.
func (k kayentaProvider) Start(ctx context.Context, request provider.Request) (v1alpha1.Measurement, error) {
	a := &attempt{Measurer: k.Measurer, Request: request}
	client, err := a.kayentaClient(ctx)
	if err != nil {
		return a.unmeasured(err)
	}
	id, err := client.Start(ctx, a.kayentaWindow(time.Now()))
	if err != nil {
		return a.unmeasured(withhold(err, formatJSON(a.Shown.Provider.Kayenta.Scopes)))
	}
	return following(id, time.Now().Add(kayentaPoll)), nil
}

// Resume implements provider.Provider.
func (k kayentaProvider) Resume(ctx context.Context, request provider.Request, inFlight v1alpha1.Measurement) (v1alpha1.Measurement, error) {
	a, id := &attempt{Measurer: k.Measurer, Request: request}, inFlight.Metadata[keyExecution]
	client, err := a.kayentaClient(ctx)
	if err != nil {
		return a.unmeasured(err)
	}
	judgement, err := client.Poll(ctx, id)
	switch {
	case err != nil:
		measurement, err := a.unmeasured(withhold(err, formatJSON(a.Shown.Provider.Kayenta.Scopes)))
		if measurement.ResumeAt != nil { // It is rate limited. Pending would begin another execution, and this one goes on.
			return following(id, measurement.ResumeAt.Time), nil
		}
		return measurement, err
	case judgement == nil:
		return following(id, time.Now().Add(kayentaPoll)), nil
	}
	phase, message := judgeScore(*judgement, client.Spec.Threshold)
	if a.WaitsForData && phase != v1alpha1.AnalysisPhaseSuccessful && judgement.OnlyLacksData {
		return provider.NoData(a.show(message, maxMessageBytes)), nil
	}
	return v1alpha1.Measurement{
		Phase: phase, Message: a.show(message, maxMessageBytes), Value: strconv.Itoa(int(judgement.Score)),
		Metadata: map[string]string{keyExecution: id},
	}, nil
}

// Stop takes one last look. Kayenta's canary API cannot cancel an execution, which only reads metrics and ends by itself.
func (k kayentaProvider) Stop(ctx context.Context, request provider.Request, inFlight v1alpha1.Measurement) (v1alpha1.Measurement, error) {
	if last, err := k.Resume(ctx, request, inFlight); err == nil && last.Phase.Final() && last.Phase != v1alpha1.AnalysisPhaseError {
		return last, nil
	}
	return v1alpha1.Measurement{Phase: v1alpha1.AnalysisPhaseInconclusive, Message: "the run was stopped before Kayenta had given a score"}, nil
}

func following(id string, next time.Time) v1alpha1.Measurement {
	return v1alpha1.Measurement{Phase: v1alpha1.AnalysisPhaseRunning, ResumeAt: &metav1.Time{Time: next}, Metadata: map[string]string{keyExecution: id}}
}

func (a *attempt) kayentaClient(ctx context.Context) (kayenta.Client, error) {
	if err := a.fill(ctx); err != nil {
		return kayenta.Client{}, err
	}
	spec := a.filled.Provider.Kayenta
	if spec.Threshold.Marginal > spec.Threshold.Pass {
		return kayenta.Client{}, errors.New("threshold.marginal: must not be more than threshold.pass")
	}
	a.hideURL(spec.Address, a.Shown.Provider.Kayenta.Address)
	return kayenta.Client{HTTP: a.verifying, Spec: spec}, nil
}

func (a *attempt) kayentaWindow(now time.Time) kayenta.Window {
	window := kayenta.Window{End: now}
	if a.filled.Provider.Kayenta.Lookback {
		window.Start = a.options.RunStarted(a.Run)
	} else if interval, err := a.filled.Interval.Parse(); err == nil && interval > 0 {
		window.Start = now.Add(-interval)
	}
	return window
}

func judgeScore(judgement kayenta.Judgement, threshold v1alpha1.KayentaThreshold) (v1alpha1.AnalysisPhase, string) {
	score := int64(judgement.Score)
	below := func(name string, limit int64) string {
		return strings.TrimSuffix(fmt.Sprintf("Kayenta scored %d, which is below threshold.%s of %d: %s", score, name, limit, judgement.Reason), ": ")
	}
	switch {
	case score < threshold.Marginal:
		return v1alpha1.AnalysisPhaseFailed, below("marginal", threshold.Marginal)
	case score < threshold.Pass:
		return v1alpha1.AnalysisPhaseInconclusive, below("pass", threshold.Pass)
	case len(judgement.Unjudged) > 0:
		return v1alpha1.AnalysisPhaseError, fmt.Sprintf("no data: Kayenta scored %d without %s; "+
			"to accept that, give the metric mustHaveData: false or nanStrategy: replace in the canary config, or mute it", score, strings.Join(judgement.Unjudged, ", "))
	}
	return v1alpha1.AnalysisPhaseSuccessful, ""
}
