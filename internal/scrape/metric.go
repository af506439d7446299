package scrape

import dto "github.com/prometheus/client_model/go"

// Metric describes a family of series. Each series has a value for each of its labels.
type Metric struct {
	name, help string
	kind       dto.MetricType
	labels     []string
}

// NewGauge describes a gauge, for Writer.Value.
func NewGauge(name, help string, labels []string) *Metric {
	return &Metric{name, help, dto.MetricType_GAUGE, labels}
}

// NewCounter describes a counter, for Writer.Value.
func NewCounter(name, help string, labels []string) *Metric {
	return &Metric{name, help, dto.MetricType_COUNTER, labels}
}

// NewHistogram describes a histogram, for Writer.Histogram.
func NewHistogram(name, help string, labels []string) *Metric {
	return &Metric{name, help, dto.MetricType_HISTOGRAM, labels}
}

// Histogram is what one series of a histogram has observed.
type Histogram struct {
	Count uint64
	Sum   float64
	// Within counts the observations that were no greater than each of Bounds.
	Bounds []float64
	Within []uint64
}
