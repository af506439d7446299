// Package datadog queries versions 1 and 2 of Datadog's metrics API.
package datadog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/metric/queryapi"
)

// DefaultAddress is the API of Datadog's first site.
const DefaultAddress = "https://api.datadoghq.com"

const (
	defaultLookBack   = "5m"
	defaultAggregator = "last"
)

// Client queries one Datadog organisation.
type Client struct {
	HTTP                    *http.Client
	Address, APIKey, AppKey string
}

// Result is the answer to a query. No values means no data, which is not an error here.
type Result struct {
	// Values has one value, or one for each group. A group without a value is NaN.
	Values []float64
	// Groups holds the tags of each value, and is nil unless the query groups.
	Groups []string
}

var errNotDatadog = errors.New("the answer is not from Datadog's metrics API; check the address")

// Query runs spec over the interval that ends now.
func (c Client) Query(ctx context.Context, spec *v1alpha1.DatadogMetric, now time.Time) (Result, error) {
	lookBack, err := cmp.Or(spec.Interval, defaultLookBack).Parse()
	if err != nil || lookBack <= 0 {
		return Result{}, fmt.Errorf("interval: %q is not a duration such as 5m", spec.Interval)
	}
	if err := validate(spec); err != nil {
		return Result{}, err
	}
	if spec.APIVersion == "v2" {
		return c.scalar(ctx, spec, now.Add(-lookBack), now)
	}
	return c.series(ctx, spec.Query, now.Add(-lookBack), now)
}

func validate(spec *v1alpha1.DatadogMetric) error {
	v2 := spec.APIVersion == "v2"
	switch {
	case !v2 && cmp.Or(spec.APIVersion, "v1") != "v1":
		return fmt.Errorf("apiVersion: %q is not v1 or v2", spec.APIVersion)
	case (spec.Query == "") == (len(spec.Queries) == 0):
		return errors.New("set exactly one of query and queries")
	// Some versions of Argo's definition fill in the aggregator whatever the API version.
	case !v2 && (len(spec.Queries) > 0 || spec.Formula != "" || cmp.Or(spec.Aggregator, defaultAggregator) != defaultAggregator):
		return errors.New("queries, formula and aggregator need apiVersion: v2")
	case spec.Formula != "" && len(spec.Queries) == 0:
		return errors.New("formula: needs queries, whose names it uses")
	case spec.Formula == "" && len(spec.Queries) > 1:
		return errors.New("formula: must be set to combine several queries")
	}
	return nil
}

// call decodes the answer into answer. With a body it posts.
func (c Client) call(ctx context.Context, path string, query url.Values, body []byte, answer any) error {
	base, err := egress.ParseURL(cmp.Or(strings.TrimSpace(c.Address), DefaultAddress))
	if err != nil {
		return fmt.Errorf("the Datadog address %w", err)
	}
	target, method := base.JoinPath(path), http.MethodGet
	target.RawQuery = query.Encode()
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return egress.Describe(err)
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("DD-API-KEY", strings.TrimSpace(c.APIKey))
	req.Header.Set("DD-APPLICATION-KEY", strings.TrimSpace(c.AppKey))
	resp, err := egress.Do(c.HTTP, req)
	if err != nil {
		return err
	}
	if message := complaint(resp.Body); message != "" || !resp.OK() {
		return &queryapi.QueryError{Status: resp.StatusText(), Message: message}
	}
	if json.Unmarshal(resp.Body, answer) != nil {
		return errNotDatadog
	}
	return nil
}

// complaint finds an error in any of the three forms that the API has. Two of them come with status 200.
func complaint(body []byte) string {
	var answer struct {
		Error  string          `json:"error"`
		Errors json.RawMessage `json:"errors"`
	}
	if json.Unmarshal(body, &answer) != nil {
		return ""
	}
	var (
		one  string
		many []string
	)
	_, _ = json.Unmarshal(answer.Errors, &one), json.Unmarshal(answer.Errors, &many) // At most one of them fits.
	return cmp.Or(answer.Error, one, strings.Join(many, "; "))
}
