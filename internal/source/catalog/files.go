package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	prom "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/source/credential"
	"evenkeel.dev/evenkeel/internal/source/prometheus"
)

// checkEvery is how often the files are read. The kubelet replaces them by way of links, which a watch would have to follow.
const checkEvery = time.Second

var editRefused = promauto.With(metrics.Registry).NewGauge(prom.GaugeOpts{
	Name: "evenkeel_source_edit_refused", Help: "1 while the sources' files have a fault, so that the last good sources are in use.",
})

// Flags are the controller's flags that define sources. Any may be empty.
type Flags struct {
	// Sources and PrometheusSources are paths.
	Sources, PrometheusSources string
	PrometheusURL              string
}

// files is the content of the files at one moment, or why they could not be read.
type files struct {
	sources, prometheus []byte
	err                 error
}

func (f Flags) read() files {
	sources, sourcesErr := credential.File("--sources", f.Sources)
	servers, serversErr := credential.File("--prometheus-sources", f.PrometheusSources)
	return files{sources: sources, prometheus: servers, err: errors.Join(sourcesErr, serversErr)}
}

func (a files) equal(b files) bool {
	return bytes.Equal(a.sources, b.sources) && bytes.Equal(a.prometheus, b.prometheus) && fmt.Sprint(a.err) == fmt.Sprint(b.err)
}

// Load returns the sources that the flags define now.
func (f Flags) Load() (Catalog, error) { return f.parse(f.read()) }

func (f Flags) parse(content files) (Catalog, error) {
	if content.err != nil {
		return nil, content.err
	}
	all := Catalog{}
	if address := strings.TrimSpace(f.PrometheusURL); address != "" {
		entry := prometheusEntry(prometheus.Config{URL: address})
		if err := entry.Config.Validate(); err != nil {
			return nil, fmt.Errorf("--prometheus-url: %w", err)
		}
		all[annotation.DefaultSource] = entry
	}
	if err := all.merge(ParsePrometheus(content.prometheus)); err != nil {
		return nil, fmt.Errorf("--prometheus-sources: %w", err)
	}
	if f.Sources != "" {
		if err := all.merge(Parse(content.sources)); err != nil {
			return nil, fmt.Errorf("--sources: %w", err)
		}
	}
	return all, nil
}

// merge takes what a parser returns.
func (c Catalog) merge(more Catalog, err error) error {
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(more)) {
		if err := c.add(name, more[name]); err != nil {
			return err
		}
	}
	return nil
}

// Follow calls use with the sources after each good edit of the files, until ctx ends. It also calls it
// once at first, since the files may have changed after Load. A bad edit is logged once, and changes nothing.
func (f Flags) Follow(ctx context.Context, use func(Catalog)) {
	var judged *files
	seen := f.read()
	for tick := time.Tick(checkEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		// Half of a file can be valid, and lack the namespaces of its last source. So it must read the same twice.
		before := seen
		if seen = f.read(); !seen.equal(before) || (judged != nil && seen.equal(*judged)) {
			continue
		}
		judged = new(seen)
		sources, err := f.parse(seen)
		if err == nil && len(sources) == 0 {
			err = errors.New("no source is left; restart Evenkeel to run without any")
		}
		if err != nil {
			editRefused.Set(1)
			log.FromContext(ctx).Error(err, "The last good sources stay in use")
			continue
		}
		editRefused.Set(0)
		log.FromContext(ctx).Info("Read the sources", "names", slices.Sorted(maps.Keys(sources)))
		use(sources)
	}
}
