package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/yamlsize"
)

// maxListDepth bounds the path from a document to an object in it. A List in a List takes four levels.
const maxListDepth = 20

// The places where annotations stand.
var (
	ownAnnotations      = []string{"metadata", "annotations"}
	templateAnnotations = []string{"spec", "template", "metadata", "annotations"}
)

// Set is all that was read.
type Set struct {
	Objects  []*Object
	Problems []Problem

	aliases yamlsize.Budget
}

// Err returns the first problem that is more than a warning, or nil.
func (s Set) Err() error {
	for _, problem := range s.Problems {
		if !problem.Warning {
			return fmt.Errorf("%s:%d: the document %s", problem.File, problem.Line, problem.Message)
		}
	}
	return nil
}

// Problem is something in a file that kubectl would refuse or misread.
type Problem struct {
	Position
	// Message completes a sentence that starts with "the document".
	Message string
	// Warning is set when the document was read all the same.
	Warning bool
}

// Object is one Kubernetes object. Its annotations are all strings, even where the file's were not.
type Object struct {
	unstructured.Unstructured
	// Unquoted has a fault for each annotation whose value is not a string in the file.
	Unquoted annotation.Faults

	document *document
	// path leads to it within a List.
	path []string
}

// Locate returns where an annotation stands, or else where the object's others
// do. It looks on the pod template first if told to.
func (o *Object) Locate(key string, onTemplate bool) Position {
	places := [][]string{ownAnnotations, templateAnnotations}
	if onTemplate {
		slices.Reverse(places)
	}
	for _, place := range places {
		if _, found, _ := unstructured.NestedFieldNoCopy(o.Object, append(slices.Clone(place), key)...); found {
			return o.document.locate(slices.Concat(o.path, place, []string{key})...)
		}
	}
	for _, place := range places {
		if keys, _, _ := unstructured.NestedStringMap(o.Object, place...); len(annotation.Ours(keys)) > 0 {
			return o.document.locate(slices.Concat(o.path, place)...)
		}
	}
	return o.document.locate(o.path...)
}

// LocateField returns where the field at a path stands, or as much of the path as there is.
func (o *Object) LocateField(path ...string) Position {
	return o.document.locate(slices.Concat(o.path, path)...)
}

func (s *Set) add(d *document, named bool) {
	value, keysLookRight, err := d.decode(&s.aliases)
	if err != nil {
		s.Problems = append(s.Problems, d.problem(err))
		return
	}
	objects, problems := len(s.Objects), len(s.Problems)
	s.collect(d, nil, value, named)
	if len(s.Problems) > problems && len(s.Objects) == objects {
		s.Problems[problems] = d.explain(s.Problems[problems])
	}
	if len(s.Objects) == objects {
		return
	}
	if !keysLookRight {
		s.Problems = append(s.Problems, d.keyWarnings()...)
	}
	if d.sharesLine {
		s.Problems = append(s.Problems, Problem{d.Position, "starts on the line of its ---, which kubectl refuses; start a new line", true})
	}
}

// collect adds the object at path, or the members of the list there.
func (s *Set) collect(d *document, path []string, value any, named bool) {
	fields, _ := value.(map[string]any)
	object := &Object{Unstructured: unstructured.Unstructured{Object: fields}, document: d, path: path}
	items, isList := value.([]any)
	if strings.HasSuffix(object.GetKind(), "List") {
		if items, isList = fields["items"].([]any); isList {
			path = append(slices.Clone(path), "items")
		}
	}
	switch {
	case isList && len(path) >= maxListDepth:
		if named || fields != nil {
			s.refuse(d, path, fmt.Sprintf("has its objects more than %d levels deep in lists; flatten them", maxListDepth))
		}
	case isList:
		for i, item := range items {
			// The API server leaves the kind off the items of a typed list.
			if member, ok := item.(map[string]any); ok && member["kind"] == nil && object.GetKind() != "" {
				member["apiVersion"], member["kind"] = object.GetAPIVersion(), strings.TrimSuffix(object.GetKind(), "List")
			}
			s.collect(d, append(slices.Clone(path), strconv.Itoa(i)), item, named)
		}
	case object.GetKind() != "" && object.GetAPIVersion() != "":
		object.quote(ownAnnotations, "")
		object.quote(templateAnnotations, annotation.OnTemplate)
		s.Objects = append(s.Objects, object)
	case value != nil && (named || fields["metadata"] != nil):
		s.refuse(d, path, "is not a Kubernetes object; it needs an apiVersion and a kind")
	}
}

// refuse reports a document at most once, however many members of its lists are at fault.
func (s *Set) refuse(d *document, path []string, message string) {
	if !d.refused {
		d.refused = true
		s.Problems = append(s.Problems, Problem{Position: d.locate(path...), Message: message})
	}
}

// quote turns the annotations at place into strings, and records those that were not.
func (o *Object) quote(place []string, origin string) {
	found, _, _ := unstructured.NestedFieldNoCopy(o.Object, place...)
	annotations, _ := found.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		var what string
		switch annotations[key].(type) {
		case string:
			continue
		case nil:
			annotations[key] = ""
			continue
		case int64, float64:
			what = "an unquoted number"
		case bool:
			what = "an unquoted boolean"
		default:
			what = "a list or map"
		}
		encoded, _ := json.Marshal(annotations[key]) // It came from JSON.
		annotations[key] = string(bytes.TrimSpace(encoded))
		o.Unquoted = append(o.Unquoted, annotation.Fault{Key: key, Origin: origin,
			Problem: fmt.Sprintf("is %s, which kubectl will refuse; put it in quotes: %.80q", what, annotations[key])})
	}
}
