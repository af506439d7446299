package image_test

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"evenkeel.dev/evenkeel/tools/internal/image"
)

var app = image.Program{Name: "app", Args: []string{"serve"}, Arch: "arm64", Code: []byte("program")}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unpack(archive io.Reader) map[string][]byte {
	files := map[string][]byte{}
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[must(header, err).Name] = must(io.ReadAll(reader))
	}
}

// asLayout reads an archive as containerd does.
func asLayout(t *testing.T, archive []byte) v1.ImageIndex {
	t.Helper()
	folder := t.TempDir()
	for name, data := range unpack(bytes.NewReader(archive)) {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return must(layout.ImageIndexFromPath(folder))
}

func TestImageHoldsTheProgramAndDoesNotRunAsRoot(t *testing.T) {
	index := asLayout(t, must(image.Archive(app, "registry.test:5000/app:v1")))
	if err := validate.Index(index); err != nil {
		t.Fatal(err)
	}
	built := must(index.Image(must(index.IndexManifest()).Manifests[0].Digest))
	file := must(built.ConfigFile())
	command := slices.Concat(file.Config.Entrypoint, file.Config.Cmd)
	if file.Config.User != "65532:65532" || file.Architecture != "arm64" || !slices.Equal(command, []string{"/app", "serve"}) {
		t.Errorf("the configuration is %+v", file)
	}
	root := unpack(mutate.Extract(built))
	if string(root["app"]) != "program" || !x509.NewCertPool().AppendCertsFromPEM(root["etc/ssl/certs/ca-certificates.crt"]) {
		t.Error("the layer lacks the program or the root certificates")
	}
}

func TestArchiveHasTheNameThatTheKubeletAsksFor(t *testing.T) {
	for name, want := range map[string]string{
		"evenkeel:0.1.0":              "docker.io/library/evenkeel:0.1.0",
		"team/evenkeel":               "docker.io/team/evenkeel:latest",
		"localhost/evenkeel:dev":      "localhost/evenkeel:dev",
		"registry.test:5000/evenkeel": "registry.test:5000/evenkeel:latest",
	} {
		entry := must(asLayout(t, must(image.Archive(app, name))).IndexManifest()).Manifests[0]
		if got := entry.Annotations["io.containerd.image.name"]; got != want {
			t.Errorf("%s is imported as %q, want %q", name, got, want)
		}
	}
}

func TestArchiveIsAlsoInDockersFormat(t *testing.T) {
	archive := must(image.Archive(app, "app:1"))
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	if tags := must(tarball.LoadManifest(open))[0].RepoTags; !slices.Equal(tags, []string{"app:1"}) {
		t.Errorf("its names are %q", tags)
	}
	if got := unpack(mutate.Extract(must(tarball.Image(open, nil))))["app"]; string(got) != "program" {
		t.Errorf("its program is %q", got)
	}
}

func TestArchiveRefusesABadName(t *testing.T) {
	for name, want := range map[string]string{
		"Evenkeel:1": "write it like",
		"evenkeel@sha256:" + strings.Repeat("0", 64): "give a tag",
	} {
		if _, err := image.Archive(app, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", name, err, want)
		}
	}
}
