// Command image packs a static binary and Mozilla's root certificates into
// an OCI archive, with no container engine. The same input gives the same bytes.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "crypto/sha256" // The digest package needs it linked.
	"encoding/json"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path"
	"path/filepath"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	binary, out := flag.String("binary", "", "static Linux binary"), flag.String("out", "", "archive to write")
	arch, name := flag.String("arch", "amd64", "the binary's architecture"), flag.String("name", "evenkeel:latest", "name and tag")
	flag.Parse()
	code, err := os.ReadFile(*binary)
	if err != nil {
		log.Fatal(err)
	}
	archive, err := build(program{filepath.Base(*binary), code, flag.Args()}, *arch, *name)
	if err == nil {
		err = os.WriteFile(*out, archive, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Wrote %s, %d MiB\n", *name, len(archive)>>20)
}

// program is what an image runs: /name, with args unless the pod gives others.
type program struct {
	name string
	code []byte
	args []string
}

type file struct {
	name string
	mode int64
	data []byte
}

func pack(files []file) ([]byte, error) {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, f := range files {
		if err := writer.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return out.Bytes(), err
}

func roots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // A PEM file cannot say that a root is trusted only in part.
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// layout is the files of an archive.
type layout []file

func (l *layout) blob(mediaType string, data []byte) oci.Descriptor {
	d := oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(data), Size: int64(len(data))}
	*l = append(*l, file{blobPath(d), 0o644, data})
	return d
}

func blobPath(d oci.Descriptor) string {
	return path.Join(oci.ImageBlobsDir, d.Digest.Algorithm().String(), d.Digest.Encoded())
}

func encode[T any](value T) []byte {
	data, _ := json.Marshal(value) // These types always encode.
	return data
}

func build(p program, arch, name string) ([]byte, error) {
	full, err := reference.ParseDockerRef(name)
	if err != nil {
		return nil, fmt.Errorf("image name %q: %w; write it like registry.example/evenkeel:1.2.3", name, err)
	}
	tagged, ok := full.(reference.Tagged)
	if !ok {
		return nil, fmt.Errorf("image name %q: a digest follows from the content, so give a tag instead", name)
	}
	tree, err := pack([]file{
		{"etc/", 0o755, nil}, {"etc/ssl/", 0o755, nil}, {"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, roots()}, {p.name, 0o755, p.code},
	})
	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	_, zipErr := zipper.Write(tree)
	if err := errors.Join(err, zipErr, zipper.Close()); err != nil {
		return nil, err
	}

	var files layout
	platform, version := oci.Platform{OS: "linux", Architecture: arch}, specs.Versioned{SchemaVersion: 2}
	layer := files.blob(oci.MediaTypeImageLayerGzip, compressed.Bytes())
	config := files.blob(oci.MediaTypeImageConfig, encode(oci.Image{
		Platform: platform, RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(tree)}},
		Config: oci.ImageConfig{User: "65532:65532", Entrypoint: []string{"/" + p.name}, Cmd: p.args},
	}))
	manifest := files.blob(oci.MediaTypeImageManifest, encode(oci.Manifest{
		Versioned: version, MediaType: oci.MediaTypeImageManifest, Config: config, Layers: []oci.Descriptor{layer},
	}))
	manifest.Platform = &platform
	// containerd takes this name as it is, and the kubelet asks for the long form: docker.io/library/evenkeel:0.1.0.
	manifest.Annotations = map[string]string{oci.AnnotationRefName: tagged.Tag(), "io.containerd.image.name": full.String()}
	// "docker load" reads manifest.json, and other tools the index.
	type dockerImage struct {
		Config           string
		RepoTags, Layers []string
	}
	return pack(append(files,
		file{oci.ImageLayoutFile, 0o644, encode(oci.ImageLayout{Version: oci.ImageLayoutVersion})},
		file{oci.ImageIndexFile, 0o644, encode(oci.Index{Versioned: version, MediaType: oci.MediaTypeImageIndex, Manifests: []oci.Descriptor{manifest}})},
		file{"manifest.json", 0o644, encode([]dockerImage{{blobPath(config), []string{reference.FamiliarString(full)}, []string{blobPath(layer)}}})},
	))
}
