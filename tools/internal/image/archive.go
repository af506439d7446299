package image

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"evenkeel.dev/evenkeel/tools/internal/archive"
)

// Archive returns the program's image as a file that containerd and Docker load under the given name.
// It is an OCI layout, with the manifest.json that "docker load" reads beside it.
func Archive(p Program, name string) ([]byte, error) {
	full, err := reference.ParseDockerRef(name)
	if err != nil {
		return nil, fmt.Errorf("image name %q: %w; write it like registry.example/evenkeel:1.2.3", name, err)
	}
	tagged, ok := full.(reference.Tagged)
	if !ok {
		return nil, fmt.Errorf("image name %q: a digest follows from the content, so give a tag instead", name)
	}
	image, err := build(p)
	if err != nil {
		return nil, err
	}
	entry, entryErr := partial.Descriptor(image)
	manifest, manifestErr := image.Manifest()
	files, filesErr := blobs(image)
	if err := errors.Join(entryErr, manifestErr, filesErr); err != nil {
		return nil, err
	}
	index, indexErr := json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{{
		MediaType: entry.MediaType, Digest: entry.Digest, Size: entry.Size, Platform: p.platform(),
		Annotations: map[string]string{
			"org.opencontainers.image.ref.name": tagged.Tag(),
			// containerd takes this name as it is, and the kubelet asks for the long form: docker.io/library/evenkeel:0.1.0.
			"io.containerd.image.name": full.String(),
		},
	}}})
	docker, dockerErr := json.Marshal(tarball.Manifest{{
		RepoTags: []string{reference.FamiliarString(full)},
		Config:   blobPath(manifest.Config.Digest),
		Layers:   []string{blobPath(manifest.Layers[0].Digest)},
	}})
	if err := errors.Join(indexErr, dockerErr); err != nil {
		return nil, err
	}
	return archive.Tar(append(files,
		archive.File{Name: "oci-layout", Mode: 0o644, Data: []byte(`{"imageLayoutVersion":"1.0.0"}`)},
		archive.File{Name: "index.json", Mode: 0o644, Data: index},
		archive.File{Name: "manifest.json", Mode: 0o644, Data: docker},
	))
}

// blobs returns an image's only layer, its configuration and its manifest, each named by its digest.
func blobs(image v1.Image) ([]archive.File, error) {
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	compressed, err := layers[0].Compressed()
	if err != nil {
		return nil, err
	}
	defer compressed.Close()
	layer, layerErr := io.ReadAll(compressed)
	config, configErr := image.RawConfigFile()
	manifest, manifestErr := image.RawManifest()
	var files []archive.File
	for _, data := range [][]byte{layer, config, manifest} {
		files = append(files, archive.File{Name: fmt.Sprintf("blobs/sha256/%x", sha256.Sum256(data)), Mode: 0o644, Data: data})
	}
	return files, errors.Join(layerErr, configErr, manifestErr)
}

func blobPath(digest v1.Hash) string { return path.Join("blobs", digest.Algorithm, digest.Hex) }
