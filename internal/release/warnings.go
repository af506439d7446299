package release

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/quickjson"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// This file is for those that ask about a workload's releases and run none: the webhook, on every replica, and preflight.

// Survey reads into a world all that its workload's keys lead to.
func Survey(ctx context.Context, cluster *kube.Cluster, w plan.World) (plan.World, error) {
	return survey(ctx, cluster, w, plan.World.Needs)
}

func survey(ctx context.Context, cluster *kube.Cluster, w plan.World, needsOf func(plan.World) plan.Needs) (plan.World, error) {
	raw, err := cluster.JSONClient(v1alpha1.GroupVersion)
	if err != nil {
		return w, err
	}
	s := &observation{World: w}
	err = reader{cluster, raw}.readAround(ctx, s, needsOf)
	return s.World, err
}

// WhyNoPolicy completes "because" with why an install's admission policy is not in force, or returns "". It goes by the mark
// that the leader leaves on the binding.
func WhyNoPolicy(ctx context.Context, cluster *kube.Cluster, install string) (string, error) {
	var named v1.ValidatingAdmissionPolicyBindingList
	switch err := cluster.Client.List(ctx, &named, client.MatchingFields{"metadata.name": policy.Name(install)}); {
	case meta.IsNoMatchError(err):
		return policy.NotServed, nil
	case err != nil:
		return "", fmt.Errorf("read the admission policy's binding: %w", err)
	case len(named.Items) == 0 || named.Items[0].Annotations[policy.KeyVerified] == "":
		return fmt.Sprintf("ValidatingAdmissionPolicy %s is not in force; see why in Evenkeel's log", policy.Name(install)), nil
	}
	return "", nil
}

// Warnings says what would keep the pod template of a workload that is being applied from taking its steps, or would spoil
// its release. The workloads are JSON, and oldJSON is empty for a new one. The faults of its keys are left to the caller.
func (c *Controller) Warnings(ctx context.Context, oldJSON, newJSON []byte, profiles annotation.Profiles) (warnings []string) {
	world, after := decodeWorkload(newJSON)
	if after == nil || after.Profile == "" && !hasKeys(after) {
		return nil
	}
	_, before := decodeWorkload(oldJSON)
	sameSettings := before != nil && before.ReleaseInputs == after.ReleaseInputs
	if sameSettings && before.PodTemplate == after.PodTemplate {
		return nil
	}
	known, rollout := plan.Circumstances{Workload: after, Profiles: profiles}, c.rolloutOf(after)
	settings, faults := after.ReleaseSettings(profiles)
	if known.Idle = c.WhyIdle(0); known.Idle == "" {
		known.Idle = c.advisor.whyIdle()
	}
	known.NoPolicy, known.TakenUp = c.policy.Problem(), rollout != nil
	if rollout != nil && sameSettings {
		known.Invalid = rollout.Invalid
	}
	// A new image on a workload whose releases are in order costs no request.
	inOrder := sameSettings && rollout != nil && rollout.Invalid == ""
	if asks := settings != nil || faults.Fatal(); asks && !inOrder && known.Idle == "" {
		risks, err := c.lookAround(ctx, world, before == nil, &known)
		if err != nil {
			log.FromContext(ctx).V(1).Info("Cannot tell whether the workload's releases can be carried out", "reason", err.Error())
		}
		warnings = risks
	}
	world.Profiles = profiles
	advice := world.Advice()
	if settings != nil && !c.CopySecrets {
		advice = append(settings.ConfigKey().CheckWithoutSecrets(world.Subject().Template), advice...)
	}
	for _, fault := range advice {
		warnings = append(warnings, fault.String())
	}
	if before == nil {
		known.Unresolved = nil // Its first revision takes no steps, and the same apply may be about to make what is missing.
	}
	switch verdict := plan.Judge(known); {
	case verdict.Gate != "":
		return slices.Insert(warnings, 0, verdict.Event.Message)
	case known.Unresolved != nil:
		return slices.Insert(warnings, 0, known.Unresolved.String())
	}
	return warnings
}

// lookAround adds to the circumstances what only the API server can tell, and returns the risks.
func (c *Controller) lookAround(ctx context.Context, world plan.World, isNew bool, known *plan.Circumstances) (risks []string, _ error) {
	world.Profiles, world.Instance, world.Ungated = known.Profiles, c.InstanceID, known.NoPolicy
	world, err := c.glance(ctx, world, isNew)
	if err == nil && world.Ungated == "" && !c.releasing.Load() { // Only the leader keeps the policy.
		world.Ungated, err = WhyNoPolicy(ctx, c.Cluster, c.Install.Name)
	}
	if err != nil {
		return nil, err
	}
	invalid := known.Invalid
	*known = world.Circumstances()
	known.Invalid = invalid
	for _, risk := range world.Risks() {
		risks = append(risks, risk.Message)
	}
	return risks, nil
}

// glance is Survey for a user who is waiting. It takes the watch's word that there
// is no borrower, and does not look for what a new workload may yet be about to get.
func (c *Controller) glance(ctx context.Context, w plan.World, isNew bool) (plan.World, error) {
	return survey(ctx, c.Cluster, w, func(w plan.World) plan.Needs {
		needs := w.Needs()
		needs.Borrower = needs.Borrower && !c.seemsUnborrowed(client.ObjectKeyFromObject(w.Deployment))
		if isNew {
			needs.Route, needs.Services = nil, nil
		}
		return needs
	})
}

// rolloutOf returns the cached Rollout that Evenkeel made for a workload, or nil.
func (c *Controller) rolloutOf(o *workload.Object) *workload.Object {
	ro := c.cached(watch.Ref{Kind: workload.Rollout, Key: kube.Key{Namespace: o.Namespace, Name: o.Name}})
	if ro == nil || !o.Is(ro.Controller) {
		return nil
	}
	return ro
}

// decodeWorkload returns a world that has only the workload. The object is nil for anything but a Deployment or a StatefulSet.
func decodeWorkload(data []byte) (plan.World, *workload.Object) {
	var head metav1.TypeMeta
	var world plan.World
	err := quickjson.Unmarshal(data, &head)
	switch workload.KindOf(head.APIVersion, head.Kind) {
	case workload.Deployment:
		err = quickjson.Unmarshal(data, &world.Deployment)
	case workload.StatefulSet:
		err = quickjson.Unmarshal(data, &world.StatefulSet)
	}
	if err != nil || world.Deployment == nil && world.StatefulSet == nil {
		return world, nil
	}
	whole := world.Subject()
	o := whole.Trimmed()
	o.PodTemplate = workload.Fingerprint(whole.Template)
	// The pod template's labels are left out, as many charts change one with every release.
	o.ReleaseInputs = workload.Fingerprint(o.Own.Release(), o.Template.Release(), o.Profile, o.Strategy, whole.Partition,
		whole.Instance(), workload.ClaimsOf(&whole.Template.Spec))
	return world, o
}
