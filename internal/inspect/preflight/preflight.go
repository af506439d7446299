// Package preflight reports what Evenkeel would change in a cluster, and what it
// could not run there. It asks the controller's own planners, and stores nothing.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/inspect/keda"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/kube"
)

// Level says what a finding asks of the reader.
type Level string

// The levels. Change and Problem fail a preflight.
const (
	OK Level = "ok"
	// Note is worth knowing, and harms nothing.
	Note Level = "note"
	// Change is something that Evenkeel would do to a workload.
	Change Level = "change"
	// Problem is something that would not work, or that could not be checked.
	Problem Level = "problem"
)

// Topic is a part of the report.
type Topic string

// The topics, in the order of the report.
const (
	Controllers Topic = "Controllers"
	Permissions Topic = "Permissions"
	Metrics     Topic = "Metrics"
	Autoscaling Topic = "Autoscaling"
	KEDA        Topic = "KEDA"
	Rollouts    Topic = "Rollouts"
)

// Finding is one line of the report.
type Finding struct {
	Topic Topic `json:"topic"`
	Level Level `json:"level"`
	// Object is KIND/NAME. Both it and Namespace are empty for what concerns the cluster.
	Namespace string `json:"namespace,omitempty"`
	Object    string `json:"object,omitempty"`
	Message   string `json:"message"`

	// Target is the KIND/NAME of the workload that a ScaledObject scales, and Field the part of the ScaledObject that is meant.
	Target string `json:"target,omitempty"`
	Field  string `json:"field,omitempty"`
	// Annotations can take the ScaledObject's place. IncompleteAnnotations cannot, and are a start for someone to finish.
	Annotations           map[string]string `json:"annotations,omitempty"`
	IncompleteAnnotations map[string]string `json:"incompleteAnnotations,omitempty"`
	// Values are chart values, as YAML.
	Values string `json:"values,omitempty"`
}

// YAML returns what the finding offers for pasting, or "". What is not ready for that is in comments.
func (f Finding) YAML() string {
	switch {
	case f.Annotations != nil:
		return keda.Manifest(f.Annotations, true)
	case f.IncompleteAnnotations != nil:
		return keda.Manifest(f.IncompleteAnnotations, false)
	}
	return f.Values
}

// check is one run. Each part of it that has state of its own is a type that embeds this.
type check struct {
	cluster  *kube.Cluster
	now      time.Time
	install  *install
	findings []Finding
}

// Options say what to judge by.
type Options struct {
	// Values are the chart's, as YAML, for an install that is planned. With none, the install
	// that the cluster has is judged, or else the chart's defaults.
	Values []string
	// ConfigNamespace has Argo Rollouts' ConfigMaps and Secrets. The default is the one that the
	// install is set to, or else Argo's own while it holds its Lease, or else the install's.
	ConfigNamespace string
}

// Run checks cluster.Namespace, or the whole cluster.
func Run(ctx context.Context, cluster *kube.Cluster, options Options) ([]Finding, error) {
	c := &check{cluster: cluster, now: time.Now()}
	if err := cluster.Catalog.Refresh(ctx); err != nil {
		return nil, err
	}
	if err := c.controllers(ctx, options.Values); err != nil {
		return nil, err
	}
	c.permissions(ctx)
	delivery, releases := c.delivery(ctx), &releaseCheck{check: c}
	releases.namespaceFreezes(ctx)
	used := c.autoscaling(ctx, delivery, releases)
	c.metricsServer(ctx, used)
	c.queries(delivery, used)
	kedaCheck{c}.scaledObjects(ctx)
	rollouts := &rolloutCheck{
		check: c, freezes: releases.freezes,
		configNamespace: cmp.Or(options.ConfigNamespace, c.install.configNamespace()),
		configSettled:   options.ConfigNamespace != "" || c.install.ConfigNamespace != "",
	}
	if rollouts.rollouts(ctx); rollouts.surveyed != nil {
		pluginCheck{c, rollouts.surveyed, rollouts.configNamespace}.plugins(ctx)
		notificationCheck{c, rollouts.surveyed, rollouts.configNamespace}.notifications(ctx)
	}
	releases.releasedWorkloads(ctx, rollouts.argoRuns)
	releases.loneMembers()

	order := []Topic{Controllers, Permissions, Metrics, Autoscaling, KEDA, Rollouts}
	slices.SortStableFunc(c.findings, func(a, b Finding) int { return slices.Index(order, a.Topic) - slices.Index(order, b.Topic) })
	return c.findings, ctx.Err()
}

// subject is what findings are about.
type subject struct {
	check *check
	about Finding
}

func (c *check) on(topic Topic) subject { return subject{c, Finding{Topic: topic}} }

func (s subject) of(kind, namespace, name string) subject {
	s.about.Namespace, s.about.Object = namespace, strings.ToLower(kind)+"/"+name
	return s
}

func (s subject) report(level Level, format string, args ...any) {
	s.about.Level, s.about.Message = level, view.Ended(fmt.Sprintf(format, args...))
	s.check.findings = append(s.check.findings, s.about)
}

// unread reports a failure to read, if there was one. What was not checked has not passed.
func (s subject) unread(what string, err error) bool {
	switch {
	case apierrors.IsForbidden(err):
		s.report(Problem, "Not checked: you may not read %s. Run this as someone who may", what)
	case err != nil:
		s.report(Problem, "Not checked: %s could not be read: %v", what, err)
	}
	return err != nil
}

func (c *check) serves(resource schema.GroupVersionResource) bool {
	_, served := c.cluster.Catalog.Lookup(resource.GroupResource())
	return served
}

// each visits the objects of a kind a page at a time, untyped, so that one that does not fit its Go type hides no other.
func (c *check) each(ctx context.Context, kind schema.GroupVersionKind, visit func(*unstructured.Unstructured) error, options ...client.ListOption) error {
	const pageSize = 250
	for next := ""; ; {
		var page unstructured.UnstructuredList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := c.cluster.Client.List(ctx, &page, append(options, client.Limit(pageSize), client.Continue(next))...); err != nil {
			return err
		}
		for i := range page.Items {
			if err := visit(&page.Items[i]); err != nil {
				return err
			}
		}
		if next = page.GetContinue(); next == "" {
			return nil
		}
	}
}

// typed adapts a visitor of a built-in kind.
func typed[T any](visit func(*T)) func(*unstructured.Unstructured) error {
	return func(object *unstructured.Unstructured) error {
		var value T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &value); err != nil {
			return err
		}
		visit(&value)
		return nil
	}
}

// scope is the part of the cluster that is both asked about and managed.
func (c *check) scope() client.InNamespace {
	if c.cluster.Namespace != "" {
		return client.InNamespace(c.cluster.Namespace)
	}
	return client.InNamespace(c.install.WatchNamespace)
}
