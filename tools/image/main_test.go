package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unpack(archive []byte) map[string][]byte {
	files := map[string][]byte{}
	for reader := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[must(header, err).Name] = must(io.ReadAll(reader))
	}
}

func decode[T any](data []byte) T {
	value := new(T)
	return *must(value, json.Unmarshal(data, value))
}

func TestImageHoldsTheProgramAndRunsAsNobody(t *testing.T) {
	files := unpack(must(build(program{"app", []byte("program"), nil}, "arm64", "registry.test:5000/evenkeel:v1")))
	follow := func(d oci.Descriptor) []byte {
		data := files[blobPath(d)]
		if digest.FromBytes(data) != d.Digest || int64(len(data)) != d.Size {
			t.Fatalf("no blob matches %+v", d)
		}
		return data
	}
	entry := decode[oci.Index](files["index.json"]).Manifests[0]
	manifest := decode[oci.Manifest](follow(entry))
	image := decode[oci.Image](follow(manifest.Config))
	tree := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(follow(manifest.Layers[0]))))))

	if image.Config.User != "65532:65532" || image.Architecture != "arm64" || image.RootFS.DiffIDs[0] != digest.FromBytes(tree) || entry.Annotations[oci.AnnotationRefName] != "v1" {
		t.Errorf("got %+v, named %v", image, entry.Annotations)
	}
	root := unpack(tree)
	if string(root[image.Config.Entrypoint[0][1:]]) != "program" || !x509.NewCertPool().AppendCertsFromPEM(root["etc/ssl/certs/ca-certificates.crt"]) {
		t.Error("the layer lacks the program or the root certificates")
	}
}

func TestArchiveHasTheNameThatTheKubeletAsksFor(t *testing.T) {
	for name, want := range map[string]string{
		"evenkeel:0.1.0":              "docker.io/library/evenkeel:0.1.0",
		"team/evenkeel":               "docker.io/team/evenkeel:latest",
		"registry.test:5000/evenkeel": "registry.test:5000/evenkeel:latest",
	} {
		index := decode[oci.Index](unpack(must(build(program{name: "app"}, "amd64", name)))["index.json"])
		if got := index.Manifests[0].Annotations["io.containerd.image.name"]; got != want {
			t.Errorf("%s is imported as %q, want %q", name, got, want)
		}
	}
}
