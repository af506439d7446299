package action

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/internal/kube"
)

// disown gives up the fields that this command or an earlier one wrote, so that the next Helm upgrade does not conflict.
// A failure does not fail the command, which has taken effect. The controller, or else the next command, makes up for it.
func (s *Sender) disown(ctx context.Context, r *release) {
	s.disownObject(ctx, r.object)
	if r.source.err == nil && r.source.object != r.object {
		s.disownObject(ctx, r.source.object)
	}
}

// disownObject leaves its argument as it is. Conflicts are common, as controllers answer a new spec with a new status.
func (s *Sender) disownObject(ctx context.Context, object *unstructured.Unstructured) {
	latest := object.DeepCopy()
	for range maxTries {
		if !apierrors.IsConflict(kube.Disown(ctx, s.client, latest)) {
			return
		}
		var err error
		if latest, err = s.reader.get(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName()); err != nil {
			return
		}
	}
}
