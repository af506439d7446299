// Package image makes container images of static programs, with no container engine.
// The same program gives the same digest.
package image

import (
	"bytes"
	"encoding/pem"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"evenkeel.dev/evenkeel/tools/internal/archive"
)

// Program is what an image runs: /Name, with Args unless the pod gives others.
type Program struct {
	Name string
	Args []string
	Arch string
	Code []byte // A static Linux binary.
}

func (p Program) platform() *v1.Platform { return &v1.Platform{OS: "linux", Architecture: p.Arch} }

// Index returns one image that serves the architecture of each program.
func Index(programs []Program) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, p := range programs {
		image, err := build(p)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: p.platform()}})
	}
	return index, nil
}

// build returns an image that holds the program and Mozilla's root certificates, and does not run as root.
func build(p Program) (v1.Image, error) {
	tree, err := archive.TarGzip([]archive.File{
		{Name: "etc/", Mode: 0o755},
		{Name: "etc/ssl/", Mode: 0o755},
		{Name: "etc/ssl/certs/", Mode: 0o755},
		{Name: "etc/ssl/certs/ca-certificates.crt", Mode: 0o644, Data: roots()},
		{Name: p.Name, Mode: 0o755, Data: p.Code},
	})
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(tree)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: p.Arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: "65532:65532", Entrypoint: []string{"/" + p.Name}, Cmd: p.Args},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func roots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // A PEM file cannot say that a root is trusted only in part.
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
