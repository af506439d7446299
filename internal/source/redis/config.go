package redis

import (
	"errors"
	"fmt"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

// Config is what an administrator writes. It has one of Address, Sentinel and Cluster.
type Config struct {
	// Address is the host and port of a single server.
	Address  string    `json:"address,omitempty"`
	Sentinel *Sentinel `json:"sentinel,omitempty"`
	Cluster  *Cluster  `json:"cluster,omitempty"`
	// Username is a user of the server's access control list. Without it, the password is that of the default user.
	Username     string          `json:"username,omitempty"`
	PasswordFile string          `json:"passwordFile,omitempty"`
	DB           int             `json:"db,omitempty"`
	TLS          *credential.TLS `json:"tls,omitempty"`
}

// Sentinel finds the primary by asking Sentinels, which have credentials of their own.
type Sentinel struct {
	Addresses    []string `json:"addresses"`
	MasterName   string   `json:"masterName"`
	Username     string   `json:"username,omitempty"`
	PasswordFile string   `json:"passwordFile,omitempty"`
}

// Cluster names some nodes of a Redis Cluster, which tell of the rest.
type Cluster struct {
	Addresses []string `json:"addresses"`
}

var errNoPassword = errors.New("username needs a passwordFile")

// Validate names the first field that is wrong. It reads no files.
func (c Config) Validate() error {
	if err := c.validateServers(); err != nil {
		return err
	}
	switch {
	case c.Username != "" && c.PasswordFile == "":
		return errNoPassword
	case c.DB < 0:
		return errors.New("db: must not be negative")
	case c.DB != 0 && c.Cluster != nil:
		return errors.New("db: a cluster has only database 0")
	}
	if err := c.TLS.Validate(); err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	return nil
}

func (c Config) validateServers() error {
	switch single, sentinel, cluster := c.Address != "", c.Sentinel != nil, c.Cluster != nil; {
	case single && !sentinel && !cluster:
		if err := credential.CheckAddress(c.Address); err != nil {
			return fmt.Errorf("address: %w", err)
		}
		return nil
	case sentinel && !single && !cluster:
		return c.Sentinel.validate()
	case cluster && !single && !sentinel:
		return validateAddresses("cluster.addresses", c.Cluster.Addresses)
	}
	return errors.New("set exactly one of address, sentinel and cluster")
}

func (s Sentinel) validate() error {
	switch {
	case s.MasterName == "":
		return errors.New("sentinel.masterName: is required")
	case s.Username != "" && s.PasswordFile == "":
		return fmt.Errorf("sentinel: %w", errNoPassword)
	}
	return validateAddresses("sentinel.addresses", s.Addresses)
}

func validateAddresses(field string, addresses []string) error {
	if len(addresses) == 0 {
		return fmt.Errorf("%s: needs at least one address", field)
	}
	for i, address := range addresses {
		if err := credential.CheckAddress(address); err != nil {
			return fmt.Errorf("%s[%d]: %w", field, i, err)
		}
	}
	return nil
}

// Open sends nothing and reads no file. The Config must be valid.
func (c Config) Open() source.Source {
	return &server{config: c, certificates: c.TLS.Certificates()}
}

// name is how errors refer to the server.
func (c Config) name() string {
	switch {
	case c.Sentinel != nil:
		return "primary " + c.Sentinel.MasterName
	case c.Cluster != nil:
		return "cluster " + c.Cluster.Addresses[0]
	}
	return c.Address
}
