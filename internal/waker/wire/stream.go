package wire

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// StatusPortName names the port of the wakers' own Service on which each serves its stream, probes and metrics.
	// The leader finds the wakers in that Service's EndpointSlices.
	StatusPortName = "status"
	// DefaultStatusPort is that port's number in the chart.
	DefaultStatusPort = 8080
	// StreamPath is where a waker serves its Reports, as one line of JSON each.
	StreamPath = "/v1/detours"
	// Heartbeat is the longest that a waker lets pass between two Reports.
	Heartbeat = time.Second

	// silenceLimit is how long a waker may say nothing before it is taken to be gone.
	silenceLimit = 10 * Heartbeat
	// reportLimit leaves room for a detour on every port.
	reportLimit = 8 << 20
)

// Report is one line of a waker's stream. The first has every detour, and each later one those that have changed.
// A change of ports, and the first connection to be held, are reported at once. The rest comes with the next heartbeat.
type Report struct {
	Detours []Status `json:"detours,omitempty"`
	// Gone has the detours that the waker no longer knows.
	Gone []types.UID `json:"gone,omitempty"`
	// Draining is set once the waker has been told to stop. What it holds still needs a pod, but nothing new should be led to it.
	Draining bool `json:"draining,omitempty"`
}

// Status is all that one waker has to say of one detour. It replaces the Status before it.
type Status struct {
	// UID is that of the detour's EndpointSlice.
	UID types.UID `json:"uid"`
	// Ports are those that the waker listens on for the detour, in ascending order. One that is contested, or that it cannot bind, is left out.
	Ports []int32 `json:"ports,omitempty"`
	// Held counts the connections that wait for a pod, and Joined those that have one.
	Held   int `json:"held,omitempty"`
	Joined int `json:"joined,omitempty"`
	// IdleMillis is how long ago the waker last accepted a connection or passed on a byte. It is nil if it never has.
	// It is an age so that no two clocks need agree.
	IdleMillis *int64 `json:"idleMillis,omitempty"`
}

// LastUsed returns when the detour was last used, by the clock that read the time at which s was received. It is zero for never.
func (s Status) LastUsed(received time.Time) time.Time {
	if s.IdleMillis == nil {
		return time.Time{}
	}
	return received.Add(-time.Duration(*s.IdleMillis) * time.Millisecond)
}

var errSilent = fmt.Errorf("the waker has said nothing for %s", silenceLimit)

// streams uses no proxy from the environment, since wakers are pods, and follows no redirect.
var streams = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Follow passes each Report of the waker at address, a host and port, to receive. It returns why the stream ended:
// the context did, or the waker stopped or fell silent. What was received is then out of date, and a new call starts afresh.
func Follow(ctx context.Context, address string, receive func(Report)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(silenceLimit, func() { cancel(errSilent) })
	defer watchdog.Stop()

	err := readReports(ctx, address, func(report Report) {
		watchdog.Reset(silenceLimit)
		receive(report)
	})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("follow the waker at %s: %w", address, err)
}

func readReports(ctx context.Context, address string, receive func(Report)) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+StreamPath, nil)
	if err != nil {
		return err
	}
	response, err := streams.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New("it answered " + response.Status)
	}
	return scanReports(response.Body, receive)
}

// scanReports passes on each line of a stream, and returns why that ended.
func scanReports(stream io.Reader, receive func(Report)) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, reportLimit)
	for lines.Scan() {
		var report Report
		if err := json.Unmarshal(lines.Bytes(), &report); err != nil {
			return fmt.Errorf("read a report: %w", err)
		}
		receive(report)
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return io.EOF
}
