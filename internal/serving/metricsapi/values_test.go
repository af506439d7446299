package metricsapi

import (
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
)

// queries holds the values of the HPA "web".
type queries map[string]float64

func (q queries) Value(_, id, name string) (float64, time.Time, error) {
	if id != "web" {
		return 0, time.Time{}, fmt.Errorf("no HPA %q", id)
	}
	return q[name], time.Time{}, nil
}

func TestValuesAreMultipliedOnlyOnRequest(t *testing.T) {
	m := metrics{queries{"tiny": 0.0016, "huge": 9e15}}
	for text, want := range map[string]string{
		"hpa=web,query-name=tiny":                             "2m",
		"hpa=web,query-name=huge":                             "9P",
		"multiplied-hpa=web,query-name=tiny,times=1000000":    "1600",
		"multiplied-hpa=web,query-name=huge,times=1000000000": "10M",
		"multiplied-hpa=web,query-name=tiny":                  "bad request",
		"multiplied-hpa=web,query-name=tiny,times=0":          "bad request",
		"query-name=tiny":                                     "bad request",
	} {
		selector, err := labels.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		s, err := m.read("shop", plan.ServedMetric, selector)
		got := s.value.String()
		if apierrors.IsBadRequest(err) {
			got = "bad request"
		} else if err != nil || !selector.Matches(labels.Set(s.labels)) {
			t.Errorf("%s: got labels %v and error %v", text, s.labels, err)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
