package nats

import (
	"errors"
	"fmt"
	"regexp"

	gonats "github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

// Config is what an administrator writes. It has at most one way to log in.
type Config struct {
	// Address is the host and port of a server, or of a Service in front of several.
	Address string `json:"address"`
	// Domain is the JetStream domain, if the streams are not in that of the server.
	Domain string `json:"domain,omitempty"`

	Username     string `json:"username,omitempty"`
	PasswordFile string `json:"passwordFile,omitempty"`
	TokenFile    string `json:"tokenFile,omitempty"`
	// CredentialsFile is a .creds file, which holds a user's JWT and seed.
	CredentialsFile string `json:"credentialsFile,omitempty"`
	NKeySeedFile    string `json:"nkeySeedFile,omitempty"`

	TLS *credential.TLS `json:"tls,omitempty"`
}

// Validate names the first field that is wrong. It reads no files.
func (c Config) Validate() error {
	if err := credential.CheckAddress(c.Address); err != nil {
		return fmt.Errorf("address: %w", err)
	}
	var logins int
	for _, file := range []string{c.PasswordFile, c.TokenFile, c.CredentialsFile, c.NKeySeedFile} {
		if file != "" {
			logins++
		}
	}
	switch {
	case logins > 1:
		return errors.New("set at most one of passwordFile, tokenFile, credentialsFile and nkeySeedFile")
	case (c.Username == "") != (c.PasswordFile == ""):
		return errors.New("username and passwordFile must be set together")
	case c.Domain != "" && !isName(c.Domain):
		return errors.New("domain: " + nameRule)
	}
	if err := c.TLS.Validate(); err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	return nil
}

// Open sends nothing and reads no file. The Config must be valid.
func (c Config) Open() source.Source {
	return &server{config: c, certificates: c.TLS.Certificates()}
}

// login reads the files as they are now. It returns nil if there are none.
func (c Config) login() (gonats.Option, error) {
	switch {
	case c.PasswordFile != "":
		password, err := credential.Secret("passwordFile", c.PasswordFile)
		return gonats.UserInfo(c.Username, password), err
	case c.TokenFile != "":
		token, err := credential.Secret("tokenFile", c.TokenFile)
		return gonats.Token(token), err
	case c.CredentialsFile != "":
		return loginByCredentials(c.CredentialsFile)
	case c.NKeySeedFile != "":
		return loginBySeed(c.NKeySeedFile)
	}
	return nil, nil
}

var jwtForm = regexp.MustCompile(`^[\w-]+\.[\w-]+\.[\w-]+$`)

func loginByCredentials(path string) (gonats.Option, error) {
	content, err := credential.File("credentialsFile", path)
	if err != nil {
		return nil, err
	}
	token, tokenErr := nkeys.ParseDecoratedJWT(content)
	key, keyErr := nkeys.ParseDecoratedUserNKey(content)
	// If it finds no block with a JWT, the parser returns the seed or the whole file. That must not be sent.
	if tokenErr != nil || keyErr != nil || !jwtForm.MatchString(token) {
		return nil, fmt.Errorf("credentialsFile: %s must hold a user's JWT and seed, as nsc writes them", path)
	}
	return gonats.UserJWT(func() (string, error) { return token, nil }, key.Sign), nil
}

func loginBySeed(path string) (gonats.Option, error) {
	content, err := credential.File("nkeySeedFile", path)
	if err != nil {
		return nil, err
	}
	key, err := nkeys.ParseDecoratedUserNKey(content)
	if err != nil {
		return nil, fmt.Errorf("nkeySeedFile: %s must hold a user's seed, which starts with SU", path)
	}
	public, err := key.PublicKey()
	return gonats.Nkey(public, key.Sign), err
}
