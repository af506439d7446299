package preflight

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
	"evenkeel.dev/evenkeel/internal/workload"
)

// releaseKeys reports what a workload's release annotations would do.
func (c *check) releaseKeys(o *workload.Object) {
	s := c.on(Rollouts).of(o.Kind, o.Namespace, o.Name)
	for _, fault := range o.CheckRelease(nil) {
		if fault.Warning {
			s.report(Note, "%s", fault)
		} else {
			s.report(Problem, "%s", fault)
		}
	}
	if settings, _ := workload.ReleaseSettings(o.Own, o.Template, nil, o.Recreate); settings == nil || !o.Is(workload.Deployment) || o.TakenUp() {
		return
	}
	if c.install.Rollouts == takeover.Off {
		s.report(Problem, "Its release annotations would have no effect, as Rollouts are off")
	} else {
		s.report(Change, "Its release annotations would make each new pod template take their steps. No pod is replaced")
	}
}

// releasesAlone reads the release keys of Deployments and Rollouts when autoscaling is off, and so does not read them.
func (c *check) releasesAlone(ctx context.Context) {
	visit := func(whole *unstructured.Unstructured) error {
		o, err := decodeWorkload(whole)
		if err == nil && !o.Deleting && !o.StandsIn() {
			c.releaseKeys(o)
		}
		return err
	}
	c.on(Rollouts).unread("Deployments", c.each(ctx, appsv1.SchemeGroupVersion.WithKind("Deployment"), visit, c.scope()))
	// The check of Rollouts reports it if they cannot be read, or their CRD is missing.
	if c.install.Rollouts != takeover.Off {
		_ = c.each(ctx, v1alpha1.RolloutKind, visit, c.scope())
	}
}
