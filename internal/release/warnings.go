package release

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/internal/workload"
)

// This file is for those that ask about a Deployment's releases and run none: the webhook, on every replica, and preflight.

// Survey reads into a world all that its Deployment's keys lead to.
func Survey(ctx context.Context, cluster *kube.Cluster, w plan.World) (plan.World, error) {
	raw, err := cluster.JSONClient(v1alpha1.GroupVersion)
	if err != nil {
		return w, err
	}
	s := &observation{World: w}
	err = reader{cluster, raw}.readAround(ctx, s)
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

// Warnings says what would keep the pod template of a Deployment that is being applied from taking its steps, or would spoil
// its release. The Deployments are JSON, and oldJSON is empty for a new one. The faults of its keys are left to the caller.
func (c *Controller) Warnings(ctx context.Context, oldJSON, newJSON []byte, profiles annotation.Profiles) (warnings []string) {
	d, after := decodeDeployment(newJSON)
	_, before := decodeDeployment(oldJSON)
	if after == nil || after.Profile == "" && !hasKeys(after) {
		return nil
	}
	sameSettings := before != nil && before.ReleaseInputs == after.ReleaseInputs
	if sameSettings && before.PodTemplate == after.PodTemplate {
		return nil
	}
	known, rollout := plan.Circumstances{Deployment: after, Profiles: profiles}, c.rolloutOf(after)
	settings, faults := workload.ReleaseSettings(after.Own, after.Template, profiles, after.Recreate)
	if known.Idle = c.WhyIdle(0); known.Idle == "" {
		known.Idle = c.advisor.whyIdle()
	}
	known.NoPolicy, known.TakenUp = c.policy.Problem(), rollout != nil
	if rollout != nil && sameSettings {
		known.Invalid = rollout.Invalid
	}
	// A new image on a Deployment whose releases are in order costs no request.
	inOrder := sameSettings && rollout != nil && rollout.Invalid == ""
	if asks := settings != nil || faults.Fatal(); asks && !inOrder && known.Idle == "" {
		risks, err := c.lookAround(ctx, d, &known)
		if err != nil {
			log.FromContext(ctx).V(1).Info("Cannot tell whether the Deployment's releases can be carried out", "reason", err.Error())
		}
		warnings = risks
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
func (c *Controller) lookAround(ctx context.Context, d *appsv1.Deployment, known *plan.Circumstances) (risks []string, _ error) {
	world, err := Survey(ctx, c.Cluster, plan.World{Deployment: d, Profiles: known.Profiles, Instance: c.InstanceID, Ungated: known.NoPolicy})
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

// rolloutOf returns the cached Rollout that Evenkeel made for a Deployment, or nil.
func (c *Controller) rolloutOf(d *workload.Object) *workload.Object {
	if kind := c.Workloads.Kind(workload.Rollout); kind != nil {
		if ro := kind.Get(kube.Key{Namespace: d.Namespace, Name: d.Name}); ro != nil && ro.StandsIn() {
			return ro
		}
	}
	return nil
}

// decodeDeployment returns nils for anything else.
func decodeDeployment(data []byte) (*appsv1.Deployment, *workload.Object) {
	d := &appsv1.Deployment{}
	if json.Unmarshal(data, d) != nil {
		return nil, nil
	}
	o := workload.Of(d.TypeMeta, &d.ObjectMeta, &d.Spec.Template)
	o.Recreate = d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	o.PodTemplate = workload.Fingerprint(&d.Spec.Template)
	// The pod template's labels are left out, as many charts change one with every release.
	o.ReleaseInputs = workload.Fingerprint(o.Own.Release(), o.Template.Release(), o.Profile, o.Recreate,
		d.Labels[v1alpha1.LabelInstanceID], workload.ClaimsOf(&d.Spec.Template.Spec))
	return d, o
}
