package catalog

import (
	"errors"
	"fmt"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/deploy"
)

// OfRelease reads a release's sources as the controller would, and so finds faults that the chart's schema cannot.
// Call it before Render, as its errors are the clearer. Values of the wrong type are left for Render to refuse.
func OfRelease(release deploy.Release) (Catalog, error) {
	values, err := release.MergedValues()
	if err != nil {
		return nil, err
	}
	prometheus, _ := values["prometheus"].(map[string]any)
	address, _ := prometheus["url"].(string)
	servers, serversErr := fileOf(prometheus["sources"])
	sources, sourcesErr := fileOf(values["sources"])
	if err := errors.Join(serversErr, sourcesErr); err != nil {
		return nil, err
	}
	all, err := OfValues(address, servers, sources)
	if err != nil {
		return nil, fmt.Errorf("values: %w", err)
	}
	return all, nil
}

// fileOf returns the file that the chart makes of a map of sources, or nil if it makes none.
func fileOf(value any) ([]byte, error) {
	if sources, _ := value.(map[string]any); len(sources) > 0 {
		return yaml.Marshal(sources)
	}
	return nil, nil
}
