package rollout

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// configReader tells which version a ConfigMap or a Secret is at. What the object holds is dropped before each method returns.
type configReader struct {
	client client.Client
	// revisions are those of the Rollout that it reads for.
	revisions model.ReplicaSets
}

// configReading is the zero value for an object that does not exist.
type configReading struct {
	model.Source
	resourceVersion string
}

func (r configReading) exists() bool { return r.resourceVersion != "" }

func (key configKey) object() kube.Key { return kube.Key{Namespace: key.namespace, Name: key.Name} }

func blankConfig(kind podconfig.Kind) client.Object {
	if kind == podconfig.Secret {
		return &corev1.Secret{}
	}
	return &corev1.ConfigMap{}
}

// copy reads only the metadata. The ID is empty if the object is no copy of Evenkeel's.
func (r configReader) copy(ctx context.Context, key configKey) (configReading, error) {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(string(key.Kind)))
	if err := r.client.Get(ctx, key.object(), object); err != nil {
		return configReading{}, client.IgnoreNotFound(err)
	}
	return configReading{model.Source{ID: object.Labels[podconfig.LabelVersion]}, object.ResourceVersion}, nil
}

func (r configReader) source(ctx context.Context, key configKey) (reading configReading, err error) {
	object := blankConfig(key.Kind)
	if err := r.client.Get(ctx, key.object(), object); err != nil {
		return reading, client.IgnoreNotFound(err)
	}
	reading.resourceVersion, reading.Created, reading.Written = object.GetResourceVersion(), object.GetCreationTimestamp().Time, lastWritten(object)
	switch o := object.(type) {
	case *corev1.ConfigMap:
		reading.ID = podconfig.IDOf(o)
	case *corev1.Secret:
		reading.ID, err = r.secretID(ctx, key.Ref, o)
	}
	return reading, err
}

// secretID makes no digest of what a Secret holds, since whoever may read a ReplicaSet could test guesses against that.
// A Secret that equals one of its copies has that copy's ID. Any other gets one from its UID and resource version.
func (r configReader) secretID(ctx context.Context, ref podconfig.Ref, secret *corev1.Secret) (string, error) {
	fresh := podconfig.ShortSum([]string{string(secret.UID), secret.ResourceVersion})
	var copies podconfig.Copies
	for _, rs := range slices.Backward(r.revisions) {
		copies = append(copies, slices.DeleteFunc(slices.Clone(rs.Copies), func(c podconfig.Copy) bool { return c.Ref != ref })...)
	}
	if slices.ContainsFunc(copies, func(c podconfig.Copy) bool { return c.ID == fresh }) {
		return fresh, nil
	}
	compared := map[string]bool{podconfig.Absent: true}
	for _, c := range copies {
		if compared[c.ID] {
			continue
		}
		var copied corev1.Secret
		if err := r.client.Get(ctx, kube.Key{Namespace: secret.Namespace, Name: c.As}, &copied); client.IgnoreNotFound(err) != nil {
			return "", err
		}
		if compared[c.ID] = copied.Labels[podconfig.LabelVersion] == c.ID; compared[c.ID] && maps.EqualFunc(copied.Data, secret.Data, bytes.Equal) {
			return c.ID, nil
		}
	}
	return fresh, nil
}

// lastWritten goes by the managed fields. Without them, the object may have been written just now.
func lastWritten(object metav1.Object) (last time.Time) {
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	if last.IsZero() {
		return time.Now()
	}
	return last
}
