package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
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
	Name: "evenkeel_source_edit_refused", Help: "1 while the sources' files have a fault, so that a source is left out or keeps its last good settings.",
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

// Load returns the sources that the flags define now. A bad entry of --sources is no error, since
// that would stop the controller for everyone: it is left out, and Follow reports it.
func (f Flags) Load() (Catalog, error) {
	all, _, err := f.parse(f.read())
	return all, err
}

// OfValues returns the sources that the chart's values define, and refuses any fault. The texts are YAML, and may be empty.
func OfValues(prometheusURL string, prometheusSources, sources []byte) (Catalog, error) {
	all := Catalog{}
	if err := all.addDefault(prometheusURL); err != nil {
		return nil, fmt.Errorf("prometheus.url: %w", err)
	}
	if err := all.merge(ParsePrometheus(prometheusSources)); err != nil {
		return nil, fmt.Errorf("prometheus.sources: %w", err)
	}
	if len(sources) > 0 {
		found, err := all.addEach(sources)
		if err := errors.Join(err, found.join()); err != nil {
			return nil, fmt.Errorf("sources: %w", err)
		}
	}
	return all, nil
}

func (f Flags) parse(content files) (Catalog, faults, error) {
	if content.err != nil {
		return nil, nil, content.err
	}
	all := Catalog{}
	if err := all.addDefault(f.PrometheusURL); err != nil {
		return nil, nil, fmt.Errorf("--prometheus-url: %w", err)
	}
	if err := all.merge(ParsePrometheus(content.prometheus)); err != nil {
		return nil, nil, fmt.Errorf("--prometheus-sources: %w", err)
	}
	if f.Sources == "" {
		return all, nil, nil
	}
	found, err := all.addEach(content.sources)
	if err != nil {
		return nil, nil, fmt.Errorf("--sources: %w", err)
	}
	return all, found, nil
}

// addDefault adds the Prometheus of the queries that name no source, unless address is blank.
func (c Catalog) addDefault(address string) error {
	if address = strings.TrimSpace(address); address == "" {
		return nil
	}
	entry := prometheusEntry(prometheus.Config{URL: address})
	if err := entry.Config.Validate(); err != nil {
		return err
	}
	return c.add(annotation.DefaultSource, entry)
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

// Follow calls use with the sources after each edit of the files, until ctx ends. It also calls it once at first,
// since the files may have changed after Load. A bad edit is logged once. If the fault is in an entry of --sources,
// that entry keeps its last good settings or is left out, and the others take effect. Any other fault changes nothing.
func (f Flags) Follow(ctx context.Context, use func(Catalog)) {
	var judged *files
	var inUse Catalog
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
		sources, found, err := f.parse(seen)
		if err == nil && len(sources)+len(found) == 0 {
			err = errors.New("no source is left; restart Evenkeel to run without any")
		}
		if err != nil {
			editRefused.Set(1)
			log.FromContext(ctx).Error(err, "The last good sources stay in use")
			continue
		}
		sources.keepLastGood(inUse, found)
		report(ctx, sources, found)
		if !reflect.DeepEqual(sources, inUse) {
			inUse = sources
			use(sources)
		}
	}
}

func report(ctx context.Context, sources Catalog, found faults) {
	editRefused.Set(float64(min(len(found), 1)))
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if sources.works(name) {
			log.FromContext(ctx).Error(found[name], "An entry of --sources is refused, and its name keeps the last good settings", "source", name)
		} else {
			log.FromContext(ctx).Error(found[name], "An entry of --sources is left out", "source", name)
		}
	}
	log.FromContext(ctx).Info("Read the sources", "names", slices.Sorted(maps.Keys(sources)))
}
