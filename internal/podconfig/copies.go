package podconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/names"
)

// The marks by which copies are known. Every later version must read them too.
const (
	// KeyCopies is the annotation on a ReplicaSet's pod template that holds its Copies as JSON. Every kind of undo
	// brings it to the workload's own pod template, where it asks for that revision's values.
	KeyCopies = "status.evenkeel.dev/config"
	// KeyStandsFor is the annotation on a ReplicaSet that an undo has returned to. It holds the Digest of the user's objects at
	// that time. For as long as they stay so, this revision's copies take their place.
	KeyStandsFor = "status.evenkeel.dev/configStandsFor"
	// LabelVersion is on each copy, and holds its ID.
	LabelVersion = "status.evenkeel.dev/configVersion"
	// KeySource is the annotation on a copy that names what it is a copy of.
	KeySource = "status.evenkeel.dev/copyOf"
)

// Absent is the ID of an optional object that does not exist. Its copy has a name, and is never made.
const Absent = "absent"

// Version is one state of an object's contents.
type Version struct {
	Ref
	// ID is the same for equal contents. That of a Secret is not made from them, and says nothing about them.
	ID string `json:"id"`
}

// IDOf returns the ID of what a ConfigMap holds.
func IDOf(configMap *corev1.ConfigMap) string {
	return ShortSum([]any{configMap.Data, configMap.BinaryData})
}

// Versions are sorted by their refs.
type Versions []Version

// ID returns that of an object, or nothing if it is not among the versions.
func (vs Versions) ID(ref Ref) string {
	if at := slices.IndexFunc(vs, func(v Version) bool { return v.Ref == ref }); at >= 0 {
		return vs[at].ID
	}
	return ""
}

// Digest stands for all the versions. It is empty for none.
func (vs Versions) Digest() string {
	if len(vs) == 0 {
		return ""
	}
	return ShortSum(vs)
}

// ShortSum digests a value that can be written as JSON. The result fits in a label, and is stored, so it must never change.
func ShortSum(value any) string {
	data, _ := json.Marshal(value) // Callers pass strings, bytes, and maps and lists of them.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:10])
}

// Copy is a revision's own, immutable copy of a version.
type Copy struct {
	Version
	// As is its name.
	As string `json:"as"`
}

// Object returns the ref of the copy itself.
func (c Copy) Object() Ref { return Ref{c.Kind, c.As} }

// Copies are those of one revision, sorted by the refs of their sources.
type Copies []Copy

// CopiesFor names the copies that a ReplicaSet gets. The digest keeps apart workloads whose names and sources would read the same when joined.
func (vs Versions) CopiesFor(replicaSet string) (copies Copies) {
	for _, v := range vs {
		copies = append(copies, Copy{v, names.Fit(v.Name, "-"+ShortSum([]string{replicaSet, v.Name, v.ID})[:10], names.Subdomain)})
	}
	return copies
}

// Versions returns what the copies are copies of.
func (cs Copies) Versions() (versions Versions) {
	for _, c := range cs {
		versions = append(versions, c.Version)
	}
	return versions
}

// CopiesOf returns the copies that a pod template records. A record that cannot be read counts as none.
func CopiesOf(template *corev1.PodTemplateSpec) (copies Copies) {
	text, found := template.Annotations[KeyCopies]
	if !found || json.Unmarshal([]byte(text), &copies) != nil || len(copies) > MaxTracked {
		return nil
	}
	return copies
}

// PointAt makes a pod template read the copies in place of their sources, and records them in it.
func (cs Copies) PointAt(template *corev1.PodTemplateSpec) {
	if len(cs) == 0 {
		return
	}
	visit(&template.Spec, func(kind Kind, name *string, _ *bool) {
		if at := slices.IndexFunc(cs, func(c Copy) bool { return c.Ref == Ref{kind, *name} }); at >= 0 {
			*name = cs[at].As
		}
	})
	record, _ := json.Marshal(cs) // It has only strings.
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, KeyCopies, string(record))
}

// Original returns a pod template as its user wrote it: with the sources in place of copies, and without their record.
// If it has no record, the result is the argument itself.
func Original(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	if _, found := template.Annotations[KeyCopies]; !found {
		return template
	}
	copies, original := CopiesOf(template), template.DeepCopy()
	visit(&original.Spec, func(kind Kind, name *string, _ *bool) {
		if at := slices.IndexFunc(copies, func(c Copy) bool { return c.Object() == Ref{kind, *name} }); at >= 0 {
			*name = copies[at].Name
		}
	})
	if delete(original.Annotations, KeyCopies); len(original.Annotations) == 0 {
		original.Annotations = nil
	}
	return original
}
