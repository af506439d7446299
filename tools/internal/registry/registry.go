// Package registry pushes images and charts to the user's registry.
package registry

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Registry is a place to push to.
type Registry struct {
	// Prefix is a host and perhaps a path, such as registry.example/team.
	Prefix string
	// PlainHTTP allows HTTP to any host. Loopback and private IPv4 addresses are allowed it anyway.
	PlainHTTP bool
}

// Flags binds the registry to the command line.
func (r *Registry) Flags() {
	flag.StringVar(&r.Prefix, "registry", "", "host and path to push under")
	flag.BoolVar(&r.PlainHTTP, "plain-http", false, "allow a registry that has no TLS")
}

// Repository holds the versions of one image or chart.
type Repository struct {
	written string
	parsed  name.Repository
}

// String is the name for a pod or for Helm.
func (r Repository) String() string { return r.written }

// repository names a repository under the prefix. It does not ask the registry.
func (r Registry) repository(path string) (Repository, error) {
	if lower := strings.ToLower(r.Prefix); lower != r.Prefix {
		return Repository{}, fmt.Errorf("REGISTRY %q: the name of an image has no capitals; write %s", r.Prefix, lower)
	}
	written := strings.TrimSuffix(r.Prefix, "/") + "/" + path
	var options []name.Option
	if r.PlainHTTP {
		options = append(options, name.Insecure)
	}
	// The first parser refuses a name with no host, which the second would send to Docker Hub.
	named, strictErr := reference.ParseNamed(written)
	parsed, err := name.NewRepository(written, options...)
	if strictErr != nil || err != nil || reference.Path(named) != parsed.RepositoryStr() {
		return Repository{}, fmt.Errorf("REGISTRY %q: give a host and a path with no scheme or tag, "+
			"like registry.example/team, docker.io/you or localhost:5000", r.Prefix)
	}
	return Repository{written, parsed}, nil
}

// Open names a repository under the prefix, and checks that the user can push to it.
func (r Registry) Open(path string) (Repository, error) {
	repository, err := r.repository(path)
	if err != nil {
		return Repository{}, err
	}
	return repository, repository.explain(remote.CheckPushPermission(repository.parsed.Tag("latest"), credentials, remote.DefaultTransport))
}

// PushImage stores an image under a tag, and returns its digest.
func (r Repository) PushImage(tag string, image v1.ImageIndex) (v1.Hash, error) {
	if err := remote.WriteIndex(r.parsed.Tag(tag), image, authenticated); err != nil {
		return v1.Hash{}, r.explain(err)
	}
	return image.Digest()
}

// CheckUnchanged fails if the tag exists and holds something other than this image or chart.
func (r Repository) CheckUnchanged(tag string, content remote.Taggable) error {
	digest, err := partial.Digest(content)
	if err != nil {
		return err
	}
	existing, err := remote.Head(r.parsed.Tag(tag), authenticated)
	// Some registries answer Forbidden for a repository that the first push has yet to create.
	if code := status(err); code == http.StatusNotFound || code == http.StatusForbidden {
		return nil
	} else if err != nil {
		return r.explain(err)
	}
	if existing.Digest != digest {
		return fmt.Errorf("%s:%s is already published with other content: release a new version", r, tag)
	}
	return nil
}

// status returns the HTTP status of a registry's refusal, or 0.
func status(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}

// explain adds the likely fix to a failure.
func (r Repository) explain(err error) error {
	if err == nil {
		return nil
	}
	host := r.parsed.RegistryStr()
	fix := "Check REGISTRY, and that this machine can reach " + host + "."
	switch code := status(err); {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		fix = fmt.Sprintf(`Log in with "helm registry login %s" as someone who may push there, or set %s and %s.`, host, userVariable, passwordVariable)
	case code == http.StatusNotFound:
		fix = "Check REGISTRY. Some registries need the repository to be created first."
	case errors.Is(err, http.ErrSchemeMismatch) && r.parsed.Scheme() == "https":
		fix = "If this registry is meant to have no TLS, add PLAIN_HTTP=true."
	}
	return fmt.Errorf("cannot push to %s: %w\n%s", r, err, fix)
}
