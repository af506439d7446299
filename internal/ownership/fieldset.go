package ownership

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fieldSet is a set of fields as managedFields spells it, such as {"f:spec":{"f:replicas":{}}}.
// Its methods take and return the fields' names without the prefix.
type fieldSet map[string]fieldSet

const fieldPrefix = "f:"

// fieldsOf returns nil for an entry that cannot be read.
func fieldsOf(entry metav1.ManagedFieldsEntry) fieldSet {
	var set fieldSet
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &set) != nil {
		return nil
	}
	return set
}

func (s fieldSet) encode() *metav1.FieldsV1 {
	encoded, _ := json.Marshal(s) // It has nothing that can fail to encode.
	return metav1.NewFieldsV1(string(encoded))
}

func (s fieldSet) at(path ...string) fieldSet {
	for _, name := range path {
		s = s[fieldPrefix+name]
	}
	return s
}

func (s fieldSet) has(path ...string) bool { return s.at(path...) != nil }

func (s fieldSet) children(path ...string) (names []string) {
	for key := range s.at(path...) {
		if name, isField := strings.CutPrefix(key, fieldPrefix); isField {
			names = append(names, name)
		}
	}
	return names
}

// remove reports whether the set had the field. It also drops the parents that it leaves
// empty, since an empty set stands for the parent field itself.
func (s fieldSet) remove(path ...string) bool {
	key := fieldPrefix + path[0]
	child, found := s[key]
	if !found || len(path) > 1 && !child.remove(path[1:]...) {
		return false
	}
	if len(path) == 1 || len(child) == 0 {
		delete(s, key)
	}
	return true
}
