package nodes

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// reference is a pod's need for a Secret or a ConfigMap, or for one key in it.
type reference struct {
	secret    bool
	name, key string
	optional  *bool
}

func volumeReferences(pod *corev1.Pod) (all []reference) {
	for _, v := range pod.Spec.Volumes {
		if s := v.Secret; s != nil {
			all = append(all, reference{secret: true, name: s.SecretName, optional: s.Optional})
		}
		if m := v.ConfigMap; m != nil {
			all = append(all, reference{name: m.Name, optional: m.Optional})
		}
	}
	return all
}

func envReferences(pod *corev1.Pod) (all []reference) {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, from := range c.EnvFrom {
			if s := from.SecretRef; s != nil {
				all = append(all, reference{secret: true, name: s.Name, optional: s.Optional})
			}
			if m := from.ConfigMapRef; m != nil {
				all = append(all, reference{name: m.Name, optional: m.Optional})
			}
		}
		for _, variable := range c.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if s := from.SecretKeyRef; s != nil {
				all = append(all, reference{secret: true, name: s.Name, key: s.Key, optional: s.Optional})
			}
			if m := from.ConfigMapKeyRef; m != nil {
				all = append(all, reference{name: m.Name, key: m.Key, optional: m.Optional})
			}
		}
	}
	return all
}

// awaitConfig returns the state of a pod that lacks a Secret or a ConfigMap, or nil if it has them all.
func (k *kubelet) awaitConfig(ctx context.Context, pod *corev1.Pod) (*life, error) {
	l := pending(pod)
	if missing, err := k.firstMissing(ctx, pod.Namespace, volumeReferences(pod)); err != nil || missing != "" {
		return &l, err
	}
	missing, err := k.firstMissing(ctx, pod.Namespace, envReferences(pod))
	if err != nil || missing == "" {
		return nil, err
	}
	l.networked, l.first = true, waiting("CreateContainerConfigError", missing)
	return &l, nil
}

// firstMissing says which of the references leads nowhere, if any.
func (k *kubelet) firstMissing(ctx context.Context, namespace string, references []reference) (string, error) {
	for _, r := range references {
		if ptr.Deref(r.optional, false) {
			continue
		}
		kind, hasKey, err := k.lookUp(ctx, namespace, r)
		switch {
		case apierrors.IsNotFound(err):
			return fmt.Sprintf("%s %q not found", kind, r.name), nil
		case err != nil:
			return "", err
		case r.key != "" && !hasKey:
			return fmt.Sprintf("%s %q has no key %q", kind, r.name, r.key), nil
		}
	}
	return "", nil
}

func (k *kubelet) lookUp(ctx context.Context, namespace string, r reference) (kind string, hasKey bool, err error) {
	if r.secret {
		secret, err := k.client.CoreV1().Secrets(namespace).Get(ctx, r.name, metav1.GetOptions{})
		_, hasKey = secret.Data[r.key]
		return "secret", hasKey, err
	}
	configMap, err := k.client.CoreV1().ConfigMaps(namespace).Get(ctx, r.name, metav1.GetOptions{})
	_, hasKey = configMap.Data[r.key]
	return "configmap", hasKey, err
}
