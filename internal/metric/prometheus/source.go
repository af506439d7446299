package prometheus

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"evenkeel.dev/evenkeel/internal/metric/egress"
)

// Source is a server that an administrator configured. It loads from JSON or YAML.
// It names files, so it must never be filled from anything that a tenant wrote.
type Source struct {
	URL             string     `json:"url"`
	BearerTokenFile string     `json:"bearerTokenFile,omitempty"`
	BasicAuth       *BasicAuth `json:"basicAuth,omitempty"`
	// CAFile replaces the system's certificate authorities.
	CAFile   string   `json:"caFile,omitempty"`
	CertFile string   `json:"certFile,omitempty"`
	KeyFile  string   `json:"keyFile,omitempty"`
	Headers  []Header `json:"headers,omitempty"`
}

// BasicAuth is a user name and the file that holds its password.
type BasicAuth struct {
	Username     string `json:"username"`
	PasswordFile string `json:"passwordFile"`
}

// Header is sent with each query. It has either a Value or a ValueFile.
type Header struct {
	Name      string `json:"name"`
	Value     string `json:"value,omitempty"`
	ValueFile string `json:"valueFile,omitempty"`
}

// Validate names the first field that is wrong. It reads no files.
func (s Source) Validate() error {
	address, err := egress.ParseURL(s.URL)
	switch {
	case err != nil:
		return fmt.Errorf("url: %w", err)
	case s.BearerTokenFile != "" && s.BasicAuth != nil:
		return errors.New("bearerTokenFile and basicAuth exclude each other")
	case s.BasicAuth != nil && (s.BasicAuth.Username == "" || s.BasicAuth.PasswordFile == ""):
		return errors.New("basicAuth needs both username and passwordFile")
	case (s.CertFile == "") != (s.KeyFile == ""):
		return errors.New("certFile and keyFile must be set together")
	case address.Scheme != "https" && (s.CAFile != "" || s.CertFile != ""):
		return errors.New("caFile, certFile and keyFile need a url that starts with https://")
	}
	for i, h := range s.Headers {
		switch {
		case !httpguts.ValidHeaderFieldName(h.Name):
			return fmt.Errorf("headers[%d].name: %q is not a header name", i, h.Name)
		case (h.Value == "") == (h.ValueFile == ""):
			return fmt.Errorf("headers[%d]: set exactly one of value and valueFile", i)
		case !httpguts.ValidHeaderFieldValue(h.Value):
			return fmt.Errorf("headers[%d].value: must be one line of text", i)
		case strings.EqualFold(h.Name, "Authorization") && (s.BearerTokenFile != "" || s.BasicAuth != nil):
			return fmt.Errorf("headers[%d]: Authorization is already set by bearerTokenFile or basicAuth", i)
		}
	}
	return nil
}

// Client returns a client that follows no redirect and picks up rotated files at its next query.
// A missing file fails queries rather than this call, so a Secret that is mounted late heals by itself.
// A zero timeout means DefaultTimeout.
func (s Source) Client(timeout time.Duration) (*Client, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	transport := &rotatingTransport{caFile: s.CAFile, certFile: s.CertFile, keyFile: s.KeyFile}
	return New(s.URL, Options{
		HTTP:    &http.Client{Transport: transport, CheckRedirect: egress.NoRedirects},
		Timeout: timeout,
		Authorize: func(req *http.Request) error {
			return errors.Join(s.authorize(req), transport.refresh())
		},
	})
}

// authorize reads the files for each request. That costs far less than the request, and leaves no copy to go stale.
func (s Source) authorize(req *http.Request) error {
	for i, h := range s.Headers {
		value := h.Value
		if h.ValueFile != "" {
			var err error
			if value, err = readLine(h.ValueFile); err != nil {
				return fmt.Errorf("headers[%d].valueFile: %w", i, err)
			}
		}
		egress.AddHeader(req, h.Name, value)
	}
	if s.BearerTokenFile != "" {
		token, err := readLine(s.BearerTokenFile)
		if err != nil {
			return fmt.Errorf("bearerTokenFile: %w", err)
		}
		req.Header.Set("Authorization", "Bearer "+token)
	}
	if s.BasicAuth != nil {
		password, err := readLine(s.BasicAuth.PasswordFile)
		if err != nil {
			return fmt.Errorf("basicAuth.passwordFile: %w", err)
		}
		req.SetBasicAuth(s.BasicAuth.Username, password)
	}
	return nil
}

func readLine(path string) (string, error) {
	data, err := os.ReadFile(path) //nolint:gosec // An administrator chose the path.
	if err != nil {
		return "", err
	}
	line := strings.TrimSpace(string(data))
	if line == "" || !httpguts.ValidHeaderFieldValue(line) {
		return "", fmt.Errorf("%s must hold one line of text", path)
	}
	return line, nil
}
