// Package revision identifies revisions: the hashes that name them, a digest
// that recognises one after the API server has filled in defaults, and the
// marks that the controller adds to a ReplicaSet's pod template.
package revision

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/podconfig"
)

// Sum is the state of a 32-bit FNV-1a hash. Keeping it lets a collision count
// be added later, when the template itself is no longer in memory.
type Sum uint32

const (
	emptySum Sum = 2166136261
	fnvPrime Sum = 16777619
)

func (s Sum) add(data []byte) Sum {
	for _, b := range data {
		s = (s ^ Sum(b)) * fnvPrime
	}
	return s
}

// Hash returns the label value for the sum, salted with the collision count if there is one.
func (s Sum) Hash(collisions *int32) string {
	if collisions != nil {
		var salt [8]byte
		binary.LittleEndian.PutUint32(salt[:], uint32(*collisions))
		s = s.add(salt[:])
	}
	var buffer [10]byte
	digits := strconv.AppendUint(buffer[:0], uint64(s), 10)
	for i, digit := range digits {
		digits[i] = "456789bcdf"[digit-'0']
	}
	return string(digits)
}

// SumOf returns the Sum that Digest would.
func SumOf(template *corev1.PodTemplateSpec) Sum {
	return emptySum.add(encode(podconfig.Original(template)))
}

// WithConfig returns the sum of a pod template whose pods read these versions from copies. For none it is the same.
func (s Sum) WithConfig(versions podconfig.Versions) Sum { return s.add([]byte(versions.Digest())) }

// templateSums hashes a template as Argo Rollouts 1.9 and later do, and as 1.7
// and 1.8 do, whose JSON has a null creationTimestamp in every ObjectMeta.
func templateSums(template *corev1.PodTemplateSpec) (current, legacy Sum) {
	encoded := encode(template)
	return emptySum.add(encoded), emptySum.add(withNullTimestamps(template, encoded))
}

func withNullTimestamps(template *corev1.PodTemplateSpec, encoded []byte) []byte {
	const key = `"metadata":`
	// The key precedes labels and annotations, and follows the names.
	var done []byte
	insert := func(meta []byte, names ...string) {
		at := bytes.Index(encoded, append([]byte(key), meta...))
		if at < 0 {
			return
		}
		at += len(key) + 1
		for i := 0; i < len(names); i += 2 {
			if names[i+1] != "" {
				at += len(names[i]) + len(`"":,`) + len(encode(names[i+1]))
			}
		}
		switch {
		case encoded[at-1] == '}':
			at--
			done = append(append(done, encoded[:at]...), `,"creationTimestamp":null`...)
		case encoded[at] == '}':
			done = append(append(done, encoded[:at]...), `"creationTimestamp":null`...)
		default:
			done = append(append(done, encoded[:at]...), `"creationTimestamp":null,`...)
		}
		encoded = encoded[at:]
	}
	meta := &template.ObjectMeta
	insert(encode(meta), "name", meta.Name, "generateName", meta.GenerateName, "namespace", meta.Namespace)
	for i := range template.Spec.Volumes {
		if source := template.Spec.Volumes[i].Ephemeral; source != nil && source.VolumeClaimTemplate != nil {
			insert(encode(&source.VolumeClaimTemplate.ObjectMeta))
		}
	}
	return append(done, encoded...)
}

// StepHashes are the hashes of a canary's steps.
type StepHashes struct {
	// Current is what the controller records. Legacy is what Argo Rollouts 1.8
	// recorded for the same steps: it leaves out "clusterScope: false".
	Current, Legacy string
}

// HashSteps hashes a canary's steps.
func HashSteps(steps []v1alpha1.Step) StepHashes {
	encoded := encode(steps)
	legacy := bytes.ReplaceAll(encoded, []byte(`,"clusterScope":false`), nil)
	return StepHashes{Current: emptySum.add(encoded).Hash(nil), Legacy: emptySum.add(legacy).Hash(nil)}
}

// Match reports whether a recorded hash is of these steps.
func (h StepHashes) Match(recorded string) bool { return recorded == h.Current || recorded == h.Legacy }

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("%T was decoded from JSON but cannot be encoded: %v", value, err))
	}
	return encoded
}
