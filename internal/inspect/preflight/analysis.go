package preflight

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/measure"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// analysisFault returns the first reason why one of a Rollout's runs could not be built.
func analysisFault(ro *model.Rollout, templates template.Set) string {
	for analysis := range ro.Analyses() {
		_, err := template.ForRollout(templates, analysis.RolloutAnalysis, &ro.Rollout, template.Hashes{Stable: "stable", Latest: "latest"}, analysis.Endless)
		// A field may be absent only until the release is under way.
		if _, absent := errors.AsType[*template.AbsentFieldError](err); err != nil && !absent {
			return analysis.Path + ": " + err.Error()
		}
	}
	return ""
}

// judgeProviders finds the metrics that the controller would fail to measure only once a release came to them.
func judgeProviders(ctx context.Context, s subject, ro *model.Rollout, templates template.Set) {
	var refs []template.Ref
	for analysis := range ro.Analyses() {
		refs = append(refs, template.Refs(analysis.Templates)...)
	}
	for _, step := range ro.CanarySteps() {
		for _, analysis := range ptr.Deref(step.Experiment, v1alpha1.ExperimentStep{}).Analyses {
			refs = append(refs, template.Ref{Name: analysis.TemplateName, Cluster: ptr.Deref(analysis.ClusterScope, false)})
		}
	}
	for seen := map[template.Ref]bool{}; len(refs) > 0; refs = refs[1:] {
		ref := refs[0]
		if seen[ref] {
			continue
		}
		seen[ref], refs = true, append(refs, template.Refs(templates[ref].Spec.Templates)...)
		for _, metric := range templates[ref].Spec.Metrics {
			judgeMetric(ctx, s, fmt.Sprintf("Metric %s of %s", metric.Name, ref), metric.Provider)
		}
	}
}

func judgeMetric(ctx context.Context, s subject, metric string, provider v1alpha1.MetricProvider) {
	if err := template.CheckProvider(provider); err != nil {
		s.report(Problem, "%s could not be measured: %v", metric, err)
	}
	if provider.CloudWatch != nil {
		s.report(Note, "%s queries CloudWatch as Evenkeel, which needs AWS_REGION and an AWS role with cloudwatch:GetMetricData. That is not checked", metric)
	}
	if secret, needed := measure.AccountSecretOf(provider); needed {
		judgeSecret(ctx, s, metric, secret)
	}
}

// judgeSecret checks that Evenkeel would find a provider's Secret, and the keys in it.
func judgeSecret(ctx context.Context, s subject, metric string, wanted measure.AccountSecret) {
	in := s.check.install
	name := kube.Key{Namespace: in.configNamespace(), Name: wanted.Name}
	if !s.check.readsSecret(ctx, name) {
		s.report(Problem, "%s could not be measured: Evenkeel may not read Secret %s. Set the chart value analysis.readSecrets", metric, name)
		return
	}
	if usesArgument(wanted.Name) {
		s.report(Note, "%s names its Secret by an argument, so that is not checked. It must be in namespace %s", metric, name.Namespace)
		return
	}
	var secret corev1.Secret
	err := s.check.cluster.Client.Get(ctx, name, &secret)
	if apierrors.IsNotFound(err) {
		s.report(Problem, "%s could not be measured: Secret %s does not exist. "+
			"Create it, or set the chart value rollouts.configNamespace to the namespace that has it, such as Argo Rollouts'", metric, name)
		return
	}
	if s.unread("Secret "+name.String(), err) {
		return
	}
	for _, key := range wanted.Required {
		if !usesArgument(key) && len(bytes.TrimSpace(secret.Data[strings.TrimSpace(key)])) == 0 {
			s.report(Problem, "%s could not be measured: Secret %s has no key %q", metric, name, key)
		}
	}
}

func usesArgument(text string) bool { return strings.Contains(text, "{{") }

// readsSecret is granted for one Secret, which may lie outside the namespace that Evenkeel watches.
func (c *check) readsSecret(ctx context.Context, name kube.Key) bool {
	if c.install.live {
		allowed, err := c.allows(ctx, &right{Namespace: name.Namespace, Verb: "get", Resource: "secrets", Name: name.Name})
		return allowed || err != nil // Where that cannot be asked, permissions has said so.
	}
	return slices.ContainsFunc(c.install.rights(), func(r right) bool {
		return r.Verb == "get" && r.Resource == "secrets" && (r.Name == "" || r.Name == name.Name) && (r.Namespace == "" || r.Namespace == name.Namespace)
	})
}
