package handback

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// This file is about a Deployment whose stable revision reads copies of its ConfigMaps and Secrets.
// Kubernetes replaces those pods by ones that read the user's own objects, whatever these hold by then.

// copies returns those that the stable pods read, and that Kubernetes would take them off.
func (d *deployment) copies() podconfig.Copies {
	if d.stable == nil {
		return nil
	}
	stable := &d.stable.Spec.Template
	if slices.Equal(podconfig.Uses(&stable.Spec), podconfig.Uses(&d.Spec.Template.Spec)) { // An undo has made the Deployment name them too.
		return nil
	}
	return podconfig.CopiesOf(stable)
}

// whyValuesUnapproved completes "configuration that", or returns "" if the user's objects have the stable revision's values.
func (d *deployment) whyValuesUnapproved() string {
	switch {
	case len(d.copies()) == 0:
		return ""
	case d.stable.Annotations[podconfig.KeyStandsFor] != "":
		return "was undone"
	case len(d.edited) > 0, d.unread && slices.ContainsFunc(d.sets, d.followsWithOtherValues):
		return whyUnapproved(d.record)
	}
	return ""
}

// followsWithOtherValues reports whether a ReplicaSet is of a release after the stable revision, and has other values than that.
func (d *deployment) followsWithOtherValues(rs *appsv1.ReplicaSet) bool {
	return model.NewReplicaSet(rs).Revision > model.NewReplicaSet(d.stable).Revision &&
		!slices.Equal(podconfig.CopiesOf(&rs.Spec.Template).Versions(), d.copies().Versions())
}

// compareCopies notes which of the user's objects no longer have the values of their copies. No controller may have seen that yet.
func (d *deployment) compareCopies(ctx context.Context, api client.Client) error {
	for _, c := range d.copies() {
		copied, err := readValues(ctx, api, d.Namespace, c.Object())
		var live map[string]any
		if err == nil {
			live, err = readValues(ctx, api, d.Namespace, c.Ref)
		}
		switch {
		case apierrors.IsForbidden(err):
			d.unread = true
		case err != nil:
			return fmt.Errorf("%s: compare %s with its copy: %w", d, c.Ref, err)
		case copied == nil && c.ID != podconfig.Absent:
			d.unread = true
		case !reflect.DeepEqual(live, copied):
			d.edited = append(d.edited, c.Ref)
		}
	}
	return nil
}

// readValues returns what pods can read of an object, or nil if it does not exist.
func readValues(ctx context.Context, api client.Client, namespace string, ref podconfig.Ref) (map[string]any, error) {
	var object unstructured.Unstructured
	object.SetAPIVersion("v1")
	object.SetKind(string(ref.Kind))
	if err := api.Get(ctx, kube.Key{Namespace: namespace, Name: ref.Name}, &object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return map[string]any{"data": object.Object["data"], "binaryData": object.Object["binaryData"]}, nil
}
