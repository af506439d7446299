package prometheus_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/prometheus"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	sourcetest.Contract{
		Start: func(options sourcetest.Options) (sourcetest.Server, error) { return start(t, options) },
		Open: func(client sourcetest.Client) source.Source {
			config := prometheus.Config{
				URL: "http://" + client.Address, TLS: client.TLS,
				BasicAuth: &prometheus.BasicAuth{Username: sourcetest.Username, PasswordFile: client.PasswordFile},
			}
			if client.TLS != nil {
				config.URL = "https://" + client.Address
			}
			return config.Open()
		},
		Ask: func(name string) source.Question {
			return source.Question{Text: fmt.Sprintf("sum(jobs{queue=%q})", name)}
		},
		NoInFlight: true,
		Missing:    source.Question{Text: "no_such_function(jobs)"},
		Refusal:    "HTTP 401",
	}.Run(t)
}

// realServer is a Prometheus that scrapes a gauge for each queue.
type realServer struct {
	sourcetest.Process
	options sourcetest.Options
	address string
	gauges  sync.Map
}

func start(t *testing.T, options sourcetest.Options) (*realServer, error) {
	address, err := sourcetest.FreeAddress()
	if err != nil {
		return nil, err
	}
	s := &realServer{options: options, address: address}
	target := httptest.NewServer(s)
	t.Cleanup(target.Close)
	s.Process = sourcetest.Process{
		Command: []string{"prometheus", "--config.file=config.yml", "--web.config.file=web.yml", "--storage.tsdb.path=data", "--web.listen-address=" + address},
		Dir:     options.Dir,
		Ready: func(ctx context.Context) error {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		},
	}
	scrape := fmt.Appendf(nil, "scrape_configs: [{job_name: test, scrape_interval: 200ms, static_configs: [{targets: [%q]}]}]", target.Listener.Addr())
	if err := os.WriteFile(filepath.Join(options.Dir, "config.yml"), scrape, 0o600); err != nil {
		return nil, err
	}
	if err := s.SetPassword(options.Password); err != nil {
		return nil, err
	}
	return s, s.Start()
}

func (s *realServer) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	for name, value := range s.gauges.Range {
		_, _ = fmt.Fprintf(w, "jobs{queue=%q} %d\n", name, value)
	}
}

func (s *realServer) Address() string { return s.address }

func (s *realServer) Fill(name string, waiting, _ int) error {
	s.gauges.Store(name, waiting)
	return nil
}

// SetPassword writes the file that Prometheus reads for each request.
func (s *realServer) SetPassword(password string) error {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		return err
	}
	web := fmt.Appendf(nil, "basic_auth_users: {%s: %q}\n", sourcetest.Username, hash)
	if c := s.options.Certificates; c != nil {
		web = fmt.Appendf(web, "tls_server_config: {cert_file: %q, key_file: %q}\n", c.CertFile, c.KeyFile)
	}
	return os.WriteFile(filepath.Join(s.options.Dir, "web.yml"), web, 0o600)
}
