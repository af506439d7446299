package measure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// Contender is a controller to measure: Evenkeel or a peer.
type Contender struct {
	Name string
	// User is its name in the audit log.
	User string

	cluster *harness.Cluster
	start   func(context.Context) (*Running, error)
}

// Running is one process of a contender.
type Running struct {
	PID     int
	Started time.Time
	// Stop ends it, and may be called twice.
	Stop func()
	// Log returns all that it has printed.
	Log func() string
	// ProfilingAddr is empty for a peer.
	ProfilingAddr string

	metricsAddr string
}

// Evenkeel installs the chart with some values.
func Evenkeel(ctx context.Context, cluster *harness.Cluster, values string) (*Contender, error) {
	if _, err := harness.BuildEvenkeel(); err != nil {
		return nil, err
	}
	operator, err := cluster.Install(ctx, harness.Install{Values: values})
	if err != nil {
		return nil, err
	}
	return &Contender{Name: "Evenkeel", cluster: cluster, User: operator.User, start: func(ctx context.Context) (*Running, error) {
		started := time.Now()
		replica, err := operator.Start(ctx)
		if err != nil {
			return nil, err
		}
		return &Running{
			PID: replica.Process.Pid, Started: started, Stop: func() { _ = replica.Stop() }, Log: replica.Log,
			ProfilingAddr: replica.ProfilingAddr, metricsAddr: replica.MetricsAddr,
		}, nil
	}}, nil
}

// Start runs a process of the contender.
func (c *Contender) Start(ctx context.Context) (*Running, error) { return c.start(ctx) }

// Writes lists the contender's write requests since a mark, but for those to Leases.
func (c *Contender) Writes(since harness.Mark) ([]harness.Write, error) {
	writes, err := c.cluster.Writes(since, c.User)
	return slices.DeleteFunc(writes, func(w harness.Write) bool { return w.Resource == "leases" }), err
}

// Await returns the contender's successful writes that match, once there are enough.
func (c *Contender) Await(ctx context.Context, since harness.Mark, count int, match func(harness.Write) bool) (found []harness.Write, err error) {
	err = Until(ctx, fmt.Sprintf("%d writes of %s", count, c.Name), func() (bool, error) {
		writes, err := c.Writes(since)
		found = slices.DeleteFunc(writes, func(w harness.Write) bool { return w.Code >= http.StatusMultipleChoices || !match(w) })
		return len(found) >= count, err
	})
	return found, err
}

const (
	// A process is quiet once it has used less than quietCPU in quietFor.
	quietFor = 4 * time.Second
	quietCPU = 60 * time.Millisecond
	// scrapeEvery is Prometheus Operator's default interval.
	scrapeEvery = 30 * time.Second
)

// Quiet waits until the process has nothing left to do, and returns when that began.
func (r *Running) Quiet(ctx context.Context) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	since, used := time.Now(), time.Duration(0)
	for time.Since(since) < quietFor {
		usage, err := UsageOf(r.PID)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return since, fmt.Errorf("wait for the process to go quiet: %w\n%s", err, r.LastWords())
		}
		if usage.CPU-used >= quietCPU {
			since, used = time.Now(), usage.CPU
		}
		time.Sleep(50 * time.Millisecond)
	}
	return since, nil
}

// LastWords returns the end of the log.
func (r *Running) LastWords() string {
	log := r.Log()
	return log[max(0, len(log)-2000):]
}

// Rest watches the process for a while, and scrapes its metrics meanwhile as Prometheus would.
func (r *Running) Rest(period time.Duration) (Usage, error) {
	scraped := make(chan error, 1)
	go func() {
		err := r.scrape()
		for left := period - scrapeEvery; left > 0 && err == nil; left -= scrapeEvery {
			time.Sleep(scrapeEvery)
			err = r.scrape()
		}
		scraped <- err
	}()
	usage, err := Watch(r.PID, period)
	return usage, errors.Join(err, <-scraped)
}

// Metrics scrapes the process.
func (r *Running) Metrics() (Metrics, error) {
	var page bytes.Buffer
	if err := download("http://"+r.metricsAddr+"/metrics", &page); err != nil {
		return nil, err
	}
	return ParseMetrics(&page)
}

// Reads returns how many gets, lists and watches the process has sent to the API server.
func (r *Running) Reads() (float64, error) {
	metrics, err := r.Metrics()
	reads := metrics.Sum("rest_client_requests_total", Labels{"method": http.MethodGet})
	if err == nil && reads == 0 {
		err = errors.New("the process does not count its requests")
	}
	return reads, err
}

func (r *Running) scrape() error { return download("http://"+r.metricsAddr+"/metrics", io.Discard) }

func download(url string, to io.Writer) error {
	response, err := (&http.Client{Timeout: Patience}).Get(url)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("get %s: %s", url, response.Status)
	}
	_, err = io.Copy(to, response.Body)
	return err
}
