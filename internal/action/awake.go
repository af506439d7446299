package action

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/annotation"
)

// KeepAwake sets awakeUntil on a workload or a Namespace, or with the zero time removes it. It reports whether that changed the object.
//
// It means the same whatever came just before, so its write has no precondition.
func (s *Sender) KeepAwake(ctx context.Context, kind schema.GroupVersionKind, name types.NamespacedName, until time.Time) (changed bool, err error) {
	object, err := s.reader.get(ctx, kind, name.Namespace, name.Name)
	if err != nil {
		return false, err
	}
	patch := fields{}
	for key := range object.GetAnnotations() {
		if strings.EqualFold(key, annotation.KeyAwakeUntil) { // Letter case does not count in a key, so two spellings would clash.
			patch[key] = nil
		}
	}
	if value := until.UTC().Format(time.RFC3339); !until.IsZero() {
		if patch[annotation.KeyAwakeUntil] = value; object.GetAnnotations()[annotation.KeyAwakeUntil] == value {
			delete(patch, annotation.KeyAwakeUntil)
		}
	}
	if len(patch) > 0 {
		if err := s.client.Patch(ctx, object, encode(types.MergePatchType, fields{"metadata": fields{"annotations": patch}})); err != nil {
			return false, err
		}
	}
	s.disownObject(ctx, object)
	return len(patch) > 0, nil
}
