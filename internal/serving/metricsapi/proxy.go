package metricsapi

import (
	"crypto/x509"
	"net/http"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/utils/lru"
)

// maxVerified leaves room for the connections of several API servers.
const maxVerified = 128

// proxy recognises the API server by its client certificate. To check that signature would cost more than all
// the rest of a request, so it is checked once for each connection, and again when its authority changes.
type proxy struct {
	authority func() (options x509.VerifyOptions, known bool)
	// names returns the common names that are allowed. With none, any is.
	names func() []string
	// verified maps a verification to the time at which a certificate in its chain expires.
	verified *lru.Cache
}

// verification compares by identity. A connection keeps its certificate, and an edit of the authority makes new roots.
type verification struct {
	certificate *x509.Certificate
	roots       *x509.CertPool
}

func newProxy(authority func() (x509.VerifyOptions, bool), names func() []string) *proxy {
	return &proxy{authority: authority, names: names, verified: lru.New(maxVerified)}
}

// sent reports whether a request comes from the API server, whose headers then say who the caller is.
func (p *proxy) sent(r *http.Request) bool {
	options, known := p.authority()
	if !known || r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		return false
	}
	certificate := r.TLS.PeerCertificates[0]
	if names := p.names(); len(names) > 0 && !slices.Contains(names, certificate.Subject.CommonName) {
		return false
	}
	key := verification{certificate, options.Roots}
	if expires, found := p.verified.Get(key); found && time.Now().Before(expires.(time.Time)) {
		return true
	}
	options.Intermediates = x509.NewCertPool()
	for _, intermediate := range r.TLS.PeerCertificates[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	chains, err := certificate.Verify(options)
	if err != nil {
		return false
	}
	p.verified.Add(key, slices.MinFunc(chains[0], func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter)
	return true
}

// vouching returns an authenticator that believes the headers of the API server, and of nobody else.
func (p *proxy) vouching(byHeaders authenticator.Request) authenticator.Request {
	return authenticator.RequestFunc(func(r *http.Request) (*authenticator.Response, bool, error) {
		if !p.sent(r) {
			return nil, false, nil
		}
		return byHeaders.AuthenticateRequest(r)
	})
}
