package strategy

import (
	"math"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// blueGreen brings the new revision to full size beside the stable one, and then moves the active Service.
type blueGreen struct {
	*builder
	active, preview side
	// switched is true once the active Service leads to the new revision and load balancers have followed.
	switched bool
}

func newBlueGreen(b *builder) *blueGreen {
	return &blueGreen{builder: b, active: b.sideOf(b.Spec.BlueGreen.ActiveService), preview: b.sideOf(b.Spec.BlueGreen.PreviewService)}
}

// ungated is true when no pause or analysis applies. An active Service that has
// never been pinned has no revision to protect: the first one never came up.
func (b *blueGreen) ungated() bool {
	neverPinned := b.active.unpinned() && b.active.services[0].ManagedBy == "" && !b.everPinned()
	return b.Release.Status.PromoteFull || neverPinned && b.Stable.Revision <= 1 && b.Stable.Serving() == 0 && b.Replicas > 0
}

// mayGoLive is true when nothing but pods stands between the new revision and the active Service.
func (b *blueGreen) mayGoLive() bool {
	return b.Release.Releasing() && (b.ungated() || b.Release.Status.BlueGreen.ScaleUpPreviewCheckPoint || b.active.touches(b.Next.Hash))
}

// goesLive is true when the active Service is to lead to the new revision. A hold keeps it from going there, and does not take it back.
func (b *blueGreen) goesLive() bool {
	return b.mayGoLive() && (b.Release.Going() || b.active.touches(b.Next.Hash))
}

func (b *blueGreen) previewSize() int32 {
	if count := b.Spec.BlueGreen.PreviewReplicaCount; count != nil && b.Replicas > 0 && !b.mayGoLive() {
		return min(max(*count, 0), model.MaxReplicas)
	}
	return b.Replicas
}

func (b *blueGreen) previewReady() bool {
	return b.Next.Desired == b.previewSize() && b.Next.Serving() == b.previewSize()
}

func (b *blueGreen) wire() {
	preview := progress.Placement{Done: b.previewReady(), Wait: waitForPods(b.Next, b.previewSize())}
	b.Release, b.pending = progress.Approve(b.Release.WithTraffic(nil, nil), !b.mayGoLive(), preview)
	if !b.mayWire() || b.Release.Vacated() {
		b.nextIsActive = b.previewRoleHides() && b.active.touches(b.Next.Hash)
		return
	}
	b.noteUnavailable(b.active)
	if b.Spec.Rewiring && b.Stable.Exists() {
		b.pin(b.preview, b.Stable, "it may be about to get another role")
	} else if b.previewFollowsNext() {
		b.pin(b.preview, b.Next, "the preview follows the newest revision")
	}
	to, why := b.Stable, "it follows the stable revision"
	if b.goesLive() {
		to, why = b.Next, "the new revision is approved and at full size"
	}
	// Pods whose preview labels would keep them out of the active Service get their active role first.
	goingLive := to == b.Next && to != b.Stable && to.Serving() >= b.Replicas
	b.nextIsActive = b.previewRoleHides() && (goingLive || b.active.touches(b.Next.Hash))
	relabelling := b.nextIsActive && b.Next.Role != nil && b.Next.Role.Next != nil
	// A revision that has yet to prove itself takes traffic only at full size, even from one that has no pods.
	if to.Exists() && b.active.selects(to.Hash) ||
		!relabelling && b.canTake(b.active, to, to.Serving(), b.Replicas) && (to == b.Stable || to.Serving() >= b.Replicas && !b.holdForRise()) {
		b.pin(b.active, to, why)
	} else {
		b.waitFor(waitForPods(to, b.Replicas))
	}
	if len(b.tasks) == 0 && b.Release.Releasing() && b.active.touches(b.Next.Hash) {
		b.awaitTargets(b.Spec.BlueGreen.ActiveService)
		b.switched = b.targetsRegistered()
	}
}

// previewFollowsNext reports whether the preview Service is to lead to the newest revision, with or without pods.
func (in *Input) previewFollowsNext() bool {
	rewiring := in.Spec.Rewiring && in.Stable.Exists()
	return in.Next.Exists() && !rewiring && (in.Release.Hold() == progress.NotHeld || in.Replicas == 0)
}

// previewRoleHides reports whether previewMetadata overrides a label that the active Service selects on.
func (b *blueGreen) previewRoleHides() bool {
	for key, value := range ptr.Deref(b.Spec.BlueGreen.PreviewMetadata, v1alpha1.Metadata{}).Labels {
		for _, service := range b.active.services {
			if selected, found := service.Selector.Lookup(key); found && selected != value {
				return true
			}
		}
	}
	return false
}

func (b *blueGreen) size() {
	if b.Release.RecordFirst {
		return
	}
	const whyActive = "the active Service leads to it"
	b.resize(b.Stable, b.Replicas, b.whyServing())
	switch {
	case b.Next == b.Stable:
	case b.isActive(b.Next):
		b.resize(b.Next, b.Replicas, whyActive)
	case b.Release.Retreating():
		b.lingerAborted(b.Spec.BlueGreen.AbortScaleDownDelaySeconds)
	case b.leaks() && b.Stable.Serving() >= b.Replicas:
		b.resize(b.Next, 0, whyLeaks)
	case b.Release.Unconfirmed() || b.Release.Frozen() || b.Release.Hold() == progress.HeldByRefusedWrite:
		b.resize(b.Next, b.kept(b.Next), "the release is held at its present size")
	case b.previewSize() != b.Replicas:
		b.resize(b.Next, b.previewSize(), "previewReplicaCount holds until it is approved")
	default:
		b.resize(b.Next, b.Replicas, "it is to take all traffic")
	}
	delay := model.Delay(b.Spec.BlueGreen.ScaleDownDelaySeconds)
	places := ptr.Deref(b.Spec.BlueGreen.ScaleDownDelayRevisionLimit, math.MaxInt32)
	for _, rs := range b.Old {
		switch {
		case b.isActive(rs):
			b.resize(rs, b.Replicas, whyActive)
		case b.preview.touches(rs.Hash) || b.active.unpinned() && rs.Serving() > 0:
			b.resize(rs, b.kept(rs), "a Service still leads to it")
		case rs.Desired > 0 && places > 0:
			places--
			b.linger(rs, b.standby(rs), delay, whyReplaced)
		default:
			b.resize(rs, 0, whyReplaced)
		}
	}
}

// isActive believes status while the active Service cannot be read. It revives no revision that has been drained.
func (b *blueGreen) isActive(rs *model.ReplicaSet) bool {
	active := b.active.touches(rs.Hash) || len(b.active.services) == 0 && b.Spec.Recorded().BlueGreen.ActiveSelector == rs.Hash
	return active && (rs.Desired > 0 || rs == b.Next && b.Release.Releasing())
}

// standby keeps a replaced revision of full size at full size, so that a rollback is only a switch.
func (b *blueGreen) standby(rs *model.ReplicaSet) int32 {
	if rs.Desired == rs.SizedFor {
		return b.Replicas
	}
	return b.kept(rs)
}

func (b *blueGreen) runs() []model.RunKind {
	switch {
	case b.switched:
		return []model.RunKind{model.PostRun}
	case !b.mayGoLive() && b.previewReady() && b.preview.selects(b.Next.Hash):
		return []model.RunKind{model.PreRun}
	}
	return nil
}

func (b *blueGreen) placement() progress.Placement { return progress.Placement{Done: b.switched} }
