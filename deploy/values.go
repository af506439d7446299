package deploy

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/yamlsize"
)

// tree is chart values, whose shape only the schema knows.
type tree = map[string]any

// MergedValues returns the release's values laid over the chart's defaults. It does not check them against the schema.
func (r Release) MergedValues() (map[string]any, error) { return mergeValues(r.Values) }

// mergeValues lays YAML documents over the defaults.
func mergeValues(layers []string) (tree, error) {
	var values tree
	if err := readYAML("values.yaml", &values); err != nil {
		return nil, err
	}
	for _, text := range layers {
		if err := yamlsize.Check([]byte(text)); err != nil {
			return nil, fmt.Errorf("read values: %w", err)
		}
		var layer tree
		if err := yaml.Unmarshal([]byte(text), &layer); err != nil {
			return nil, fmt.Errorf("read values: %w", err)
		}
		overlay(values, layer)
	}
	return values, nil
}

// loadValues merges the layers, and checks the result against the schema.
func loadValues(layers []string) (tree, error) {
	var schema spec.Schema
	values, err := mergeValues(layers)
	if err := errors.Join(err, readYAML("values.schema.json", &schema)); err != nil {
		return nil, err
	}
	if err := validate.AgainstSchema(&schema, values, strfmt.Default); err != nil {
		return nil, errors.New(strings.NewReplacer("validation failure list:\n", "", " in body", "", "\n", "; ").Replace("values: " + err.Error()))
	}
	return values, nil
}

// overlay merges as Helm does: maps key by key, and null removes a default.
func overlay(base, layer tree) {
	for key, value := range layer {
		above, isTree := value.(tree)
		below, wasTree := base[key].(tree)
		switch {
		case value == nil:
			delete(base, key)
		case isTree && wasTree:
			overlay(below, above)
		default:
			base[key] = value
		}
	}
}

// ImageValues returns the values that name an image.
func ImageValues(reference string) string {
	repository, digest, _ := strings.Cut(reference, "@")
	tag := ""
	if at := strings.LastIndex(repository, ":"); at > strings.LastIndex(repository, "/") {
		repository, tag = repository[:at], repository[at+1:]
	}
	return fmt.Sprintf("image: {repository: %q, tag: %q, digest: %q}", repository, tag, digest)
}
