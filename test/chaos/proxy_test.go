package chaos

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// mishap is something that the proxy can do to a request.
type mishap string

const (
	conflict   mishap = "409"
	throttled  mishap = "429"
	failure    mishap = "500"
	lostAnswer mishap = "500 after the write"
	delay      mishap = "delay"
	lag        mishap = "late watch event"
	cut        mishap = "cut watch"
	expired    mishap = "expired version"
	panicked   mishap = "panic"
)

// weather decides the mishaps of all proxies, and counts them.
type weather struct {
	mu      sync.Mutex
	dice    *rand.Rand
	chances map[mishap]float64
	counts  map[mishap]int
	// cursed is a namespace in which every write panics.
	cursed string
}

func (w *weather) set(chances map[mishap]float64, cursed string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chances, w.cursed = chances, cursed
}

func (w *weather) strikes(m mishap) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.chances[m] == 0 || w.dice.Float64() >= w.chances[m] {
		return false
	}
	w.counts[m]++
	return true
}

func (w *weather) curses(path string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cursed != "" && strings.Contains(path, "/"+w.cursed+"/")
}

func (w *weather) tally() map[mishap]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.counts)
}

// stall waits for up to a second, if a mishap strikes.
func (w *weather) stall(m mishap) {
	if w.strikes(m) {
		w.mu.Lock()
		length := time.Duration(w.dice.Int64N(int64(time.Second)))
		w.mu.Unlock()
		time.Sleep(length)
	}
}

// proxy stands on loopback between one replica and the sandbox's API server. The replica's own token passes through.
type proxy struct {
	*httptest.Server
	weather *weather
	forward *httputil.ReverseProxy
	// afterWrite runs between a write to an app and its answer.
	afterWrite atomic.Pointer[func(*http.Request)]
	// barred is a namespace in which writes are refused, and attempts counts them.
	barred   atomic.Pointer[string]
	attempts atomic.Int64
	// deaf holds up every event of the watches of ReplicaSets.
	deaf atomic.Bool
	// blind refuses every read of one ReplicaSet.
	blind atomic.Bool
	// beforeWrite runs before a write to an app is passed on.
	beforeWrite atomic.Pointer[func(*http.Request)]
}

func newProxy(server *rest.Config, w *weather) (*proxy, error) {
	target, err := url.Parse(server.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(server))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &proxy{weather: w, forward: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, ErrorLog: quiet,
		// A server that is down sends no answer at all.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}}
	p.Server = httptest.NewUnstartedServer(p)
	p.EnableHTTP2, p.Config.ErrorLog = true, quiet
	p.StartTLS()
	return p, nil
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.weather.stall(delay)
	write := r.Method != http.MethodGet
	switch {
	case write && p.weather.strikes(conflict):
		refuse(w, http.StatusConflict, metav1.StatusReasonConflict)
	case p.weather.strikes(throttled):
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
	case p.weather.strikes(failure), !write && p.blind.Load() && strings.Contains(r.URL.Path, "/replicasets/"):
		refuse(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
	case r.URL.Query().Get("watch") == "true":
		p.watch(w, r)
	case write && strings.Contains(r.URL.Path, "/namespaces/"+appPrefix) && !strings.Contains(r.URL.Path, "/events"):
		p.write(w, r)
	default:
		p.forward.ServeHTTP(w, r)
	}
}

func refuse(w http.ResponseWriter, code int, reason metav1.StatusReason) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: int32(code), Reason: reason, Message: "injected",
	})
}

func (p *proxy) write(w http.ResponseWriter, r *http.Request) {
	if barred := p.barred.Load(); barred != nil && strings.Contains(r.URL.Path, "/"+*barred+"/") {
		p.attempts.Add(1)
		refuse(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
		return
	}
	if p.weather.curses(r.URL.Path) {
		w.Header().Set(panicHeader, "before the write")
		return
	}
	if before := p.beforeWrite.Load(); before != nil {
		(*before)(r)
	}
	answer := httptest.NewRecorder()
	p.forward.ServeHTTP(answer, r)
	if after := p.afterWrite.Load(); after != nil {
		(*after)(r)
	}
	switch {
	case p.weather.strikes(panicked):
		w.Header().Set(panicHeader, "after the write")
	case p.weather.strikes(lostAnswer):
		refuse(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
	default:
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}
}

func (p *proxy) watch(w http.ResponseWriter, r *http.Request) {
	ctx, end := context.WithCancel(r.Context())
	defer end()
	r = r.Clone(ctx)
	if query := r.URL.Query(); query.Get("resourceVersion") != "" && !query.Has("sendInitialEvents") && p.weather.strikes(expired) {
		query.Set("resourceVersion", "1") // The server itself then says that it is too old.
		r.URL.RawQuery = query.Encode()
	}
	go func() {
		for ctx.Err() == nil && !p.weather.strikes(cut) {
			time.Sleep(time.Second)
		}
		end()
	}()
	p.forward.ServeHTTP(laggard{w, p, r}, r)
}

// laggard holds up some of a watch's events, so that the replica's caches disagree with each other.
type laggard struct {
	http.ResponseWriter
	proxy   *proxy
	request *http.Request
}

func (l laggard) Write(data []byte) (int, error) {
	for l.proxy.deaf.Load() && strings.HasSuffix(l.request.URL.Path, "/replicasets") && l.request.Context().Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	l.proxy.weather.stall(lag)
	return l.ResponseWriter.Write(data)
}

func (l laggard) Unwrap() http.ResponseWriter { return l.ResponseWriter }
