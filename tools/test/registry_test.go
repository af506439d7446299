package test

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// The login of a private registry.
const username, password = "ada", "correct-horse"

func openRegistry() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

func privateRegistry() http.Handler {
	inner := openRegistry()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, secret, _ := r.BasicAuth(); user != username || secret != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	})
}

// serve returns the handler's address on loopback.
func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// expectImage pulls an image, and checks that it runs the command on just these architectures.
func expectImage(t *testing.T, reference, command string, arches ...string) {
	t.Helper()
	index, err := remote.Index(must(name.ParseReference(reference)), remote.WithAuth(&authn.Basic{Username: username, Password: password}))
	if err == nil {
		err = validate.Index(index)
	}
	if err != nil {
		t.Fatalf("%s: %v", reference, err)
	}
	var found []string
	for _, entry := range must(index.IndexManifest()).Manifests {
		found = append(found, entry.Platform.Architecture)
		image := must(index.Image(entry.Digest))
		config := must(image.ConfigFile()).Config
		if got := strings.Join(slices.Concat(config.Entrypoint, config.Cmd), " "); got != command {
			t.Fatalf("%s runs %q, want %q", reference, got, command)
		}
		program := must(buildinfo.Read(bytes.NewReader(untar(mutate.Extract(image))[config.Entrypoint[0][1:]])))
		if !slices.Contains(program.Settings, debug.BuildSetting{Key: "GOARCH", Value: entry.Platform.Architecture}) {
			t.Errorf("%s for %s holds a program built with %v", reference, entry.Platform, program.Settings)
		}
	}
	if !slices.Equal(found, arches) {
		t.Errorf("%s is for %q, want %q", reference, found, arches)
	}
}

func untar(archive io.Reader) map[string][]byte {
	files := map[string][]byte{}
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[must(header, err).Name] = must(io.ReadAll(reader))
	}
}
