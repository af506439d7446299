package preflight

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/release"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
	"evenkeel.dev/evenkeel/internal/workload"
)

// releaseKeys reports the faults of a workload's release keys. A Deployment that asks for releases is kept for deployments.
func (c *check) releaseKeys(o *workload.Object, whole *unstructured.Unstructured) error {
	settings, faults := o.ReleaseSettings(c.install.profiles)
	if o.Is(workload.Deployment) && (settings != nil || faults.Fatal() || o.TakenUp()) {
		return typed(func(d *appsv1.Deployment) { c.released = append(c.released, d) })(whole)
	}
	reportFaults(c.on(Rollouts).of(o.Kind, o.Namespace, o.Name), o.CheckRelease(c.install.profiles))
	return nil
}

func reportFaults(s subject, faults annotation.Faults) {
	for _, fault := range faults {
		if fault.Warning {
			s.report(Note, "%s", fault)
		} else {
			s.report(Problem, "%s", fault)
		}
	}
}

// releasesAlone reads the release keys of Deployments and Rollouts when autoscaling is off, and so does not read them.
func (c *check) releasesAlone(ctx context.Context) {
	visit := func(whole *unstructured.Unstructured) error {
		o, err := decodeWorkload(whole)
		if err != nil || o.Deleting || o.StandsIn() {
			return err
		}
		return c.releaseKeys(o, whole)
	}
	c.on(Rollouts).unread("Deployments", c.each(ctx, appsv1.SchemeGroupVersion.WithKind("Deployment"), visit, c.scope()))
	// The check of Rollouts reports it if they cannot be read, or their CRD is missing.
	if c.install.Rollouts != takeover.Off {
		_ = c.each(ctx, v1alpha1.RolloutKind, visit, c.scope())
	}
}

// deployments reports what would become of the next pod template of each Deployment that asks for releases.
func (c *check) deployments(ctx context.Context) {
	if len(c.released) == 0 {
		return
	}
	idle, noPolicy := c.whyIdle(), ""
	if idle == "" {
		noPolicy = c.whyNoPolicy(ctx)
	}
	for _, d := range c.released {
		s := c.on(Rollouts).of("Deployment", d.Namespace, d.Name)
		world := plan.World{Deployment: d, Profiles: c.install.profiles, Instance: c.install.InstanceID, Ungated: noPolicy}
		world, err := release.Survey(ctx, c.cluster, world)
		switch {
		case s.unread("its Rollout, its Services or its route", err):
		case world.Route.Forbidden:
			s.report(Problem, "Not checked: you may not read its route. Run this as someone who may")
		default:
			judgeDeployment(s, world, idle)
		}
	}
}

func judgeDeployment(s subject, world plan.World, idle string) {
	known := world.Circumstances()
	known.Idle = idle
	_, faults := known.Workload.ReleaseSettings(known.Profiles)
	if known.Unresolved != nil {
		faults = append(faults, *known.Unresolved)
	}
	switch verdict := plan.Judge(known); {
	case known.WantedInstance != known.Instance && known.TakenUp: // Its own install releases it.
	case verdict.Gate != "":
		s.report(Problem, "%s", verdict.Event.Message)
	case known.TakenUp:
		reportFaults(s, faults)
	default:
		reportFaults(s, faults)
		s.report(Change, "Its release annotations would make each new pod template take their steps. No pod is replaced")
	}
	for _, risk := range world.Risks() {
		s.report(Note, "%s", risk.Message)
	}
}

// whyIdle completes "because" with why the install would not run Rollouts, or returns "". A planned one brings its CRDs.
func (c *check) whyIdle() string {
	switch {
	case c.install.Rollouts == takeover.Off:
		return plan.RolloutsOff
	case c.install.live && !c.serves(v1alpha1.RolloutResource):
		return plan.NoCRDs
	case c.argoRuns:
		return "Argo Rollouts holds its Lease; stop it, and set the chart's rollouts.mode to on"
	}
	return ""
}

func (c *check) whyNoPolicy(ctx context.Context) string {
	if !c.serves(admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicies")) {
		return policy.NotServed
	}
	if !c.install.live {
		return ""
	}
	why, err := release.WhyNoPolicy(ctx, c.cluster, c.install.Name)
	c.on(Rollouts).unread("ValidatingAdmissionPolicyBindings, which show whether releases are gated", err)
	return why
}
