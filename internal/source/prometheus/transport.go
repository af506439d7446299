package prometheus

import (
	"crypto/tls"
	"net/http"
	"sync"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

// rotatingTransport makes new connections whenever its certificate files change. It heeds the environment's proxy.
// refresh must have succeeded once before RoundTrip is called.
type rotatingTransport struct {
	certificates *credential.Certificates
	// uncompressed asks the server not to compress its answers.
	uncompressed bool

	mu      sync.Mutex
	current *http.Transport
	loaded  *tls.Config
}

func (t *rotatingTransport) client() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: egress.NoRedirects}
}

func (t *rotatingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.mu.Lock()
	current := t.current
	t.mu.Unlock()
	return current.RoundTrip(req)
}

func (t *rotatingTransport) refresh() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	config, err := t.certificates.Config()
	if err != nil || (t.current != nil && config == t.loaded) {
		return err
	}
	if t.current != nil {
		t.current.CloseIdleConnections()
	}
	t.current, t.loaded = egress.Guard{}.Transport(config.Clone()), config
	t.current.DisableCompression = t.uncompressed
	return nil
}

func (t *rotatingTransport) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current != nil {
		t.current.CloseIdleConnections()
	}
}
