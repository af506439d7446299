package preflight

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/inspect/verify"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
	"evenkeel.dev/evenkeel/internal/workload"
)

// releaseCheck is the part of a check that judges release keys. It is shown each workload that autoscaling reads.
type releaseCheck struct {
	*check
	// released are the Deployments and StatefulSets that ask for releases, or have had them. Each world has only its workload.
	released []plan.World
	// freezes has the rules of the Namespaces that have any, and groups the members of each release group.
	freezes map[string]freeze.Rules
	groups  map[kube.Key][]subject
}

// releaseKeys reports the faults of a workload's release keys. One that asks for a Rollout is kept for releasedWorkloads.
func (c *releaseCheck) releaseKeys(o *workload.Object, whole *unstructured.Unstructured) error {
	settings, faults := o.ReleaseSettings(c.install.profiles)
	switch asks := settings != nil || faults.Fatal() || o.TakenUp(); {
	case asks && o.Is(workload.Deployment):
		return typed(func(d *appsv1.Deployment) { c.released = append(c.released, plan.World{Deployment: d}) })(whole)
	case asks && o.Is(workload.StatefulSet):
		return typed(func(set *appsv1.StatefulSet) { c.released = append(c.released, plan.World{StatefulSet: set}) })(whole)
	}
	s := c.on(Rollouts).of(o.Kind, o.Namespace, o.Name)
	if reportFaults(s, o.CheckRelease(c.install.profiles)); o.Is(workload.Rollout) {
		c.rolloutKeys(s, o, whole)
	}
	return nil
}

// rolloutKeys judges the release keys of a Rollout that a user wrote. The pod template that a workloadRef names is not read.
func (c *releaseCheck) rolloutKeys(s subject, o *workload.Object, whole *unstructured.Unstructured) {
	data, _ := whole.MarshalJSON() // It came from JSON.
	if key, pod := (verify.Known{}).Config(data); pod != nil && key.Given() {
		reportFaults(s, key.Check(pod))
		c.judgeSecrets(s, key, pod)
	}
	c.judgeFreeze(s, o.Freeze(nil), c.freezes[o.Namespace])
	guards, _ := annotation.ParseGuards(o.Own, o.Template) // Its faults have been reported.
	c.join(s, guards.Group)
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

// releasesAlone reads the release keys of Deployments, StatefulSets and Rollouts when autoscaling is off, and so does not read them.
func (c *releaseCheck) releasesAlone(ctx context.Context) {
	visit := func(whole *unstructured.Unstructured) error {
		o, err := decodeWorkload(whole)
		if err != nil || o.Deleting || o.StandsIn() {
			return err
		}
		return c.releaseKeys(o, whole)
	}
	c.on(Rollouts).unread("Deployments", c.each(ctx, appsv1.SchemeGroupVersion.WithKind("Deployment"), visit, c.scope()))
	c.on(Rollouts).unread("StatefulSets", c.each(ctx, appsv1.SchemeGroupVersion.WithKind("StatefulSet"), visit, c.scope()))
	// The check of Rollouts reports it if they cannot be read, or their CRD is missing.
	if c.install.Rollouts != takeover.Off {
		_ = c.each(ctx, v1alpha1.RolloutKind, visit, c.scope())
	}
}

// releasedWorkloads reports what would become of the next pod template of each workload that asks for releases.
func (c *releaseCheck) releasedWorkloads(ctx context.Context, argoRuns bool) {
	if len(c.released) == 0 {
		return
	}
	idle, noPolicy := c.whyIdle(argoRuns), ""
	if idle == "" {
		noPolicy = c.whyNoPolicy(ctx)
	}
	for _, world := range c.released {
		w := world.Subject()
		s := c.on(Rollouts).of(w.Kind.Kind, w.Namespace, w.Name)
		world.Profiles, world.Instance, world.Ungated = c.install.profiles, c.install.InstanceID, noPolicy
		world, err := release.Survey(ctx, c.cluster, world)
		switch {
		case s.unread("its Rollout, its Services or its route", err):
		case world.Route.Forbidden:
			s.report(Problem, "Not checked: you may not read its route. Run this as someone who may")
		default:
			c.judgeWorkload(s, world, idle)
		}
	}
}

func (c *releaseCheck) judgeWorkload(s subject, world plan.World, idle string) {
	known := world.Circumstances()
	known.Idle = idle
	settings, faults := known.Workload.ReleaseSettings(known.Profiles)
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
		pods := "No pod is replaced"
		if settings != nil && len(settings.ConfigKey().Copied(world.Subject().Template)) > 0 {
			pods = "Its pods are replaced once, by ones that read copies of its configuration"
		}
		s.report(Change, "Its release annotations would make each new pod template take their steps. %s", pods)
	}
	for _, risk := range world.Risks() {
		s.report(Note, "%s", risk.Message)
	}
	if settings == nil || idle != "" {
		return
	}
	reportFaults(s, world.Advice())
	c.judgeSecrets(s, settings.ConfigKey(), world.Subject().Template)
	c.judgeFreeze(s, known.Workload.Freeze(known.Profiles), c.freezes[known.Workload.Namespace])
	c.join(s, settings.Guards.Group)
}

// whyIdle completes "because" with why the install would not run Rollouts, or returns "". A planned one brings its CRDs.
func (c *releaseCheck) whyIdle(argoRuns bool) string {
	switch {
	case c.install.Rollouts == takeover.Off:
		return plan.RolloutsOff
	case c.install.live && !c.serves(v1alpha1.RolloutResource):
		return plan.NoCRDs
	case argoRuns:
		return "Argo Rollouts holds its Lease; stop it, and set the chart's rollouts.mode to on"
	}
	return ""
}

func (c *releaseCheck) whyNoPolicy(ctx context.Context) string {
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
