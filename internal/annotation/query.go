package annotation

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/source"
)

// maxQueueName is above what any broker but Redis allows.
const maxQueueName = 512

// Query is a metric that Evenkeel reads from a source: a Prometheus query, a queue's length or an SQL query.
type Query struct {
	// Name is unique within a workload, whatever the Kind.
	Name, Source string
	Kind         source.Family
	Question     source.Question
	Target       autoscalingv2.MetricTarget
	// EmptyIsZero reads a result with no series or no row as zero instead of unknown.
	EmptyIsZero bool
	// WakeAbove is the highest value that still counts as idle.
	WakeAbove float64
}

// queryKinds are the subjects whose keys make a Query.
var queryKinds = []string{kindPrometheus, kindQueue, kindSQL}

const needsPrometheus = "works only when Evenkeel runs the query itself; ask the administrator to set --prometheus-url, or remove this key"

func (r *scalingReader) queries(sources Sources) []Query {
	var queries []Query
	taken := map[string]subject{}
	for _, sub := range r.subjects(queryKinds...) {
		first := r.group(sub).first()
		if len(validation.IsValidLabelValue(sub.name)) > 0 {
			r.fail(first, "has an unusable metric name; use at most 63 letters, digits and dashes")
		}
		if other, found := taken[sub.name]; found {
			r.fail(first, "has the same metric name as %s; rename one of the two", r.group(other).first().key)
		}
		taken[sub.name] = sub
		queries = append(queries, queryReader{r, sources}.query(sub))
	}
	return queries
}

// queryReader reads the keys of a Query, and checks them against the sources.
type queryReader struct {
	*scalingReader
	sources Sources
}

func (r queryReader) query(sub subject) Query {
	g := r.group(sub)
	q := Query{Name: sub.name, Kind: source.Family(sub.kind), Source: DefaultSource}
	if r.sources.Runs(q) {
		q.Source = r.source(sub)
	}
	q.Target = r.target(sub)
	switch {
	case q.Kind == source.Queue:
		q.Question = r.queue(sub)
		if named, known := r.sources.ByName[q.Source]; known {
			r.checkConsumer(sub, named.Kind)
		}
	case q.Kind == source.SQL:
		q.Question.Text = r.sql(sub)
	case g[fieldQuery].given():
		q.Question.Text = r.promQL(g[fieldQuery])
	default:
		r.missing(sub, fieldQuery, "set it to a PromQL expression that yields one number")
	}
	onEmpty, _ := read(r, g[fieldOnEmpty], oneOf("hold", "zero"))
	q.EmptyIsZero = onEmpty == "zero"
	if threshold, ok := read(r, g[fieldWakeAbove], parseQuantity); ok {
		q.WakeAbove = threshold.AsApproximateFloat64()
		r.checkPoint(g[fieldWakeAbove])
	}
	for _, field := range []string{fieldSource, fieldOnEmpty, fieldWakeAbove} {
		if !r.sources.Runs(q) && g[field].given() {
			r.fail(g[field], needsPrometheus)
		}
	}
	return q
}

// sql leaves it to the database to judge the query.
func (r queryReader) sql(sub subject) string {
	const fix = "set it to a SELECT that yields one number"
	s := r.group(sub)[fieldQuery]
	switch {
	case !s.given():
		r.missing(sub, fieldQuery, fix)
	case s.value == "":
		r.fail(s, "is empty; %s", fix)
	case quoted.MatchString(s.value):
		r.fail(s, "has quotes as part of the value; remove one pair")
	}
	return s.value
}

func (r queryReader) queue(sub subject) source.Question {
	question := source.Question{Queue: sub.name, Consumer: r.brokerName(r.group(sub)[fieldConsumer])}
	if s := r.group(sub)[fieldQueue]; s.given() {
		question.Queue = r.brokerName(s)
	}
	return question
}

// brokerName reads the name of a queue or a consumer group. Some brokers allow any
// character in one, so what looks like a mistake of typing gets only a warning.
func (r queryReader) brokerName(s setting) string {
	name, ok := read(r, s, parseBrokerName)
	if mistake := typingMistake(name); ok && mistake != "" {
		r.warn(s, "%s", mistake)
	}
	return name
}

func parseBrokerName(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("is empty; set it to the name that the broker knows, or remove this key")
	case len(text) > maxQueueName || strings.ContainsFunc(text, unicode.IsControl):
		return "", fmt.Errorf("is not a name; write one line of at most %d bytes", maxQueueName)
	}
	return text, nil
}

func (r queryReader) checkConsumer(sub subject, broker source.Kind) {
	switch s := r.group(sub)[fieldConsumer]; {
	case broker.Consumers == source.RequiredConsumer && !s.given():
		r.missing(sub, fieldConsumer, broker.Name+" counts what is left for one consumer group, so name the one that this workload reads as")
	case broker.Consumers == source.NoConsumers && s.given():
		r.fail(s, "means nothing to %s, where all consumers share a queue; remove this key", broker.Name)
	}
}
