package measure

import (
	"io"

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
