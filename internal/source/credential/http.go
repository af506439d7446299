package credential

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"evenkeel.dev/evenkeel/internal/metric/egress"
)

// CheckURL accepts the base address of an HTTP API that may have this TLS setting. Its errors start with field, and do not repeat the input.
func (t *TLS) CheckURL(field, address string) error {
	u, err := egress.ParseURL(address)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", field, err)
	case strings.ContainsFunc(address, unicode.IsSpace), u.User != nil, u.RawQuery != "", u.ForceQuery, u.Fragment != "":
		return fmt.Errorf("%s: must have no user, password, query, fragment or space", field)
	case t != nil && u.Scheme != "https":
		return errors.New("tls: needs an https:// " + field)
	}
	return nil
}

// HTTPClient follows no redirect, and makes each connection with the certificates that the files hold then.
// If c is nil, it trusts the system's certificate authorities and heeds the environment's proxy.
func (c *Certificates) HTTPClient() *http.Client {
	transport := egress.Guard{}.Transport(nil)
	if c != nil {
		// Through a proxy, net/http would make the handshake itself, without these certificates.
		transport.DialTLSContext, transport.Proxy = c.DialContext, nil
	}
	return &http.Client{Transport: transport, CheckRedirect: egress.NoRedirects}
}
