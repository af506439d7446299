package credential

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
)

// TLS is a source's "tls" setting. A nil *TLS means plain TCP, and an empty one trusts the system's certificate authorities.
type TLS struct {
	// CAFile replaces the system's certificate authorities.
	CAFile   string `json:"caFile,omitempty"`
	CertFile string `json:"certFile,omitempty"`
	KeyFile  string `json:"keyFile,omitempty"`
	// ServerName is the name that the server's certificate must have, if that is not the host in its address.
	ServerName string `json:"serverName,omitempty"`
}

// Validate reads no files. It accepts nil.
func (t *TLS) Validate() error {
	if t != nil && (t.CertFile == "") != (t.KeyFile == "") {
		return errors.New("certFile and keyFile must be set together")
	}
	return nil
}

// Certificates reads no files yet. It returns nil for nil, whose methods then stand for plain TCP.
func (t *TLS) Certificates() *Certificates {
	if t == nil {
		return nil
	}
	return &Certificates{settings: *t}
}

// Certificates follows the files of a TLS setting. It is safe for concurrent use.
type Certificates struct {
	settings TLS

	mu       sync.Mutex
	lastGood *tls.Config
	loaded   pemFiles // What lastGood was made of.
}

type pemFiles struct{ ca, cert, key []byte }

func (f pemFiles) equal(other pemFiles) bool {
	return bytes.Equal(f.ca, other.ca) && bytes.Equal(f.cert, other.cert) && bytes.Equal(f.key, other.key)
}

// Config reads the files, and returns the same pointer for as long as they are the same. Clone it before you change it.
// It keeps the last good certificates while the files are unusable, as they are between the writing of a certificate and of its key.
func (c *Certificates) Config() (*tls.Config, error) {
	if c == nil {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(); c.lastGood == nil {
		return nil, err
	}
	return c.lastGood, nil
}

// ConfigFor returns a copy of Config that expects the certificate of host, unless serverName says otherwise.
func (c *Certificates) ConfigFor(host string) (*tls.Config, error) {
	config, err := c.Config()
	if config == nil {
		return nil, err
	}
	config = config.Clone()
	if config.ServerName == "" {
		config.ServerName = host
	}
	return config, nil
}

func (c *Certificates) load() error {
	files, err := c.settings.read()
	if err != nil || (c.lastGood != nil && files.equal(c.loaded)) {
		return err
	}
	config, err := c.settings.parse(files)
	if err != nil {
		return err
	}
	c.lastGood, c.loaded = config, files
	return nil
}

func (t TLS) read() (files pemFiles, err error) {
	if files.ca, err = File("caFile", t.CAFile); err != nil {
		return files, err
	}
	if files.cert, err = File("certFile", t.CertFile); err != nil {
		return files, err
	}
	files.key, err = File("keyFile", t.KeyFile)
	return files, err
}

func (t TLS) parse(files pemFiles) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(files.ca) {
			return nil, errors.New("caFile: holds no PEM certificate")
		}
	}
	if t.CertFile != "" {
		pair, err := tls.X509KeyPair(files.cert, files.key)
		if err != nil {
			return nil, fmt.Errorf("certFile and keyFile: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
