package compatibility

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Helm refuses a value that the chart's schema lacks, so the schema has them all.
func TestChartValues(t *testing.T) {
	text, err := os.ReadFile("../../deploy/evenkeel/values.schema.json")
	must(t, err)
	var schema spec.Schema
	must(t, json.Unmarshal(text, &schema))
	checkList(t, "values", chartValues(t, "", &schema))
}

// chartValues lists the values at and below a path with their types, and the choices of each as PATH=CHOICE.
func chartValues(t *testing.T, path string, schema *spec.Schema) (values []string) {
	if schema.Ref.String() != "" || len(schema.OneOf)+len(schema.AnyOf)+len(schema.AllOf) > 0 {
		t.Errorf("the schema of %s refers to others or combines them, which chartValues does not follow", path)
	}
	if path != "" {
		for _, kind := range schema.Type {
			values = append(values, path+" "+kind)
		}
	}
	for _, choice := range schema.Enum {
		values = append(values, fmt.Sprintf("%s=%v", path, choice))
	}
	for name, property := range schema.Properties {
		values = append(values, chartValues(t, strings.TrimPrefix(path+"."+name, "."), &property)...)
	}
	if more := schema.AdditionalProperties; more != nil && more.Schema != nil {
		values = append(values, chartValues(t, path+".NAME", more.Schema)...)
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		values = append(values, chartValues(t, path+"[]", schema.Items.Schema)...)
	}
	return values
}
