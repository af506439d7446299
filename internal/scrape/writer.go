package scrape

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// batchSize is how many series are held before they are sent as text. In protobuf, all of a metric's are one message.
const batchSize = 100

// Writer sends series to one client. All those of one metric must be written in a row, as the formats require.
type Writer struct {
	to     io.Writer
	format expfmt.Format
	// err is the first failure, after which nothing is sent.
	err     error
	encoded bytes.Buffer

	// begun has each metric that has been written to, with the present one last.
	begun []*Metric
	// batch has those series of the present metric that are yet to be sent. continued is true if others have been.
	batch     []*dto.Metric
	continued bool
}

func newWriter(to io.Writer, format expfmt.Format) *Writer { return &Writer{to: to, format: format} }

// Value writes a series of a gauge or a counter.
func (w *Writer) Value(m *Metric, value float64, labels ...string) {
	if m.kind == dto.MetricType_COUNTER {
		w.add(m, &dto.Metric{Counter: &dto.Counter{Value: &value}}, labels)
	} else {
		w.add(m, &dto.Metric{Gauge: &dto.Gauge{Value: &value}}, labels)
	}
}

// Flag writes a series of a gauge as 1 or 0.
func (w *Writer) Flag(m *Metric, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	w.Value(m, value, labels...)
}

// Histogram writes a series of a histogram.
func (w *Writer) Histogram(m *Metric, h Histogram, labels ...string) {
	encoded := &dto.Histogram{SampleCount: &h.Count, SampleSum: &h.Sum}
	for i, bound := range h.Bounds {
		encoded.Bucket = append(encoded.Bucket, &dto.Bucket{UpperBound: &bound, CumulativeCount: new(h.Within[i])})
	}
	w.add(m, &dto.Metric{Histogram: encoded}, labels)
}

func (w *Writer) add(m *Metric, series *dto.Metric, labels []string) {
	if len(labels) != len(m.labels) {
		panic(fmt.Sprintf("%s has the labels %q, and got the values %q", m.name, m.labels, labels))
	}
	if len(w.begun) == 0 || w.begun[len(w.begun)-1] != m {
		if slices.Contains(w.begun, m) {
			panic(fmt.Sprintf("the series of %s are not written in a row", m.name))
		}
		w.flush()
		w.begun, w.continued = append(w.begun, m), false
	}
	series.Label = make([]*dto.LabelPair, len(labels))
	for i := range labels {
		series.Label[i] = &dto.LabelPair{Name: &m.labels[i], Value: &labels[i]}
	}
	slices.SortFunc(series.Label, func(a, b *dto.LabelPair) int { return strings.Compare(*a.Name, *b.Name) })
	if w.batch = append(w.batch, series); len(w.batch) == batchSize && w.format.FormatType() == expfmt.TypeTextPlain {
		w.flush()
	}
}

// flush sends the batch.
func (w *Writer) flush() {
	if len(w.batch) == 0 {
		return
	}
	m := w.begun[len(w.begun)-1]
	w.send(&dto.MetricFamily{Name: &m.name, Help: &m.help, Type: &m.kind, Metric: w.batch}, w.continued)
	w.batch, w.continued = w.batch[:0], true
}

// send encodes some series. If they continue a metric, the text's lines HELP and TYPE are left out.
func (w *Writer) send(family *dto.MetricFamily, continued bool) {
	if w.err != nil {
		return
	}
	w.encoded.Reset()
	if w.err = expfmt.NewEncoder(&w.encoded, w.format).Encode(family); w.err != nil {
		return
	}
	data := w.encoded.Bytes()
	for continued && bytes.HasPrefix(data, []byte("#")) {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	_, w.err = w.to.Write(data)
}
