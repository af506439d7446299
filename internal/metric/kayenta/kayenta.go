// Package kayenta has Kayenta, Spinnaker's canary judge, compare two sets of pods.
package kayenta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/metric/queryapi"
)

const requestTimeout = 15 * time.Second

// validID matches the ids of configs and executions, which become part of a path.
var validID = regexp.MustCompile(`^\w[\w.-]{0,199}$`)

// Client starts and follows the executions of one metric.
type Client struct {
	HTTP *http.Client
	Spec *v1alpha1.KayentaMetric
}

// Start begins an execution and returns its id. Scopes that give no start or end take them from window.
func (c Client) Start(ctx context.Context, window Window) (string, error) {
	scopes, err := scopesOf(c.Spec.Scopes, window)
	if err != nil {
		return "", err
	}
	config, err := c.findConfig(ctx)
	if err != nil {
		return "", err
	}
	parameters := url.Values{
		"application": {c.Spec.Application}, "metricsAccountName": {c.Spec.MetricsAccountName},
		"configurationAccountName": {c.Spec.ConfigurationAccountName}, "storageAccountName": {c.Spec.StorageAccountName},
	}
	var answer struct{ CanaryExecutionID string }
	if err := c.call(ctx, "canary/"+config, parameters, map[string]any{"scopes": scopes, "thresholds": c.Spec.Threshold}, &answer); err != nil {
		return "", err
	}
	if !validID.MatchString(answer.CanaryExecutionID) {
		return "", errors.New("the answer has no canaryExecutionId; check the address")
	}
	return answer.CanaryExecutionID, nil
}

func (c Client) findConfig(ctx context.Context) (string, error) {
	var configs []struct{ ID, Name string }
	parameters := url.Values{"application": {c.Spec.Application}, "configurationAccountName": {c.Spec.ConfigurationAccountName}}
	if err := c.call(ctx, "canaryConfig", parameters, nil, &configs); err != nil {
		return "", err
	}
	for _, config := range configs {
		if config.Name == c.Spec.CanaryConfigName && validID.MatchString(config.ID) {
			return config.ID, nil
		}
	}
	return "", fmt.Errorf("canaryConfigName: application %q has no config named %q", c.Spec.Application, c.Spec.CanaryConfigName)
}

// Judgement is the outcome of an execution.
type Judgement struct {
	// Score is from 0 to 100.
	Score float64
	// Reason is the judge's own, if it gave one.
	Reason string
	// Unjudged names the metrics that the score leaves out although the config does not ask for that.
	// Kayenta gives full marks to a group that has only such metrics.
	Unjudged []string
	// OnlyLacksData is true if some metric had no data, and every other has passed.
	OnlyLacksData bool
}

// execution is what is read of Kayenta's CanaryExecutionStatusResponse.
type execution struct {
	Complete  *bool
	Status    string
	Exception *json.RawMessage
	Config    canaryConfig
	Result    struct {
		JudgeResult struct {
			Results []metricResult
			Score   struct {
				Score                *queryapi.Number
				ClassificationReason string
			}
		}
	}
}

// Poll returns the judgement of an execution, or nil while that is still running.
func (c Client) Poll(ctx context.Context, id string) (*Judgement, error) {
	if !validID.MatchString(id) {
		return nil, errors.New("the measurement has no canaryExecutionId to follow")
	}
	var e execution
	switch err := c.call(ctx, "canary/"+id, url.Values{"storageAccountName": {c.Spec.StorageAccountName}}, nil, &e); {
	case err != nil:
		return nil, err
	case e.Complete == nil:
		return nil, errors.New("the answer does not say whether the execution is complete; check the address")
	case !*e.Complete:
		return nil, nil
	}
	return e.judgement()
}

func (e execution) judgement() (*Judgement, error) {
	judged := e.Result.JudgeResult
	switch score := judged.Score.Score; {
	case e.Exception != nil:
		return nil, &queryapi.QueryError{Message: string(*e.Exception)}
	case cmp.Or(e.Status, "succeeded") != "succeeded":
		return nil, fmt.Errorf("the execution ended as %q", e.Status)
	case score == nil || !(*score >= 0 && *score <= 100): // Written this way round, it catches NaN too.
		return nil, errors.New("the execution is complete, but has no score from 0 to 100")
	case judged.Results != nil && len(judged.Results) == 0:
		return nil, fmt.Errorf("%w: the execution judged no metric", egress.ErrNoData)
	}
	judgement := &Judgement{Score: float64(*judged.Score.Score), Reason: judged.Score.ClassificationReason, OnlyLacksData: onlyLackData(judged.Results)}
	for _, metric := range judged.Results {
		if metric.unjudged(e.Config) {
			judgement.Unjudged = append(judgement.Unjudged, metric.Name)
		}
	}
	return judgement, nil
}

func (c Client) call(ctx context.Context, path string, parameters url.Values, body, answer any) error {
	base, err := egress.ParseURL(c.Spec.Address)
	if err != nil {
		return fmt.Errorf("address: %w", err)
	}
	request := queryapi.Request{Vendor: "Kayenta", URL: base.JoinPath(path), Body: body}
	request.URL.RawQuery = parameters.Encode()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request.Decode(ctx, c.HTTP, answer)
}
