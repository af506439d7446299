package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/condition"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/metric/prometheus"
	"evenkeel.dev/evenkeel/internal/metric/web"
)

const (
	webTimeout = 10 * time.Second
	// queryTimeout is for the providers whose metrics cannot set one.
	queryTimeout = 30 * time.Second
	maxTimeout   = time.Hour
)

func timeout(seconds int64, fallback time.Duration) (time.Duration, error) {
	if limit := int64(maxTimeout / time.Second); seconds < 0 || seconds > limit {
		return 0, fmt.Errorf("%d is not from 1 to %d seconds", seconds, limit)
	}
	return cmp.Or(time.Duration(seconds)*time.Second, fallback), nil
}

// lookBack reads a provider's interval, which is how far back its query looks.
func lookBack(interval v1alpha1.Duration) (time.Duration, error) {
	span, err := interval.Parse()
	if err != nil || span <= 0 {
		return 0, fmt.Errorf("interval: %q is not a duration such as 5m", interval)
	}
	return span, nil
}

type authorizeFunc func(*http.Request, v1alpha1.Authentication, *http.Client) error

// preparer returns the function that adds headers and credentials to each request.
func (a *attempt) preparer(
	headers []v1alpha1.Header, auth v1alpha1.Authentication, client *http.Client, authorize authorizeFunc,
) func(*http.Request) error {
	return func(req *http.Request) error {
		for i, header := range headers {
			name, value := strings.TrimSpace(header.Key), strings.TrimSpace(header.Value)
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return fmt.Errorf("headers[%d]: the key must be one word, and the value one line", i)
			}
			egress.AddHeader(req, name, value)
		}
		defer a.hideCredentials(req)
		return authorize(req, auth, client)
	}
}

// mayBeRefused is false if the server's answer to a request that failed shows that its credentials were accepted.
func mayBeRefused(err error) bool {
	_, limited := errors.AsType[*egress.RateLimitError](err)
	_, partial := errors.AsType[*prometheus.PartialError](err)
	return !limited && !partial
}

func (a *attempt) web(ctx context.Context) (sample, error) {
	spec := a.filled.Provider.Web
	limit, err := timeout(spec.TimeoutSeconds, webTimeout)
	if err != nil {
		return sample{}, fmt.Errorf("timeoutSeconds: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	shown, client := a.Shown.Provider.Web, a.client(spec.Insecure)
	a.hideURL(spec.URL, shown.URL)
	a.hideURL(spec.Authentication.OAuth2.TokenURL, shown.Authentication.OAuth2.TokenURL)
	reading, err := web.Read(ctx, client, spec, a.preparer(spec.Headers, spec.Authentication, client, a.auth.Bearer))
	if err != nil {
		if mayBeRefused(err) {
			a.auth.Forget(spec.Authentication)
		}
		return sample{}, err
	}
	s := sample{result: reading.Value, text: reading.Text, source: "the request", statusSuffices: true}
	if spec.JSONPath != "" {
		s.source, s.statusSuffices = "jsonPath `"+shown.JSONPath+"`", false
	}
	return s, nil
}

func (a *attempt) prometheus(ctx context.Context) (sample, error) {
	spec, shown := a.filled.Provider.Prometheus, a.Shown.Provider.Prometheus
	client, err := a.prometheusClient(spec, shown)
	if err != nil {
		return sample{}, err
	}
	result, err := query(ctx, client, spec)
	if partial, ok := errors.AsType[*prometheus.PartialError](err); ok && len(partial.Warnings) > 0 && !holdsSecret(shown.Query) {
		err = fmt.Errorf("%w: %s", err, strings.Join(partial.Warnings, "; "))
	}
	if err != nil {
		if mayBeRefused(err) {
			a.auth.Forget(spec.Authentication)
			a.auth.ForgetWorkspace(cmp.Or(spec.Address, a.options.PrometheusAddress), spec.Authentication.Sigv4)
		}
		return sample{}, withhold(err, shown.Query)
	}
	values := result.Values()
	s := sample{result: values, text: formatList(values), source: describeQuery(shown.Query)}
	if result.Kind == prometheus.Scalar {
		s.result, s.text = values[0], formatNumber(values[0])
	}
	if len(result.Notes) > 0 && !holdsSecret(shown.Query) {
		s.metadata = map[string]string{"warnings": strings.Join(result.Notes, "; ")}
	}
	return s, nil
}

func (a *attempt) prometheusClient(spec, shown *v1alpha1.PrometheusMetric) (*prometheus.Client, error) {
	limit, err := timeout(*cmp.Or(spec.Timeout, new(int64)), prometheus.DefaultTimeout)
	if err != nil {
		return nil, fmt.Errorf("timeout: %w", err)
	}
	address := cmp.Or(spec.Address, a.options.PrometheusAddress)
	if address == "" {
		return nil, errors.New("address: must be set, because the controller has no default Prometheus; give one here, or set the chart value prometheus.url")
	}
	a.hideURL(address, cmp.Or(shown.Address, address))
	a.hideURL(spec.Authentication.OAuth2.TokenURL, shown.Authentication.OAuth2.TokenURL)
	transport := a.client(spec.Insecure)
	client, err := prometheus.New(address, prometheus.Options{
		HTTP: transport, Timeout: limit, Authorize: a.preparer(spec.Headers, spec.Authentication, transport, a.auth.Authorize),
	})
	if err != nil {
		return nil, fmt.Errorf("address: %w", err)
	}
	return client, nil
}

func query(ctx context.Context, client *prometheus.Client, spec *v1alpha1.PrometheusMetric) (_ prometheus.Result, err error) {
	if strings.TrimSpace(spec.Query) == "" {
		return prometheus.Result{}, errors.New("query: must not be empty")
	}
	if spec.RangeQuery == nil {
		return client.Query(ctx, spec.Query)
	}
	now, span := time.Now(), prometheus.Range{}
	if span.Start, err = condition.Time(spec.RangeQuery.Start, now); err != nil {
		return prometheus.Result{}, fmt.Errorf("rangeQuery.start: %w", err)
	}
	if span.End, err = condition.Time(spec.RangeQuery.End, now); err != nil {
		return prometheus.Result{}, fmt.Errorf("rangeQuery.end: %w", err)
	}
	if span.Step, err = spec.RangeQuery.Step.Parse(); err != nil || span.Step <= 0 {
		return prometheus.Result{}, fmt.Errorf("rangeQuery.step: %q is not a duration such as 1m", spec.RangeQuery.Step)
	}
	return client.QueryRange(ctx, spec.Query, span)
}
