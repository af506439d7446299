package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

type keyPair struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// writeCredentials fills the sandbox's folder, and returns the pool that trusts its servers.
func (s *sandbox) writeCredentials() (*x509.CertPool, error) {
	ca, err := issue(nil, "evenkeel-sandbox", x509.Certificate{IsCA: true, KeyUsage: x509.KeyUsageCertSign})
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"ca.crt": ca.certPEM, "audit-policy.yaml": []byte(auditPolicy)}
	for name, template := range map[string]x509.Certificate{
		"serving": {
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			DNSNames:    []string{"localhost", metricsService + ".kube-system.svc"},
			IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), s.apiAddress().AsSlice(), serviceRange.Addr().Next().AsSlice()},
		},
		"front-proxy": {ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}},
		"accounts":    {},
	} {
		pair, err := issue(ca, name, template)
		if err != nil {
			return nil, err
		}
		files[name+".crt"], files[name+".key"] = pair.certPEM, pair.keyPEM
	}

	s.token = rand.Text()
	host := "https://" + net.JoinHostPort(s.apiAddress().String(), s.port(apiPort))
	s.admin = &rest.Config{Host: host, BearerToken: s.token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: ca.certPEM}}
	for _, user := range []struct{ file, token, name, group string }{
		{"kubeconfig", s.token, "admin", "system:masters"},
		{"simulation.kubeconfig", rand.Text(), "sandbox:simulation", "system:masters"},
		{"manager.kubeconfig", rand.Text(), "system:kube-controller-manager", "system:authenticated"},
	} {
		files["tokens.csv"] = fmt.Appendf(files["tokens.csv"], "%s,%s,%s,%s\n", user.token, user.name, user.name, user.group)
		if files[user.file], err = s.kubeconfig(user.token); err != nil {
			return nil, err
		}
	}
	for name, content := range files {
		if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
			return nil, err
		}
	}
	pool := x509.NewCertPool()
	pool.AddCert(ca.cert)
	return pool, nil
}

func (s *sandbox) kubeconfig(token string) ([]byte, error) {
	const name = "sandbox"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: s.admin.Host, CertificateAuthorityData: s.admin.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

// issue makes a certificate signed by ca, or by itself if ca is nil.
func issue(ca *keyPair, name string, template x509.Certificate) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.Subject = pkix.Name{CommonName: name}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	template.BasicConstraintsValid = true
	if ca == nil {
		ca = &keyPair{cert: &template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, ca.cert, &key.PublicKey, ca.key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return &keyPair{
		cert: cert, key: key,
		certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		keyPEM:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
	}, nil
}
