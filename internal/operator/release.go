package operator

import (
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
)

// setUpReleases prepares releases by annotation, which run behind the gate of
// Rollouts. While that is shut, the Deployments that ask for them are told so.
func (o *operator) setUpReleases() {
	o.releases = release.New(release.Config{
		Cluster: o.cluster, Events: o.events, Workloads: o.workloads,
		Install: kube.Key{Namespace: o.Namespace, Name: o.Name}, InstanceID: o.InstanceID, CopySecrets: o.CopySecrets, WhyIdle: o.whyNoRollouts,
	})
	o.leading("releases", o.releases.Advise)
}

// whyNoRollouts says why the gate has been shut for so long, or returns "" if it may be about to open.
func (o *operator) whyNoRollouts(shut time.Duration) string {
	_, served := o.cluster.Catalog.Lookup(v1alpha1.RolloutResource.GroupResource())
	switch {
	case o.Rollouts == takeover.Off:
		return plan.RolloutsOff
	case !served:
		return plan.NoCRDs
	case shut > 2*o.Lease.Duration:
		return "Evenkeel is not running Rollouts: Argo Rollouts holds its Lease, or one of the five CRDs is missing; see Evenkeel's log"
	}
	return ""
}
