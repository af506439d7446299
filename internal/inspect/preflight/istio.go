package preflight

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
)

// labelIstioPrimary marks the Secret by which Argo Rollouts finds the cluster that has Istio's objects.
const labelIstioPrimary = "istio.argoproj.io/primary-cluster"

// istioPrimary checks that Evenkeel would look for Istio's objects where Argo Rollouts does. It does not connect there.
func (c *rolloutCheck) istioPrimary(ctx context.Context, rollouts []*model.Rollout) {
	used := slices.ContainsFunc(rollouts, func(ro *model.Rollout) bool { return ro.TrafficRouting() != nil && ro.TrafficRouting().Istio != nil })
	level := Note
	if used {
		level = Problem
	}
	if name := c.install.Routers.IstioPrimarySecret.Name; name != "" {
		c.judgePrimarySecret(ctx, kube.Key{Namespace: c.install.configNamespace(), Name: name}, level)
		return
	}
	// Argo Rollouts takes the Secret from any namespace that it watches, whichever one the user asks about.
	var labelled metav1.PartialObjectMetadataList
	labelled.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := c.cluster.Client.List(ctx, &labelled, client.InNamespace(c.install.WatchNamespace), client.MatchingLabels{labelIstioPrimary: "true"})
	if used {
		c.on(Rollouts).unread("Secrets, of which one may lead to Istio's primary cluster", err)
	}
	for _, secret := range labelled.Items {
		c.on(Rollouts).of("Secret", secret.Namespace, secret.Name).report(level,
			"Its label %s has Argo Rollouts route Istio in another cluster, and Evenkeel would look in this one. If an administrator made it, "+
				"set the chart's traffic.istio.primaryClusterSecret to %s and rollouts.configNamespace to %s", labelIstioPrimary, secret.Name, secret.Namespace)
	}
}

func (c *rolloutCheck) judgePrimarySecret(ctx context.Context, key kube.Key, level Level) {
	s := c.on(Rollouts).of("Secret", key.Namespace, key.Name)
	var secret corev1.Secret
	switch err := c.cluster.Client.Get(ctx, key, &secret); {
	case apierrors.IsNotFound(err):
		s.report(level, "It does not exist, so Rollouts that use Istio would be held. If it is in another namespace, set the chart's rollouts.configNamespace")
	case s.unread("the Secret of Istio's primary cluster", err):
	default:
		if _, err := routers.RemoteConfig(secret.Data); err != nil {
			s.report(level, "It %v", err)
		} else {
			s.report(OK, "It has a kubeconfig for Istio's primary cluster, which was not tried")
		}
	}
}
