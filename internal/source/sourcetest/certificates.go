package sourcetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificates are the files of a new authority, and of a certificate that it signed.
// That is for localhost and 127.0.0.1, and serves a server and a client alike.
type Certificates struct{ CAFile, CertFile, KeyFile string }

// NewCertificates writes them to a directory that ends with the test.
func NewCertificates(t testing.TB) *Certificates {
	t.Helper()
	authorityKey, authorityErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, errors.Join(authorityErr, keyErr))
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "authority " + rand.Text()}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: Username}, NotBefore: from, NotAfter: until,
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	authorityDER, authorityErr := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), authorityKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	Must(t, errors.Join(authorityErr, leafErr, keyErr))
	file := func(kind string, der []byte) string {
		return SecretFile(t, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return &Certificates{CAFile: file("CERTIFICATE", authorityDER), CertFile: file("CERTIFICATE", leafDER), KeyFile: file("PRIVATE KEY", keyDER)}
}

// SecretFile returns the path of a new file, which ends with the test.
func SecretFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	Rotate(t, path, content)
	return path
}

// Rotate replaces a file in one step, as the kubelet does with a mounted Secret.
func Rotate(t testing.TB, path, content string) {
	t.Helper()
	Must(t, os.WriteFile(path+".new", []byte(content), 0o600))
	Must(t, os.Rename(path+".new", path))
}

// RotateFrom replaces a file with a copy of another.
func RotateFrom(t testing.TB, path, from string) {
	t.Helper()
	content, err := os.ReadFile(from)
	Must(t, err)
	Rotate(t, path, string(content))
}
