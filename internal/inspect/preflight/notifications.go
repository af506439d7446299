package preflight

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/notify"
	"evenkeel.dev/evenkeel/internal/notify/config"
	"evenkeel.dev/evenkeel/internal/workload"
)

// notificationCheck is the part of a check that reads the notification ConfigMaps.
type notificationCheck struct {
	*check
	surveyed *survey
	// configNamespace is rolloutCheck's.
	configNamespace string
}

// notifications reports the entries and subscriptions that would send nothing. It sends no message.
func (c notificationCheck) notifications(ctx context.Context) {
	read := c.install.configNamespace()
	central, err := c.readNotifications(ctx, read, false)
	if err == nil && central == nil && c.configNamespace != read {
		central, err = c.readNotifications(ctx, c.configNamespace, false)
	}
	subscribed := c.subscribedRollouts()
	if err != nil && len(subscribed) == 0 || c.on(Rollouts).of("ConfigMap", c.configNamespace, config.ConfigMapName).unread("it", err) {
		return
	}
	if central == nil {
		central = config.Absent(read)
	} else {
		c.judgeNotifications(ctx, central)
	}
	for _, namespace := range slices.Sorted(maps.Keys(subscribed)) {
		set := c.notificationsFor(ctx, namespace, central)
		for _, ro := range subscribed[namespace] {
			s := c.on(Rollouts).of("Rollout", namespace, ro.Name)
			if !c.install.Notifications.Enabled {
				s.report(Problem, "It subscribes to notifications, which are turned off. Set the chart's notifications.enabled")
				continue
			}
			for _, fault := range set.Check(ro.Annotations) {
				s.report(Problem, "Its annotation %s", fault)
			}
		}
	}
}

// subscribedRollouts returns, by namespace, the install's Rollouts that have subscription annotations.
func (c notificationCheck) subscribedRollouts() map[string][]*v1alpha1.Rollout {
	all := map[string][]*v1alpha1.Rollout{}
	for _, ro := range c.surveyed.rollouts {
		if ro.Labels[v1alpha1.LabelInstanceID] == c.install.InstanceID && workload.Subscriptions(ro.Annotations) != nil {
			all[ro.Namespace] = append(all[ro.Namespace], &ro.Rollout)
		}
	}
	return all
}

// readNotifications returns nil for a ConfigMap that is missing or empty, as the one of a plain install of Argo Rollouts is.
func (c notificationCheck) readNotifications(ctx context.Context, namespace string, selfService bool) (*config.Config, error) {
	var object corev1.ConfigMap
	if err := c.cluster.Client.Get(ctx, kube.Key{Namespace: namespace, Name: config.ConfigMapName}, &object); err != nil || len(object.Data) == 0 {
		return nil, client.IgnoreNotFound(err)
	}
	return config.Parse(namespace, selfService, object.Data), nil
}

// notificationsFor judges a namespace's own ConfigMap, if it has one, and returns all that its Rollouts rely on.
func (c notificationCheck) notificationsFor(ctx context.Context, namespace string, central *config.Config) config.Set {
	if namespace == central.Namespace {
		return config.Set{central}
	}
	own, err := c.readNotifications(ctx, namespace, true)
	if c.on(Rollouts).of("ConfigMap", namespace, config.ConfigMapName).unread("it", err) || own == nil {
		return config.Set{central}
	}
	c.judgeNotifications(ctx, own)
	return config.Set{own, central}
}

func (c notificationCheck) judgeNotifications(ctx context.Context, cfg *config.Config) {
	s, options, before := c.on(Rollouts).of("ConfigMap", cfg.Namespace, config.ConfigMapName), c.install.Notifications, len(c.findings)
	switch read := c.install.configNamespace(); {
	case !options.Enabled:
		s.report(Problem, "Notifications are turned off, so it would have no effect. Set the chart's notifications.enabled")
	case cfg.SelfService && !options.SelfService:
		s.report(Problem, "Evenkeel would not read it here. Set the chart's notifications.selfService, or rollouts.configNamespace if it is for all namespaces")
	case !cfg.SelfService && cfg.Namespace != read:
		s.report(Problem, "Evenkeel looks for it in %s. Copy it there with its Secret, or set the chart's rollouts.configNamespace to %s", read, cfg.Namespace)
	}
	faults := cfg.Faults
	if secret, err := notify.ReadSecret(ctx, c.cluster.Client, cfg.Namespace); err != nil {
		s.report(Note, "The options of its services were not checked, because its Secret could not be read")
	} else {
		faults = append(cfg.CheckServices(secret), faults...)
	}
	for _, fault := range faults {
		level := Problem
		if fault.Partial {
			level = Note
		}
		s.report(level, "Its key %s", fault)
	}
	if len(c.findings) == before {
		s.report(OK, "Its %s and %s would be used", view.Count(len(cfg.Services), "service"), view.Count(len(cfg.Triggers), "trigger"))
	}
}
