// Package measure takes one measurement of a metric from a monitoring system or a web server, and
// judges it. The values of Secrets enter here and do not leave: see hide.go.
package measure

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/condition"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/metric/httpauth"
)

// defaultReset is the wait after a 429 that does not say how long to wait.
const defaultReset = 10 * time.Second

// Options are what an administrator decides.
type Options struct {
	Guard egress.Guard
	// PrometheusAddress serves the metrics that name no address.
	PrometheusAddress string
	// Namespace has the Secrets with the administrator's keys to providers.
	Namespace string
	// Datadog is used by metrics without a secretRef, if all of it is set.
	Datadog DatadogAccount
	// RunStarted tells when a run began, for Kayenta's lookback. The controller sets it.
	RunStarted func(types.NamespacedName) time.Time
}

// Measurer takes measurements. It is safe for concurrent use.
type Measurer struct {
	options           Options
	secrets           SecretReader
	auth              *httpauth.Authorizer
	verifying, unsafe *http.Client
}

// New returns a Measurer whose every request passes the guard.
func New(options Options, secrets SecretReader) *Measurer {
	client := func(config *tls.Config) *http.Client {
		return &http.Client{Transport: options.Guard.Transport(config), CheckRedirect: egress.RedirectWithoutCredentials}
	}
	return &Measurer{
		options: options, secrets: secrets, auth: httpauth.New(),
		verifying: client(nil), unsafe: client(&tls.Config{InsecureSkipVerify: true}),
	}
}

func (m *Measurer) client(insecure bool) *http.Client {
	if insecure {
		return m.unsafe
	}
	return m.verifying
}

// Providers returns the providers that measure over HTTP, by their keys in a metric's spec.
func (m *Measurer) Providers() map[string]provider.Provider {
	return map[string]provider.Provider{
		"prometheus": m.providerFor((*attempt).prometheus),
		"web":        m.providerFor((*attempt).web),
		"datadog":    m.providerFor((*attempt).datadog),
		"newRelic":   m.providerFor((*attempt).newRelic),
		"wavefront":  m.providerFor((*attempt).wavefront),
		"cloudWatch": m.providerFor((*attempt).cloudWatch),
		"graphite":   m.providerFor((*attempt).graphite),
		"influxdb":   m.providerFor((*attempt).influxdb),
		"skywalking": m.providerFor((*attempt).skywalking),
		"kayenta":    kayentaProvider{m},
	}
}

// attempt is one measurement under way.
type attempt struct {
	*Measurer
	provider.Request
	// filled is the metric with the values of its Secrets.
	filled v1alpha1.Metric
	hidden []string
}

// sample is what a provider read.
type sample struct {
	result any
	text   string
	// source names the query, for saying that it returned nothing.
	source   string
	metadata map[string]string
	// statusSuffices marks a request that passes by its HTTP status alone, unless there is a condition.
	statusSuffices bool
	// nested marks a result that may lack data further in. lossMarks are its fields that say so: see condition.Document.
	nested    bool
	lossMarks []string
	// nothing marks an empty result that is an error, and so is tried again, unless the conditions accept it.
	nothing bool
	// partial says what the answer lacks. It is then an error, whatever the conditions say.
	partial string
}

// readFunc is the part of a measurement that differs between providers.
type readFunc func(*attempt, context.Context) (sample, error)

// providerFor puts the steps that all providers share around read: filling in Secrets, judging, and hiding them again.
func (m *Measurer) providerFor(read readFunc) provider.Immediate {
	return func(ctx context.Context, request provider.Request) (v1alpha1.Measurement, error) {
		a := &attempt{Measurer: m, Request: request}
		if err := a.fill(ctx); err != nil {
			return a.unmeasured(err)
		}
		s, err := read(a, ctx)
		if err != nil {
			return a.unmeasured(err)
		}
		phase, message := a.judge(s)
		if phase == v1alpha1.AnalysisPhasePending {
			return provider.NoData(a.show(message, maxMessageBytes)), nil
		}
		for key, value := range s.metadata {
			s.metadata[key] = a.show(value, maxValueBytes)
		}
		return v1alpha1.Measurement{
			Phase: phase, Message: a.show(message, maxMessageBytes), Value: a.show(s.text, maxValueBytes), Metadata: s.metadata,
		}, nil
	}
}

func (a *attempt) fill(ctx context.Context) (err error) {
	lookup := a.secrets.Lookup(ctx, a.Run.Namespace)
	a.filled, err = template.Substitute(a.Written, a.Args, func(ref v1alpha1.SecretKeyRef) (string, error) {
		value, err := lookup(ref)
		a.hidden = append(a.hidden, value)
		return value, err
	})
	return err
}

// unmeasured turns a failure into what provider.Provider asks for. Only a missing Secret stays an error.
func (a *attempt) unmeasured(err error) (v1alpha1.Measurement, error) {
	if missing, ok := errors.AsType[*MissingSecretError](err); ok {
		return v1alpha1.Measurement{}, missing
	}
	if a.WaitsForData && errors.Is(err, egress.ErrNoData) {
		return provider.NoData(a.show(err.Error(), maxMessageBytes)), nil
	}
	measurement := v1alpha1.Measurement{Phase: v1alpha1.AnalysisPhaseError, Message: a.show(err.Error(), maxMessageBytes)}
	if limit, ok := errors.AsType[*egress.RateLimitError](err); ok {
		measurement.Phase = v1alpha1.AnalysisPhasePending
		measurement.ResumeAt = &metav1.Time{Time: time.Now().Add(cmp.Or(limit.Reset, defaultReset))}
	}
	return measurement, nil
}

var phases = map[condition.Outcome]v1alpha1.AnalysisPhase{
	condition.Pass: v1alpha1.AnalysisPhaseSuccessful, condition.Fail: v1alpha1.AnalysisPhaseFailed,
	condition.Inconclusive: v1alpha1.AnalysisPhaseInconclusive, condition.Error: v1alpha1.AnalysisPhaseError,
}

// judge returns Pending for a sample that the run is to wait out.
func (a *attempt) judge(s sample) (v1alpha1.AnalysisPhase, string) {
	conditions := condition.Conditions{Success: a.filled.SuccessCondition, Failure: a.filled.FailureCondition}
	if s.statusSuffices && conditions == (condition.Conditions{}) {
		return v1alpha1.AnalysisPhaseSuccessful, ""
	}
	if s.partial != "" {
		return v1alpha1.AnalysisPhaseError, "the answer is partial: " + s.partial
	}
	verdict := s.verdict(conditions)
	found := "measured " + a.show(s.text, maxQuotedBytes)
	switch {
	case verdict.Outcome == condition.Pass:
		return v1alpha1.AnalysisPhaseSuccessful, ""
	case verdict.Gap == condition.NoData:
		found = "no data: " + a.show(s.source, maxQueryBytes) + " returned nothing"
	case verdict.Gap != condition.NoGap:
		found += " from " + a.show(s.source, maxQueryBytes)
	case verdict.Outcome == condition.Error && holdsSecret(a.Shown.SuccessCondition, a.Shown.FailureCondition):
		verdict.Reason = "a condition could not be evaluated: " + withheld
	}
	if a.WaitsForData && (s.nothing || conditions.LacksData(s.document(), verdict, time.Now())) {
		return v1alpha1.AnalysisPhasePending, found
	}
	return phases[verdict.Outcome], found + ", and " + verdict.Reason
}

func (s sample) document() condition.Document {
	return condition.Document{Value: s.result, LossMarks: s.lossMarks}
}

func (s sample) verdict(conditions condition.Conditions) (verdict condition.Verdict) {
	if s.nested {
		verdict = conditions.JudgeDocument(s.document(), time.Now())
	} else {
		verdict = conditions.Judge(s.result, time.Now())
	}
	if s.nothing && verdict.Outcome != condition.Pass {
		verdict.Outcome = condition.Error
	}
	return verdict
}
