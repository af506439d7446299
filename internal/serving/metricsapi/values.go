// Package metricsapi serves the values of queries to the HPA
// controller, through whichever of Kubernetes' two metrics APIs is free.
package metricsapi

import (
	"fmt"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
)

var requestCount = promauto.With(runtimemetrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "evenkeel_metrics_api_requests_total", Help: "Requests for the value of a query, by whether they got one or it was unknown.",
}, []string{"result"})

// Values answers from memory. id is a plan.ID, and name the name of a query.
type Values interface {
	Value(namespace, id, name string) (value float64, at time.Time, err error)
}

// metrics reads Values for both APIs.
type metrics struct{ values Values }

// maxMultiplied bounds a multiplied value. Its target is under 1,000, so this still calls for 10,000 pods,
// while a larger one could overflow the HPA controller's count of replicas.
const maxMultiplied = 1e7

// selection is what an HPA's metric selector asks for.
type selection struct {
	id, query string
	// factor is what the value is to be multiplied by.
	factor float64
	labels map[string]string
}

func parseSelector(selector labels.Selector) (selection, error) {
	s := selection{factor: 1, labels: map[string]string{}}
	for _, key := range []string{plan.LabelHPA, plan.LabelQuery, plan.LabelMultipliedHPA, plan.LabelFactor} {
		if value, found := selector.RequiresExactMatch(key); found {
			s.labels[key] = value
		}
	}
	s.id, s.query = s.labels[plan.LabelHPA], s.labels[plan.LabelQuery]
	if id, found := s.labels[plan.LabelMultipliedHPA]; found {
		factor, valid := plan.ParseFactor(s.labels[plan.LabelFactor])
		if !valid {
			return s, fmt.Errorf("the label %s must be a whole number from 1 to %d", plan.LabelFactor, plan.MaxFactor)
		}
		s.id, s.factor = id, factor
	}
	if s.id == "" || s.query == "" {
		return s, fmt.Errorf("select one query with the labels %s and %s", plan.LabelHPA, plan.LabelQuery)
	}
	return s, nil
}

type sample struct {
	labels map[string]string
	value  resource.Quantity
	at     metav1.Time
}

func (m metrics) read(namespace, metric string, selector labels.Selector) (sample, error) {
	if metric != plan.ServedMetric {
		return sample{}, notFound(fmt.Errorf("this API is served by Evenkeel, which has only the metric %s", plan.ServedMetric))
	}
	selected, err := parseSelector(selector)
	if err != nil {
		return sample{}, apierrors.NewBadRequest(err.Error())
	}
	value, at, err := m.values.Value(namespace, selected.id, selected.query)
	if err != nil {
		requestCount.WithLabelValues("unknown").Inc()
		return sample{}, notFound(err)
	}
	requestCount.WithLabelValues("value").Inc()
	if selected.factor > 1 {
		value = min(value*selected.factor, maxMultiplied)
	}
	return sample{
		labels: selected.labels, at: metav1.NewTime(at),
		value: *resource.NewMilliQuantity(int64(math.Round(value*1000)), resource.DecimalSI),
	}, nil
}

// notFound carries the cause to the HPA's conditions. A 5xx would count against the API server's own error rate.
func notFound(cause error) error {
	err := apierrors.NewNotFound(schema.GroupResource{}, "")
	err.ErrStatus.Message, err.ErrStatus.Details = cause.Error(), nil
	return err
}
