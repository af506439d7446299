// Package podconfig finds the ConfigMaps and Secrets that a pod template uses, and points it at a revision's own copies of them.
// It is pure, and never sees what those objects hold.
package podconfig

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Kind is ConfigMap or Secret.
type Kind string

// The kinds.
const (
	ConfigMap Kind = "ConfigMap"
	Secret    Kind = "Secret"
)

// Ref names an object in the workload's namespace.
type Ref struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

func (r Ref) String() string { return string(r.Kind) + "/" + r.Name }

// Compare orders refs by kind and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Name, other.Name))
}

// Join lists refs as the key config does.
func Join(refs []Ref) string {
	texts := make([]string, len(refs))
	for i, ref := range refs {
		texts[i] = ref.String()
	}
	return strings.Join(texts, ", ")
}

// Use is an object that a pod template reads.
type Use struct {
	Ref
	// Required is true if a pod cannot start without it.
	Required bool
}

// Uses returns, sorted, the objects that a pod reads through env, envFrom, volumes and projected volumes.
// Those that only the kubelet or a storage driver reads, such as imagePullSecrets, are not among them.
func Uses(pod *corev1.PodSpec) (uses []Use) {
	visit(pod, func(kind Kind, name *string, optional *bool) {
		if *name == "" {
			return
		}
		ref := Ref{kind, *name}
		at, found := slices.BinarySearchFunc(uses, ref, func(use Use, ref Ref) int { return use.Compare(ref) })
		if !found {
			uses = slices.Insert(uses, at, Use{Ref: ref})
		}
		uses[at].Required = uses[at].Required || !ptr.Deref(optional, false)
	})
	return uses
}

// visitor is shown one place in a pod that names an object. It may change the name.
type visitor func(kind Kind, name *string, optional *bool)

func visit(pod *corev1.PodSpec, see visitor) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			visitContainer(&containers[i], see)
		}
	}
	for i := range pod.Volumes {
		visitVolume(&pod.Volumes[i], see)
	}
}

func visitContainer(c *corev1.Container, see visitor) {
	for _, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			see(ConfigMap, &ref.Name, ref.Optional)
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			see(Secret, &ref.Name, ref.Optional)
		}
	}
	for _, from := range c.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			see(ConfigMap, &ref.Name, ref.Optional)
		}
		if ref := from.SecretRef; ref != nil {
			see(Secret, &ref.Name, ref.Optional)
		}
	}
}

func visitVolume(v *corev1.Volume, see visitor) {
	if ref := v.ConfigMap; ref != nil {
		see(ConfigMap, &ref.Name, ref.Optional)
	}
	if ref := v.Secret; ref != nil {
		see(Secret, &ref.SecretName, ref.Optional)
	}
	for _, source := range ptr.Deref(v.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if ref := source.ConfigMap; ref != nil {
			see(ConfigMap, &ref.Name, ref.Optional)
		}
		if ref := source.Secret; ref != nil {
			see(Secret, &ref.Name, ref.Optional)
		}
	}
}

// MaxTracked is how many objects one workload may have copies of.
const MaxTracked = 50

// Selection is what the key config asks for. Its zero value asks for nothing.
type Selection struct {
	All bool
	// Named is sorted.
	Named []Ref
}

// Given reports whether the selection asks for anything.
func (s Selection) Given() bool { return s.All || len(s.Named) > 0 }

// String returns the selection as a value of the key.
func (s Selection) String() string {
	if s.All {
		return "all"
	}
	return Join(s.Named)
}

// clusterCA is kept up to date by Kubernetes in every namespace. Pods must follow it when it is rotated, with no release.
var clusterCA = Ref{ConfigMap, "kube-root-ca.crt"}

// Selects reports whether a change to an object is to be released.
func (s Selection) Selects(ref Ref) bool {
	return s.All && ref != clusterCA || slices.Contains(s.Named, ref)
}

// Unused returns the named objects that are not among those that a pod template uses.
func (s Selection) Unused(uses []Use) []Ref {
	return slices.DeleteFunc(slices.Clone(s.Named), func(ref Ref) bool {
		return slices.ContainsFunc(uses, func(use Use) bool { return use.Ref == ref })
	})
}
