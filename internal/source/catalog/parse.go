// Package catalog reads the administrator's list of sources, and follows its files as they are edited.
package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/prometheus"
	"evenkeel.dev/evenkeel/internal/yamlsize"
)

const (
	// maxSources bounds the connections, and the series of Evenkeel's own metrics.
	maxSources = 1000

	keyNamespaces = "namespaces"
	keyPrometheus = "prometheus"
	example       = `cache: {redis: {address: "redis.shop:6379"}}`
)

var errTooMany = fmt.Errorf("there are more than %d sources; remove some", maxSources)

// Catalog is the sources, by their names in lower case.
type Catalog map[string]source.Entry

// addEach adds the entries of --sources, which is the chart's value "sources", and returns the faults of single ones.
// An error is about the text as a whole.
func (c Catalog) addEach(text []byte) (faults, error) {
	written, err := readMap(text)
	switch {
	case err != nil:
		return nil, err
	case len(written) == 0:
		return nil, errors.New("there is no source in it; write one like " + example)
	case len(written) > maxSources:
		return nil, errTooMany
	}
	spellings := map[string]int{}
	for name := range written {
		spellings[strings.ToLower(name)]++
	}
	found := faults{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		key := strings.ToLower(name)
		entry, err := readEntry(written[name])
		switch {
		case err != nil && name == "sources" && len(written) == 1 && entry.Config == nil:
			return nil, errors.New(`sources: leave out this line; the file holds only what stands under it in the chart's values`)
		case spellings[key] > 1: // Neither may win, or a new entry could take over the workloads of an old one.
			found[key] = fmt.Errorf("%q is defined twice; letter case does not count", key)
		case err != nil:
			found[key] = fmt.Errorf("%s: %w", name, err)
		}
		if fault := found[key]; fault != nil {
			if entry.Config == nil { // It is of no known kind.
				continue
			}
			entry.Config = leftOut{cause: fault.Error()}
		}
		if err := c.add(name, entry); err != nil && found[key] == nil {
			found[key] = err
		}
	}
	return found, nil
}

// ParsePrometheus reads the chart's value "prometheus.sources", which is also the file of --prometheus-sources.
func ParsePrometheus(text []byte) (Catalog, error) {
	if err := yamlsize.Check(text); err != nil {
		return nil, err
	}
	var written map[string]struct {
		prometheus.Config `json:",inline"`
		Namespaces        json.RawMessage `json:"namespaces"`
	}
	if err := yaml.UnmarshalStrict(text, &written); err != nil {
		return nil, err
	}
	c := Catalog{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		entry := prometheusEntry(written[name].Config)
		var err error
		entry.Namespaces, err = readNamespaces(written[name].Namespaces)
		if err := errors.Join(err, entry.Config.Validate()); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if err := c.add(name, entry); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func prometheusEntry(config prometheus.Config) source.Entry {
	return source.Entry{Kind: drivers[keyPrometheus].kind, Config: &config}
}

func (c Catalog) add(written string, entry source.Entry) error {
	name := strings.ToLower(written)
	switch _, taken := c[name]; {
	case len(validation.IsDNS1123Label(name)) > 0:
		return fmt.Errorf("%q is not a name; use at most 63 letters, digits and dashes", written)
	case taken:
		return fmt.Errorf("%q is defined twice; --prometheus-url defines %q, and letter case does not count", name, annotation.DefaultSource)
	case name == annotation.DefaultSource && entry.Kind.Family != source.Prometheus:
		return fmt.Errorf("%q is the Prometheus of the queries that name no source; give this %s source another name", name, entry.Kind.Name)
	case len(c) == maxSources:
		return errTooMany
	}
	c[name] = entry
	return nil
}

// readMap returns the entries of a YAML map, as JSON.
func readMap(text []byte) (map[string]json.RawMessage, error) {
	if err := yamlsize.Check(text); err != nil {
		return nil, err
	}
	asJSON, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	if hasSecondDocument(text) {
		return nil, errors.New(`there are several YAML documents in it; remove each "---" between the sources`)
	}
	var written map[string]json.RawMessage
	if json.Unmarshal(asJSON, &written) != nil {
		return nil, errors.New("it is not a map from names to sources; write it like " + example)
	}
	return written, nil
}

// hasSecondDocument reports whether anything follows the first document, which is all that YAMLToJSON reads.
func hasSecondDocument(text []byte) bool {
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var document yamlv3.Node
		switch err := decoder.Decode(&document); {
		case err != nil:
			return !first && !errors.Is(err, io.EOF)
		case !first && document.Content[0].Tag != "!!null":
			return true
		}
	}
}

// readEntry sets the Kind and a Config even with an error, if it can tell which kind was meant.
func readEntry(text json.RawMessage) (entry source.Entry, err error) {
	choices := strings.Join(slices.Sorted(maps.Keys(drivers)), ", ")
	var fields map[string]json.RawMessage
	if json.Unmarshal(text, &fields) != nil {
		return entry, errors.New("is not a map; write a source like " + example)
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(key string) bool { return key == keyNamespaces })
	for _, key := range keys {
		if d, known := drivers[key]; known {
			entry.Kind, entry.Config = d.kind, d.config()
		}
	}
	if entry.Namespaces, err = readNamespaces(fields[keyNamespaces]); err != nil {
		return entry, err
	}
	for _, key := range keys {
		if _, known := drivers[key]; !known {
			return entry, fmt.Errorf("has the unknown key %q; a source has namespaces, and its settings under one of %s", key, choices)
		}
	}
	switch {
	case len(keys) == 0:
		return entry, errors.New("has no kind; put its settings under one of " + choices)
	case len(keys) > 1:
		return entry, fmt.Errorf("has the kinds %s; give each a name of its own", strings.Join(keys, " and "))
	}
	if err = decode(fields[keys[0]], entry.Config); err == nil {
		err = entry.Config.Validate()
	}
	if err != nil {
		return entry, fmt.Errorf("%s: %w", keys[0], err)
	}
	return entry, nil
}

// readNamespaces returns nil if the key is absent. One that is there but empty, as
// a template can leave it, is refused: it must not open the source to everyone.
func readNamespaces(text json.RawMessage) ([]string, error) {
	if text == nil {
		return nil, nil
	}
	var namespaces []string
	if json.Unmarshal(text, &namespaces) != nil {
		return nil, errors.New(`namespaces: is not a list of names; write it like [shop, "2048"]`)
	}
	if len(namespaces) == 0 {
		return nil, errors.New("namespaces: is empty; name some, or remove the key to open the source to all")
	}
	for _, namespace := range namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, fmt.Errorf("namespaces: %q is not the name of a namespace; list each in full, in lower case", namespace)
		}
	}
	return namespaces, nil
}

// decode fills in a kind's settings. Its errors quote no value, in case a secret was written in place of its file.
func decode(text json.RawMessage, config source.Config) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(text, config)); ok {
		return errors.New(strings.TrimPrefix(mismatch.Field+": must be "+describe(mismatch.Type), ": "))
	}
	if field := valueless(text); field != "" {
		return errors.New(field + ": has no value; give it one, which may be {} for a map, or remove it")
	}
	// The standard library would take a key in any letter case, and skip one that it does not know.
	unknown, err := strictjson.UnmarshalStrict(text, config)
	if len(unknown) > 0 {
		return fmt.Errorf("%w; check its spelling and indentation, and give secrets as files", unknown[0])
	}
	return err
}

// valueless names a setting that is null. A bare "tls:" would otherwise mean plain TCP.
func valueless(text json.RawMessage) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(text, &fields) // What is not a map has no settings.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if string(fields[name]) == "null" {
			return name
		}
		if inner := valueless(fields[name]); inner != "" {
			return name + "." + inner
		}
	}
	return ""
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text; put a number in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "a map of settings, or {}"
	default:
		return "a whole number"
	}
}
