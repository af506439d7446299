// Package prom serves the simulated load through Prometheus's query API and its own PromQL engine.
package prom

import (
	"context"
	"flag"
	"net/http"
	"regexp"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"evenkeel.dev/evenkeel/sandbox/internal/load"
)

// Options configure the part.
type Options struct{ listen string }

// Bind declares the part's flags.
func (o *Options) Bind(flags *flag.FlagSet) {
	flags.StringVar(&o.listen, "listen", "", "address to serve on")
}

// Run records the load and answers queries.
func (o *Options) Run(ctx context.Context, config *rest.Config) error {
	// The delay gathers a burst of changes into one pass.
	changed := workqueue.NewTypedDelayingQueue[string]()
	revisit := func(namespace string) { changed.AddAfter(namespace, 200*time.Millisecond) }
	watcher, err := load.Watch(ctx, config, revisit)
	if err != nil {
		return err
	}
	s := &store{}
	go func() {
		for ctx.Err() == nil {
			namespace, _ := changed.Get()
			now := time.Now()
			picture := watcher.Picture(namespace, now)
			s.set(namespace, now, readings(namespace, picture))
			if picture.Settling {
				revisit(namespace)
			}
			changed.Done(namespace)
		}
	}()
	go func() {
		for now := range time.Tick(time.Minute) {
			s.expire(now)
		}
	}()
	server := &http.Server{Addr: o.listen, Handler: newAPI(s), ReadHeaderTimeout: 30 * time.Second}
	return server.ListenAndServe()
}

var notInNames = regexp.MustCompile(`[^a-zA-Z0-9_]`)

// readings names the series of one namespace.
func readings(namespace string, p load.Picture) []reading {
	var all []reading
	add := func(name string, counter bool, value float64, pod *corev1.Pod, pairs ...string) {
		set := map[string]string{}
		if pod != nil {
			for key, v := range pod.Labels {
				set[notInNames.ReplaceAllString(key, "_")] = v
			}
			set["pod"] = pod.Name
		}
		set["__name__"], set["namespace"] = name, namespace
		for i := 0; i < len(pairs); i += 2 {
			set[pairs[i]] = pairs[i+1]
		}
		all = append(all, reading{labels: labels.FromMap(set).WithoutEmpty(), value: value, counter: counter})
	}
	const counter, gauge = true, false
	for service, offered := range p.Offered {
		add("offered_requests_total", counter, offered.RequestsPerSecond, nil, "service", service)
		add("offered_requests_per_second", gauge, offered.RequestsPerSecond, nil, "service", service)
		for name, value := range offered.Gauges {
			add(notInNames.ReplaceAllString(name, "_"), gauge, value, nil, "service", service)
		}
	}
	for _, f := range p.Flows {
		if f.Pod == nil {
			add("http_requests_total", counter, f.Failed, nil, "service", f.Service, "code", "503")
			continue
		}
		add("http_requests_total", counter, f.Rate-f.Failed, f.Pod, "service", f.Service, "code", "200")
		if f.Failed > 0 { // A real application has no series for errors until it has made one.
			add("http_requests_total", counter, f.Failed, f.Pod, "service", f.Service, "code", "500")
		}
	}
	for _, u := range p.Usage {
		add("container_cpu_usage_seconds_total", counter, u.CPU, u.Pod, "container", u.Container)
		add("container_memory_working_set_bytes", gauge, u.Memory, u.Pod, "container", u.Container)
	}
	return all
}
