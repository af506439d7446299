package rabbitmq

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"evenkeel.dev/evenkeel/internal/source/credential"
)

// Config is one virtual host of a RabbitMQ cluster.
type Config struct {
	// URL is that of the management plugin, such as http://rabbitmq.shop:15672.
	URL string `json:"url"`
	// VHost is "/" by default.
	VHost        string `json:"vhost,omitempty"`
	Username     string `json:"username,omitempty"`
	PasswordFile string `json:"passwordFile,omitempty"`
	// TokenFile holds an OAuth 2.0 access token, in place of a user and password.
	TokenFile string          `json:"tokenFile,omitempty"`
	TLS       *credential.TLS `json:"tls,omitempty"`
}

// Validate reads no files.
func (c Config) Validate() error {
	if strings.HasPrefix(c.URL, "amqp") {
		return errors.New("url: must be that of the management plugin, such as http://HOST:15672, since AMQP does not show unacknowledged messages")
	}
	if err := c.TLS.CheckURL("url", c.URL); err != nil {
		return err
	}
	if err := c.TLS.Validate(); err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	switch {
	case (c.Username == "") != (c.PasswordFile == ""):
		return errors.New("username and passwordFile must be set together")
	case (c.Username == "") == (c.TokenFile == ""):
		return errors.New("set either username and passwordFile, or tokenFile")
	case strings.Contains(c.Username, ":"):
		return errors.New("username: HTTP cannot carry one with a colon")
	}
	return nil
}

func (c Config) authorize(request *http.Request) error {
	if c.TokenFile != "" {
		token, err := credential.Secret("tokenFile", c.TokenFile)
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	}
	password, err := credential.Secret("passwordFile", c.PasswordFile)
	request.SetBasicAuth(c.Username, password)
	return err
}
