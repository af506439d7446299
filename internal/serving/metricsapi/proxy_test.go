package metricsapi

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// issued is a certificate and its key.
type issued struct {
	*x509.Certificate
	key ed25519.PrivateKey
}

// issue makes a certificate that may sign others. It signs itself if issuer is nil.
func issue(t *testing.T, issuer *issued, name string, life time.Duration, usage x509.ExtKeyUsage) *issued {
	t.Helper()
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	made := &issued{key: key, Certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now(), NotAfter: time.Now().Add(life),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{usage},
	}}
	if issuer == nil {
		issuer = made
	}
	der, err := x509.CreateCertificate(rand.Reader, made.Certificate, issuer.Certificate, public, issuer.key)
	if err == nil {
		made.Certificate, err = x509.ParseCertificate(der)
	}
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestTheProxyIsTrustedOnlyWhileItsCertificateIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const client = x509.ExtKeyUsageClientAuth
		root, stranger := issue(t, nil, "root", 3*time.Hour, x509.ExtKeyUsageAny), issue(t, nil, "root", 3*time.Hour, client)
		between := issue(t, root, "between", time.Hour, client)
		direct, chained := issue(t, root, "front", 2*time.Hour, client), issue(t, between, "front", 2*time.Hour, client)

		var roots *x509.CertPool
		var names []string
		trust := func(authority *issued) {
			roots = x509.NewCertPool()
			roots.AddCert(authority.Certificate)
		}
		p := newProxy(func() (x509.VerifyOptions, bool) {
			return x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{client}}, roots != nil
		}, func() []string { return names })
		want := func(trusted bool, when string, chain ...*issued) {
			t.Helper()
			r := &http.Request{TLS: &tls.ConnectionState{}}
			for _, link := range chain {
				r.TLS.PeerCertificates = append(r.TLS.PeerCertificates, link.Certificate)
			}
			for range 2 {
				if _, got, _ := p.vouching(ann).AuthenticateRequest(r); got != trusted {
					t.Errorf("%s: got %t, want %t", when, got, trusted)
				}
			}
		}

		want(false, "before the authority is known", direct)
		trust(root)
		want(true, "with any name allowed", direct)
		want(false, "with no certificate")
		want(false, "from another authority", issue(t, stranger, "front", time.Hour, client), stranger)
		want(false, "with a server's certificate", issue(t, root, "front", time.Hour, x509.ExtKeyUsageServerAuth))
		names = []string{"other"}
		want(false, "once its name is not allowed", direct)
		names = []string{"other", "front"}
		want(true, "with its name allowed", direct)
		trust(stranger)
		want(false, "once the authority is replaced", direct)
		trust(root)
		want(true, "through an intermediate", chained, between)
		time.Sleep(time.Hour + time.Second)
		want(false, "once the intermediate has expired", chained, between)
		want(true, "before it expires", direct)
		time.Sleep(time.Hour)
		want(false, "once it has expired", direct)
	})
}
