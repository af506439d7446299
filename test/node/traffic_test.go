package node_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Service picks a pod for each connection, so every request gets a new one.
var visitor = &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// get returns the body of a 200 answer.
func get(url string) (string, error) { return getWith(visitor, url) }

func getWith(visitor *http.Client, url string) (string, error) {
	response, err := visitor.Get(url)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return strings.TrimSpace(string(body)), err
}

// tally is what became of a number of requests.
type tally struct {
	answers  map[string]int
	failures []failure
}

type failure struct {
	sent time.Time
	err  error
}

func (f failure) String() string { return f.sent.Format("15:04:05.000 ") + f.err.Error() }

func (c *tally) add(sent time.Time, answer string, err error) {
	if err != nil {
		c.failures = append(c.failures, failure{sent, err})
	} else {
		c.answers[answer]++
	}
}

// count sends n requests, one after another.
func count(n int, request func() (string, error)) tally {
	counted := tally{answers: map[string]int{}}
	for range n {
		sent := time.Now()
		answer, err := request()
		counted.add(sent, answer, err)
	}
	return counted
}

// keepAsking starts a request at each interval, however long the earlier ones take, until stop is called or the test ends.
func keepAsking(t *testing.T, interval time.Duration, request func() (string, error)) (stop func() tally) {
	var (
		mu       sync.Mutex
		underWay sync.WaitGroup
	)
	counted, stopped := tally{answers: map[string]int{}}, make(chan struct{})
	underWay.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-stopped:
				return
			case sent := <-ticks:
				underWay.Go(func() {
					answer, err := request()
					mu.Lock()
					defer mu.Unlock()
					counted.add(sent, answer, err)
				})
			}
		}
	})
	stop = sync.OnceValue(func() tally {
		close(stopped)
		underWay.Wait()
		return counted
	})
	t.Cleanup(func() { stop() })
	return stop
}
