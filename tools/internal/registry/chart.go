package registry

import (
	"encoding/json"
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"sigs.k8s.io/yaml"
)

// Chart is a Helm chart as a registry holds it.
type Chart struct {
	blobs    []v1.Layer
	manifest []byte
}

// NewChart takes the chart's Chart.yaml and its .tgz file.
func NewChart(description, packed []byte) (Chart, error) {
	metadata, err := yaml.YAMLToJSON(description)
	if err != nil {
		return Chart{}, fmt.Errorf("read Chart.yaml: %w", err)
	}
	config := static.NewLayer(metadata, "application/vnd.cncf.helm.config.v1+json")
	content := static.NewLayer(packed, "application/vnd.cncf.helm.chart.content.v1.tar+gzip")
	configEntry, configErr := partial.Descriptor(config)
	contentEntry, contentErr := partial.Descriptor(content)
	if err := errors.Join(configErr, contentErr); err != nil {
		return Chart{}, err
	}
	manifest, err := json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: *configEntry, Layers: []v1.Descriptor{*contentEntry},
	})
	return Chart{[]v1.Layer{config, content}, manifest}, err
}

// RawManifest makes a Chart a remote.Taggable.
func (c Chart) RawManifest() ([]byte, error) { return c.manifest, nil }

// MediaType is that of the manifest.
func (Chart) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }

// PushChart stores a chart. Helm looks for it under its version.
func (r Repository) PushChart(version string, chart Chart) error {
	for _, blob := range chart.blobs {
		if err := remote.WriteLayer(r.parsed, blob, authenticated); err != nil {
			return r.explain(err)
		}
	}
	return r.explain(remote.Put(r.parsed.Tag(version), chart, authenticated))
}
