package measure

import (
	"io"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape, by the name of each family.
type Metrics map[string]*dto.MetricFamily

// Labels chooses the series that have all of these labels.
type Labels map[string]string

// ParseMetrics reads Prometheus's text format.
func ParseMetrics(page io.Reader) (Metrics, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(page)
}

// Series returns the series of a family that have the labels.
func (m Metrics) Series(family string, labels Labels) (found []*dto.Metric) {
	for _, series := range m[family].GetMetric() {
		matches := 0
		for _, label := range series.GetLabel() {
			if value, asked := labels[label.GetName()]; asked && value == label.GetValue() {
				matches++
			}
		}
		if matches == len(labels) {
			found = append(found, series)
		}
	}
	return found
}

// Sum adds up those series. Of a histogram it takes the number of observations.
func (m Metrics) Sum(family string, labels Labels) (sum float64) {
	for _, series := range m.Series(family, labels) {
		sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
	}
	return sum
}

// Observed adds up all that those series of a histogram have observed.
func (m Metrics) Observed(family string, labels Labels) (sum float64) {
	for _, series := range m.Series(family, labels) {
		sum += series.GetHistogram().GetSampleSum()
	}
	return sum
}

// Values returns, sorted, the values that a label has in a family.
func (m Metrics) Values(family, name string) (values []string) {
	for _, series := range m[family].GetMetric() {
		for _, label := range series.GetLabel() {
			if label.GetName() == name {
				values = append(values, label.GetValue())
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
