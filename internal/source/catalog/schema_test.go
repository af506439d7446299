package catalog

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// schema is the part of JSON Schema that says which settings there are.
type schema struct {
	Type       string            `json:"type"`
	Properties map[string]schema `json:"properties,omitempty"`
	Items      *schema           `json:"items,omitempty"`
	// Additional must be false for an object, so that a misspelt setting is refused.
	Additional *bool `json:"additionalProperties,omitempty"`
}

func schemaOf(t reflect.Type) schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Slice:
		return schema{Type: "array", Items: new(schemaOf(t.Elem()))}
	case reflect.String:
		return schema{Type: "string"}
	case reflect.Bool:
		return schema{Type: "boolean"}
	case reflect.Struct:
		object := schema{Type: "object", Properties: map[string]schema{}, Additional: new(false)}
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				object.Properties[name] = schemaOf(field.Type)
			} else {
				maps.Copy(object.Properties, schemaOf(field.Type).Properties)
			}
		}
		return object
	default:
		return schema{Type: "integer"}
	}
}

// A running controller can only log a mistake in the sources, so Helm must catch as many as it can.
func TestSchemaHasEverySettingOfASource(t *testing.T) {
	type named struct {
		Each schema `json:"additionalProperties"`
	}
	var chart struct {
		Properties struct {
			Sources    named
			Prometheus struct{ Properties struct{ Sources named } }
		}
	}
	text, err := os.ReadFile("../../../deploy/evenkeel/values.schema.json")
	if err == nil {
		err = json.Unmarshal(text, &chart)
	}
	if err != nil {
		t.Fatal(err)
	}

	namespaces := schemaOf(reflect.TypeFor[[]string]())
	entry := schema{Type: "object", Properties: map[string]schema{keyNamespaces: namespaces}, Additional: new(false)}
	for key, d := range drivers {
		entry.Properties[key] = schemaOf(reflect.TypeOf(d.config()))
	}
	if diff := cmp.Diff(entry, chart.Properties.Sources.Each); diff != "" {
		t.Errorf("sources (-code +schema):\n%s", diff)
	}
	short := schemaOf(reflect.TypeOf(drivers[keyPrometheus].config()))
	short.Properties[keyNamespaces] = namespaces
	if diff := cmp.Diff(short, chart.Properties.Prometheus.Properties.Sources.Each); diff != "" {
		t.Errorf("prometheus.sources (-code +schema):\n%s", diff)
	}
}
