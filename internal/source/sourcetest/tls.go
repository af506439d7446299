package sourcetest

import (
	"crypto/tls"

	"evenkeel.dev/evenkeel/internal/source/credential"
)

// Mutual is the setting of a source that trusts the authority, and shows the certificate to a server that asks.
func (c *Certificates) Mutual() *credential.TLS {
	return &credential.TLS{CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile}
}

// Client is Mutual for a test's own client.
func (c *Certificates) Client() (*tls.Config, error) {
	return c.Mutual().Certificates().ConfigFor("localhost")
}

// Server is for a server in this process. Set its ClientAuth to have it ask for a client's certificate.
func (c *Certificates) Server() (*tls.Config, error) {
	config, err := c.Client()
	if err != nil {
		return nil, err
	}
	return &tls.Config{Certificates: config.Certificates, ClientCAs: config.RootCAs}, nil
}
