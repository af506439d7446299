package preflight

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
)

// leases says who runs Rollouts, by Argo's Lease.
func (c *rolloutCheck) leases(ctx context.Context) {
	s, in := c.on(Controllers), c.install
	var leases []takeover.Lease
	renewed := map[kube.Key]time.Time{}
	for _, name := range slices.Compact([]string{takeover.LeaseName(""), takeover.LeaseName(in.InstanceID)}) {
		if s.unread("Leases, which show whether Argo Rollouts is running", c.each(ctx, coordinationv1.SchemeGroupVersion.WithKind("Lease"), typed(func(l *coordinationv1.Lease) {
			key := client.ObjectKeyFromObject(l)
			leases = append(leases, takeover.Lease{NamespacedName: key, Holder: ptr.Deref(l.Spec.HolderIdentity, "")})
			if l.Spec.RenewTime != nil {
				renewed[key] = l.Spec.RenewTime.Time
			}
		}), client.MatchingFields{"metadata.name": name})) {
			return
		}
	}
	blocker := takeover.Judge(in.Rollouts, in.InstanceID, leases).Blocker
	for _, lease := range leases {
		about, running := s.of("Lease", lease.Namespace, lease.Name), c.now.Sub(renewed[lease.NamespacedName]) < time.Minute
		c.argoRuns = c.argoRuns || lease.HeldByArgo() && (blocker.Name != "" || running && in.live)
		if lease.HeldByArgo() && !c.configSettled {
			c.configNamespace = lease.Namespace // The Lease of the install's own instance id comes last.
		}
		switch {
		case !lease.HeldByArgo():
		case running && blocker.Name != "":
			about.report(Note, "Argo Rollouts is running, so Evenkeel leaves Rollouts to it. To switch, stop it and set the chart's rollouts.mode to on")
		case running:
			about.report(Note, "Argo Rollouts is running. Evenkeel takes Rollouts over once it stops")
		case blocker.Name != "":
			about.report(Problem, "Argo Rollouts has stopped but still holds its Lease, so nothing runs Rollouts. Start it, or set the chart's rollouts.mode to on")
		}
	}
}
