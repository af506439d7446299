package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload"
)

// Kind is one scalable kind that is being watched.
type Kind struct {
	kube.Resource
	cluster      *kube.Cluster
	cache        *kube.Cache[workload.Object]
	byDeployment *kube.Index[workload.Object]
	stop         context.CancelFunc
}

func newKind(cluster *kube.Cluster, resource kube.Resource, keep func(*workload.Object) bool) *Kind {
	k := &Kind{Resource: resource, cluster: cluster}
	typeMeta := metav1.TypeMeta{APIVersion: resource.GroupVersion().String(), Kind: resource.Kind}
	k.cache = caches.Workloads(cluster, resource.GroupVersionResource, func(object client.Object) *workload.Object { return trim(typeMeta, object, keep) })
	k.byDeployment = k.cache.Index(func(o *workload.Object) []kube.Key {
		if o.WorkloadRef == nil {
			return nil
		}
		return []kube.Key{{Namespace: o.Namespace, Name: o.WorkloadRef.Deployment}}
	})
	return k
}

// trim returns nil for an object that keep refuses.
func trim(typeMeta metav1.TypeMeta, object client.Object, keep func(*workload.Object) bool) (o *workload.Object) {
	builtIn := func(meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec, replicas *int32, ready int32) *workload.Object {
		o := workload.Of(typeMeta, meta, template)
		if !keep(o) {
			return nil
		}
		o.Size = workload.SizeOf(replicas, ready)
		return o
	}
	switch w := object.(type) {
	case *appsv1.Deployment:
		if o = builtIn(&w.ObjectMeta, &w.Spec.Template, w.Spec.Replicas, w.Status.ReadyReplicas); o != nil {
			o.Stopped = w.Spec.Replicas != nil && *w.Spec.Replicas == 0
			o.ReleaseInputs, o.PodTemplate = workload.DeploymentInputs(w), workload.Fingerprint(&w.Spec.Template)
		}
	case *appsv1.StatefulSet:
		if o = builtIn(&w.ObjectMeta, &w.Spec.Template, w.Spec.Replicas, w.Status.ReadyReplicas); o != nil {
			o.ReleaseInputs, o.PodTemplate = workload.StatefulSetInputs(w), workload.Fingerprint(&w.Spec.Template)
		}
	case *appsv1.ReplicaSet:
		o = builtIn(&w.ObjectMeta, &w.Spec.Template, w.Spec.Replicas, w.Status.ReadyReplicas)
	case *corev1.ReplicationController:
		o = builtIn(&w.ObjectMeta, w.Spec.Template, w.Spec.Replicas, w.Status.ReadyReplicas)
	case *kube.RawObject:
		// Most objects have none of our keys, and are not worth decoding.
		if mentionsDomain(w.JSON) || bytes.Contains(w.JSON, []byte(`"workloadRef"`)) {
			if decoded, err := workload.Decode(w.JSON); err == nil && keep(decoded) {
				o = decoded
			}
		}
	}
	return o
}

// mentionsDomain reports whether either of our domains comes before a slash, in any letter case.
func mentionsDomain(data []byte) bool {
	for before, rest, found := bytes.Cut(data, []byte("/")); found; before, rest, found = bytes.Cut(rest, []byte("/")) {
		for _, domain := range []string{annotation.Domain, annotation.LegacyDomain} {
			if bytes.EqualFold(before[max(0, len(before)-len(domain)):], []byte(domain)) {
				return true
			}
		}
	}
	return false
}

// Synced reports whether the kind's objects have been listed.
func (k *Kind) Synced() bool { return k.cache.HasSynced() }

// Settled reports whether the kind's objects have been listed, or that has failed.
func (k *Kind) Settled() bool { return kube.Closed(k.cache.Settled()) }

// ReferringTo returns the objects whose workloadRef names a Deployment. Only Rollouts have one.
func (k *Kind) ReferringTo(deployment kube.Key) []*workload.Object {
	return k.byDeployment.List(deployment)
}

// Get returns a cached object, or nil if it is gone or has none of our keys.
func (k *Kind) Get(key kube.Key) *workload.Object { return k.cache.Get(key) }

// Read asks the server for an object, whatever keys it has.
func (k *Kind) Read(ctx context.Context, key kube.Key) (*workload.Object, error) {
	data, err := kube.Send(ctx, k.cluster.REST.Get().AbsPath(k.path(key)))
	if err != nil {
		return nil, err
	}
	return workload.Decode(data)
}

// ReadScale asks the server for an object's scale.
func (k *Kind) ReadScale(ctx context.Context, key kube.Key) (*autoscalingv1.Scale, error) {
	data, err := kube.Send(ctx, k.cluster.REST.Get().AbsPath(k.path(key), "scale"))
	if err != nil {
		return nil, err
	}
	var scale autoscalingv1.Scale
	return &scale, json.Unmarshal(data, &scale)
}

// LacksReplicas reports whether ReadScale failed because a custom resource leaves its
// replica count out. The server has no reason code for that.
func LacksReplicas(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "the spec replicas field")
}

// Rescale sets the replica count, unless the object has changed since its scale was read.
// It returns the count that the server stored, which an admission policy may have changed.
func (k *Kind) Rescale(ctx context.Context, from *autoscalingv1.Scale, replicas int32) (int32, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"replicas":%d}}`, from.ResourceVersion, replicas)
	data, err := kube.Send(ctx, k.cluster.REST.Patch(types.MergePatchType).
		AbsPath(k.path(kube.Key{Namespace: from.Namespace, Name: from.Name}), "scale").Param("fieldManager", kube.FieldOwner).Body(patch))
	if err != nil {
		return 0, err
	}
	var stored autoscalingv1.Scale
	err = json.Unmarshal(data, &stored)
	return stored.Spec.Replicas, err
}

// TouchScale sends an empty patch to an object's scale, under a field manager's name. Only admission can make it change anything.
func (k *Kind) TouchScale(ctx context.Context, key kube.Key, manager string) error {
	_, err := kube.Send(ctx, k.cluster.REST.Patch(types.MergePatchType).
		AbsPath(k.path(key), "scale").Param("fieldManager", manager).Body([]byte("{}")))
	return err
}

// ReplicasPath returns the fields that lead to the replica count in an object of the kind.
func (k *Kind) ReplicasPath(ctx context.Context) ([]string, error) {
	if !strings.Contains(k.Group, ".") { // Only built-in groups have no dot.
		return []string{"spec", "replicas"}, nil
	}
	data, err := kube.Send(ctx, k.cluster.REST.Get().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", k.GroupResource().String()))
	if err != nil {
		return nil, err
	}
	var definition struct {
		Spec struct {
			Versions []struct {
				Name         string
				Subresources struct {
					Scale struct{ SpecReplicasPath string }
				}
			}
		}
	}
	if err := json.Unmarshal(data, &definition); err != nil {
		return nil, err
	}
	for _, version := range definition.Spec.Versions {
		if fields := version.Subresources.Scale.SpecReplicasPath; version.Name == k.Version && fields != "" {
			return strings.Split(strings.TrimPrefix(fields, "."), "."), nil
		}
	}
	return nil, fmt.Errorf("%s has no scale subresource in %s", k.GroupResource(), k.Version)
}

func (k *Kind) path(key kube.Key) string {
	root := "/apis"
	if k.Group == "" {
		root = "/api"
	}
	return path.Join(root, k.Group, k.Version, "namespaces", key.Namespace, k.Resource.Resource, key.Name)
}
