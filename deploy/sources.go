package deploy

import (
	"errors"
	"fmt"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/source/catalog"
)

// Sources reads the release's sources as the controller would, and so finds faults that the schema cannot.
// Call it before Render, as its errors are the clearer. Values of the wrong type are left for Render to refuse.
func (r Release) Sources() (catalog.Catalog, error) {
	values, err := mergeValues(r.Values)
	if err != nil {
		return nil, err
	}
	prometheus, _ := values["prometheus"].(tree)
	address, _ := prometheus["url"].(string)
	servers, serversErr := fileOf(prometheus["sources"])
	sources, sourcesErr := fileOf(values["sources"])
	if err := errors.Join(serversErr, sourcesErr); err != nil {
		return nil, err
	}
	all, err := catalog.OfValues(address, servers, sources)
	if err != nil {
		return nil, fmt.Errorf("values: %w", err)
	}
	return all, nil
}

// fileOf returns the file that the chart makes of a map of sources, or nil if it makes none.
func fileOf(value any) ([]byte, error) {
	if sources, _ := value.(tree); len(sources) > 0 {
		return yaml.Marshal(sources)
	}
	return nil, nil
}
