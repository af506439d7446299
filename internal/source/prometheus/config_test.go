package prometheus_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/metric/standin"
	"evenkeel.dev/evenkeel/internal/source/prometheus"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestValidate(t *testing.T) {
	for text, want := range map[string]string{
		`{url: "https://p", caFile: a, certFile: b, keyFile: c, bearerTokenFile: d, headers: [{name: A, valueFile: e}]}`: "",
		`{url: "user:hunter2@prometheus:9090"}`:                                             "url: must be a URL",
		`{url: "http://p", bearerTokenFile: t, basicAuth: {username: u, passwordFile: p}}`:  "exclude each other",
		`{url: "http://p", basicAuth: {username: u}}`:                                       "passwordFile",
		`{url: "https://p", certFile: c}`:                                                   "set together",
		`{url: "http://p", caFile: c}`:                                                      "https://",
		`{url: "http://p", headers: [{name: "A B", value: v}]}`:                             "headers[0].name",
		`{url: "https://p", caFile: c, tls: {}}`:                                            "move them under it",
		`{url: "https://p", bearerTokenFile: t, sigv4: {region: eu-west-1}}`:                "bearerTokenFile and sigv4 exclude each other",
		`{url: "http://p", sigv4: {region: eu-west-1}}`:                                     "sigv4 needs a url that starts with https://",
		`{url: "https://p", sigv4: {}}`:                                                     "sigv4: region",
		`{url: "http://p", oauth2: {tokenUrl: "me:hunter2@t"}}`:                             "oauth2: tokenUrl",
		`{url: "http://p", oauth2: {tokenUrl: "http://t", clientId: a}}`:                    "clientSecretFile",
		`{url: "http://p", bearerTokenFile: t, headers: [{name: authorization, value: a}]}`: "already set by bearerTokenFile",
		`{url: "http://p", headers: [{name: A}]}`:                                           "exactly one",
	} {
		var config prometheus.Config
		if err := yaml.UnmarshalStrict([]byte(text), &config); err != nil {
			t.Fatal(err)
		}
		err := config.Validate()
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestCredentialFilesRotate(t *testing.T) {
	seen := make(chan string, 1)
	address := standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if password != "" {
			token = password
		}
		seen <- token + r.Header.Get("X-Key")
		_, _ = io.WriteString(w, one)
	})
	file := filepath.Join(t.TempDir(), "secret")
	for field, config := range map[string]prometheus.Config{
		"bearerTokenFile":        {URL: address, BearerTokenFile: file},
		"basicAuth.passwordFile": {URL: address, BasicAuth: &prometheus.BasicAuth{Username: "u", PasswordFile: file}},
		"headers[0].valueFile":   {URL: address, Headers: []prometheus.Header{{Name: "X-Key", ValueFile: file}}},
	} {
		_ = os.Remove(file)
		client := open(t, config)
		if err := up(client).Err; err == nil || !strings.Contains(err.Error(), field) {
			t.Fatalf("without the file: %v, want an error that names %s", err, field)
		}
		for _, secret := range []string{"first", "second"} {
			write(t, file, secret+"\n")
			if err := up(client).Err; err != nil {
				t.Fatal(err)
			}
			if got := <-seen; got != secret {
				t.Errorf("%s: the server saw %q, want %q", field, got, secret)
			}
		}
	}
}

func TestFollowsNoRedirect(t *testing.T) {
	elsewhere := standin.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	address := standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	if err := up(open(t, prometheus.Config{URL: address})).Err; err == nil || !strings.Contains(err.Error(), "redirects are not followed") {
		t.Errorf("got %v", err)
	}
}

func keyPair(t *testing.T, name string) (cert, key string) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	return asPEM("CERTIFICATE", der), asPEM("PRIVATE KEY", keyDER)
}

func asPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func TestCertificatesRotate(t *testing.T) {
	seen := make(chan string, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.TLS.PeerCertificates[0].Subject.CommonName
		_, _ = io.WriteString(w, one)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	dir := t.TempDir()
	config := prometheus.Config{URL: server.URL, CAFile: dir + "/ca", CertFile: dir + "/cert", KeyFile: dir + "/key"}
	client := open(t, config)
	expect := func(want string) {
		t.Helper()
		if err := up(client).Err; err != nil {
			t.Fatal(err)
		}
		if got := <-seen; got != want {
			t.Errorf("the server saw %q, want %q", got, want)
		}
	}

	cert, key := keyPair(t, "old")
	write(t, config.CAFile, cert)
	write(t, config.CertFile, cert)
	write(t, config.KeyFile, key)
	if err := up(client).Err; err == nil {
		t.Fatal("a server outside the CA was trusted")
	}
	write(t, config.CAFile, asPEM("CERTIFICATE", server.Certificate().Raw))
	expect("old")

	cert, key = keyPair(t, "new")
	write(t, config.CertFile, cert)
	expect("old") // Half rotated.
	write(t, config.KeyFile, key)
	expect("new")
}
