package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

const (
	userVariable     = "REGISTRY_USERNAME"
	passwordVariable = "REGISTRY_PASSWORD"
)

// credentials come from the first of these that knows the registry. The default keychain is Docker's or Podman's.
var credentials = authn.NewMultiKeychain(environment{}, authn.DefaultKeychain, helmLogin{})

var authenticated = remote.WithAuthFromKeychain(credentials)

// environment is for pipelines, which have a token and nowhere to log in.
type environment struct{}

func (environment) Resolve(authn.Resource) (authn.Authenticator, error) {
	user, password := os.Getenv(userVariable), os.Getenv(passwordVariable)
	switch {
	case user == "" && password == "":
		return authn.Anonymous, nil
	case user == "" || password == "":
		return nil, fmt.Errorf("set both %s and %s, or neither", userVariable, passwordVariable)
	}
	return &authn.Basic{Username: user, Password: password}, nil
}

// helmLogin reads what "helm registry login" saved, which is how a user with no Docker logs in.
type helmLogin struct{}

func (helmLogin) Resolve(target authn.Resource) (authn.Authenticator, error) {
	path, err := exec.Command("helm", "env", "HELM_REGISTRY_CONFIG").Output()
	if errors.Is(err, exec.ErrNotFound) {
		return authn.Anonymous, nil
	} else if err != nil {
		return nil, fmt.Errorf("ask Helm where its logins are: %w", err)
	}
	file, err := os.Open(strings.TrimSpace(string(path)))
	if errors.Is(err, fs.ErrNotExist) {
		return authn.Anonymous, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	logins, err := config.LoadFromReader(file)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", file.Name(), err)
	}
	host := target.RegistryStr()
	if host == name.DefaultRegistry { // Docker Hub's login is saved under a URL.
		host = authn.DefaultAuthKey
	}
	login, err := logins.GetAuthConfig(host)
	if err != nil {
		return nil, fmt.Errorf("read Helm's login for %s: %w", host, err)
	}
	if login.Password == "" && login.IdentityToken == "" {
		return authn.Anonymous, nil
	}
	return authn.FromConfig(authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken}), nil
}
