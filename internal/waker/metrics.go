package waker

import "github.com/prometheus/client_golang/prometheus"

var (
	connectionsMetric = prometheus.NewDesc("evenkeel_waker_connections",
		"Connections that are held, or joined to a pod.", []string{"namespace", "workload", "state"}, nil)
	outcomesMetric = prometheus.NewDesc("evenkeel_waker_outcomes_total",
		"Connections by how their wait ended, or why they were refused.", []string{"namespace", "workload", "outcome"}, nil)
	portsMetric = prometheus.NewDesc("evenkeel_waker_ports",
		"Ports of Services that the waker listens for, or cannot.", []string{"state"}, nil)
)

func newWaitHistogram() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "evenkeel_waker_wait_seconds", Help: "How long connections were held before they were joined to a pod.",
		Buckets: []float64{0.01, 0.1, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160},
	})
}

// collector reads the waker's state at each scrape, so a workload's series end with its detours.
type collector struct{ waker *waker }

func (collector) Describe(out chan<- *prometheus.Desc) {
	out <- connectionsMetric
	out <- outcomesMetric
	out <- portsMetric
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), labels...)
	}
	for of, reading := range c.waker.ledger.statements() {
		gauge(connectionsMetric, reading.held, of.namespace, of.name, "held")
		gauge(connectionsMetric, reading.joined, of.namespace, of.name, "joined")
		for _, how := range outcomes {
			out <- prometheus.MustNewConstMetric(outcomesMetric, prometheus.CounterValue, float64(reading.outcomes[how]), of.namespace, of.name, string(how))
		}
	}
	var listening, unserved int
	for _, state := range c.waker.board.states() {
		listening += len(state.listening)
		unserved += state.unserved
	}
	gauge(portsMetric, listening, "listening")
	gauge(portsMetric, unserved, "unserved")
}
