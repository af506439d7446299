package sqs

import (
	"errors"
	"fmt"
	"regexp"

	"evenkeel.dev/evenkeel/internal/source/awsauth"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

var accountID = regexp.MustCompile(`^\d{12}$`)

// Config is the queues of one account in one region.
type Config struct {
	awsauth.Config `json:",inline"`
	// Account owns the queues. By default it is that of the credentials.
	Account string `json:"account,omitempty"`
	// Endpoint replaces the region's address of SQS, but not that of STS.
	Endpoint string `json:"endpoint,omitempty"`
	// TLS is for an Endpoint with a private certificate authority.
	TLS *credential.TLS `json:"tls,omitempty"`
}

// Validate reads no files.
func (c Config) Validate() error {
	if err := c.Config.Validate(); err != nil {
		return err
	}
	if err := c.TLS.Validate(); err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	switch {
	case c.Account != "" && !accountID.MatchString(c.Account):
		return errors.New("account: must be 12 digits, in quotes")
	case c.Endpoint != "":
		return c.TLS.CheckURL("endpoint", c.Endpoint)
	}
	return nil
}
