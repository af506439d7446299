package model

import (
	stdjson "encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/quickjson"
)

// DecodeRollout digests a Rollout from its JSON. One whose spec does not fit
// its type comes back invalid, with as much as could be read, so that it still
// scales and can be aborted. It fails only for unreadable metadata or status.
func DecodeRollout(data []byte) (*Rollout, error) {
	whole, cause := DecodeWhole(data)
	if cause == nil {
		return NewRollout(whole), nil
	}
	var parts struct {
		Metadata metav1.ObjectMeta             `json:"metadata"`
		Spec     map[string]stdjson.RawMessage `json:"spec"`
		Status   v1alpha1.RolloutStatus        `json:"status"`
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return nil, fmt.Errorf("decode Rollout %s/%s: %w", parts.Metadata.Namespace, parts.Metadata.Name, err)
	}
	salvaged := v1alpha1.Rollout{ObjectMeta: parts.Metadata, Status: parts.Status}
	message := "spec: " + cause.Error()
	for _, field := range slices.Backward(slices.Sorted(maps.Keys(parts.Spec))) {
		alone := fmt.Appendf(nil, "{%q:%s}", field, parts.Spec[field])
		if err := unmarshal(alone, &v1alpha1.RolloutSpec{}); err != nil {
			message = fmt.Sprintf("spec.%s%s: Invalid value: %v", field, culprit(parts.Spec[field]), err)
		} else if err := json.Unmarshal(alone, &salvaged.Spec); err != nil {
			return nil, err
		}
	}
	ro := NewRollout(&salvaged)
	ro.Undecodable, ro.Fault.Message = true, message
	return ro, nil
}

// DecodeWhole decodes all of a Rollout or fails, and is quick whatever that holds.
func DecodeWhole(data []byte) (*v1alpha1.Rollout, error) {
	if err := v1alpha1.CheckAmounts(data); err != nil {
		return nil, err
	}
	var ro v1alpha1.Rollout
	return &ro, quickjson.Unmarshal(data, &ro)
}

var absurdAmount = regexp.MustCompile(`[eE][+-]?[0-9]{3}`)

// unmarshal first refuses quantities like 1e-999999999, which take minutes to parse and would hold up every other Rollout.
func unmarshal(data []byte, into any) error {
	if err := v1alpha1.CheckAmounts(data); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// culprit returns the path to what the schema of a pod template leaves unchecked and is wrong, if it finds that.
func culprit(template []byte) string {
	type container struct {
		Resources struct{ Limits, Requests map[string]stdjson.RawMessage }
	}
	var loose struct {
		Spec struct {
			Containers, InitContainers []container
			Volumes                    []stdjson.RawMessage
		}
	}
	_ = stdjson.Unmarshal(template, &loose) // Whatever it reads is worth a look.
	var paths []string
	for list, containers := range map[string][]container{"containers": loose.Spec.Containers, "initContainers": loose.Spec.InitContainers} {
		for i, c := range containers {
			for kind, amounts := range map[string]map[string]stdjson.RawMessage{"limits": c.Resources.Limits, "requests": c.Resources.Requests} {
				for name, amount := range amounts {
					if absurdAmount.Match(amount) || new(resource.Quantity).UnmarshalJSON(amount) != nil {
						paths = append(paths, fmt.Sprintf(".spec.%s[%d].resources.%s.%s is %.40s", list, i, kind, name, amount))
					}
				}
			}
		}
	}
	for i, volume := range loose.Spec.Volumes {
		if unmarshal(volume, &corev1.Volume{}) != nil {
			paths = append(paths, fmt.Sprintf(".spec.volumes[%d]", i))
		}
	}
	if len(paths) == 0 {
		return ""
	}
	return slices.Min(paths)
}
