package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sys/unix"
)

// version is how one release of the application behaves.
type version struct {
	name          string
	cpuPerRequest time.Duration
	delay         time.Duration
	errorRate     float64
}

func versionFrom(env func(string) string) (version, error) {
	v := version{name: cmp.Or(env("VERSION"), "1")}
	for name, field := range map[string]*time.Duration{"CPU_PER_REQUEST": &v.cpuPerRequest, "DELAY": &v.delay} {
		d, err := time.ParseDuration(cmp.Or(env(name), "0s"))
		if err != nil || d < 0 {
			return version{}, fmt.Errorf("%s is %q: write a duration such as 20ms", name, env(name))
		}
		*field = d
	}
	rate, err := strconv.ParseFloat(cmp.Or(env("ERROR_RATE"), "0"), 64)
	if isShare := rate >= 0 && rate <= 1; err != nil || !isShare {
		return version{}, fmt.Errorf("ERROR_RATE is %q: write a number from 0 to 1", env("ERROR_RATE"))
	}
	v.errorRate = rate
	return v, nil
}

// serve answers until ctx ends, and then finishes the requests that are under way. tlsDir is empty, or has tls.crt and tls.key.
func serve(ctx context.Context, v version, tlsDir string) error {
	server := &http.Server{Addr: ":8080", Handler: v.handler(), ReadHeaderTimeout: time.Minute}
	failed := make(chan error, 2)
	if tlsDir != "" {
		listener, err := net.Listen("tcp", ":8443")
		if err != nil {
			return err
		}
		go func() {
			failed <- server.ServeTLS(listener, filepath.Join(tlsDir, "tls.crt"), filepath.Join(tlsDir, "tls.key"))
		}()
	}
	go func() { failed <- server.ListenAndServe() }()
	log.Printf("version %s is listening on %s", v.name, server.Addr)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.Background())
	}
}

func (v version) handler() http.Handler {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "http_requests_total", Help: "Requests answered."}, []string{"code"})
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "http_request_duration_seconds", Help: "Time to answer."}, nil)
	registry := prometheus.NewRegistry()
	registry.MustRegister(requests, durations)
	timed := promhttp.InstrumentHandlerDuration(durations, http.HandlerFunc(v.answer))

	mux := http.NewServeMux()
	mux.Handle("GET /{$}", promhttp.InstrumentHandlerCounter(requests, timed))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	mux.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	return mux
}

func (v version) answer(w http.ResponseWriter, _ *http.Request) {
	useCPU(v.cpuPerRequest)
	time.Sleep(v.delay)
	if rand.Float64() < v.errorRate {
		w.WriteHeader(http.StatusInternalServerError)
	}
	_, _ = fmt.Fprintln(w, "version", v.name) // It fails only if the client has gone.
}

// useCPU spins by the thread's own clock, so that a request costs the same on a fast, a slow or a busy node.
func useCPU(amount time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for until := threadTime() + amount; threadTime() < until; {
		continue
	}
}

func threadTime() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now); err != nil {
		panic(err)
	}
	return time.Duration(now.Nano())
}
