package catalog_test

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/source/catalog"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

// test/docs renders these examples with the chart, whose schema checks less than the controller does.
func TestTheManualsExamplesAreAccepted(t *testing.T) {
	page, err := os.ReadFile("../../../docs/sources.md")
	sourcetest.Must(t, err)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("found no example")
	}
	for _, example := range examples {
		var values struct{ Sources json.RawMessage }
		sourcetest.Must(t, yaml.Unmarshal(example[1], &values))
		if sources, err := catalog.OfValues("", nil, values.Sources); err != nil || len(sources) == 0 {
			t.Errorf("got %d sources and the error %v from\n%s", len(sources), err, example[1])
		}
	}
}
