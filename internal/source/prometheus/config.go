package prometheus

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/source/awsauth"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

// Config is a server that speaks Prometheus's query API.
type Config struct {
	URL             string          `json:"url"`
	BearerTokenFile string          `json:"bearerTokenFile,omitempty"`
	BasicAuth       *BasicAuth      `json:"basicAuth,omitempty"`
	OAuth2          *OAuth2         `json:"oauth2,omitempty"`
	SigV4           *awsauth.Config `json:"sigv4,omitempty"`
	Headers         []Header        `json:"headers,omitempty"`
	TLS             *credential.TLS `json:"tls,omitempty"`
	// CAFile, CertFile and KeyFile are another spelling of those under TLS.
	CAFile   string `json:"caFile,omitempty"`
	CertFile string `json:"certFile,omitempty"`
	KeyFile  string `json:"keyFile,omitempty"`
}

// BasicAuth is a user name and the file that holds its password.
type BasicAuth struct {
	Username     string `json:"username"`
	PasswordFile string `json:"passwordFile"`
}

// OAuth2 is a client of the client-credentials grant.
type OAuth2 struct {
	TokenURL         string   `json:"tokenUrl"`
	ClientID         string   `json:"clientId"`
	ClientSecretFile string   `json:"clientSecretFile"`
	Scopes           []string `json:"scopes,omitempty"`
	// TLS is for the token's server, which is seldom under the same authority as Prometheus.
	TLS *credential.TLS `json:"tls,omitempty"`
}

// Header is sent with each query. It has either a Value or a ValueFile.
type Header struct {
	Name      string `json:"name"`
	Value     string `json:"value,omitempty"`
	ValueFile string `json:"valueFile,omitempty"`
}

// Validate names the first field that is wrong. It reads no files.
func (c Config) Validate() error {
	address, err := egress.ParseURL(c.URL)
	switch {
	case err != nil:
		return fmt.Errorf("url: %w", err)
	case c.TLS != nil && c.CAFile+c.CertFile+c.KeyFile != "":
		return errors.New("caFile, certFile and keyFile cannot stand beside tls; move them under it")
	case address.Scheme != "https" && c.tls() != nil:
		return errors.New("tls, caFile, certFile and keyFile need a url that starts with https://")
	case address.Scheme != "https" && c.SigV4 != nil:
		return errors.New("sigv4 needs a url that starts with https://, as each request carries the session's token")
	}
	if err := c.tls().Validate(); err != nil {
		return err
	}
	if err := c.validateLogin(); err != nil {
		return err
	}
	return c.validateHeaders()
}

// tls returns the setting in whichever spelling it has, or nil.
func (c Config) tls() *credential.TLS {
	if flat := (credential.TLS{CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile}); flat != (credential.TLS{}) {
		return &flat
	}
	return c.TLS
}

// logins names the settings that fill in the Authorization header.
func (c Config) logins() (set []string) {
	for _, login := range []struct {
		name string
		set  bool
	}{{"bearerTokenFile", c.BearerTokenFile != ""}, {"basicAuth", c.BasicAuth != nil}, {"oauth2", c.OAuth2 != nil}, {"sigv4", c.SigV4 != nil}} {
		if login.set {
			set = append(set, login.name)
		}
	}
	return set
}

func (c Config) validateLogin() error {
	switch logins := c.logins(); {
	case len(logins) > 1:
		return fmt.Errorf("%s exclude each other", strings.Join(logins, " and "))
	case c.BasicAuth != nil && (c.BasicAuth.Username == "" || c.BasicAuth.PasswordFile == ""):
		return errors.New("basicAuth needs both username and passwordFile")
	case c.OAuth2 != nil:
		return within("oauth2", c.OAuth2.validate())
	case c.SigV4 != nil:
		return within("sigv4", c.SigV4.Validate())
	}
	return nil
}

func (o OAuth2) validate() error {
	address, err := egress.ParseURL(o.TokenURL)
	switch {
	case err != nil:
		return fmt.Errorf("tokenUrl: %w", err)
	case o.ClientID == "" || o.ClientSecretFile == "":
		return errors.New("needs both clientId and clientSecretFile")
	case address.Scheme != "https" && o.TLS != nil:
		return errors.New("tls needs a tokenUrl that starts with https://")
	}
	return o.TLS.Validate()
}

func (c Config) validateHeaders() error {
	for i, h := range c.Headers {
		switch {
		case !httpguts.ValidHeaderFieldName(h.Name):
			return fmt.Errorf("headers[%d].name: %q is not a header name", i, h.Name)
		case (h.Value == "") == (h.ValueFile == ""):
			return fmt.Errorf("headers[%d]: set exactly one of value and valueFile", i)
		case !httpguts.ValidHeaderFieldValue(h.Value):
			return fmt.Errorf("headers[%d].value: must be one line of text", i)
		case strings.EqualFold(h.Name, "Authorization") && len(c.logins()) > 0:
			return fmt.Errorf("headers[%d]: Authorization is already set by %s", i, c.logins()[0])
		}
	}
	return nil
}

// within puts the name of a setting before an error about it, which may be nil.
func within(setting string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", setting, err)
	}
	return nil
}
