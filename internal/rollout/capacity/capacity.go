// Package capacity works out what the load calls for during a release, and which pods the HPA is shown.
package capacity

import (
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// Load is the load on a Rollout, as its HPA and the last sample of its pods show it. Its methods only answer questions.
type Load struct {
	World *model.World
	Spec  *model.Spec
	model.Revisions
	Release *progress.Release
}

// Replicas is how many pods it takes to carry all traffic. That is spec.replicas, except while a release is verified
// at zero, after a revision that needs more pods has been promoted, and while the HPA cannot see all the load.
func (l *Load) Replicas() int32 {
	asked, autoscaler := l.Spec.Replicas, l.World.Autoscaler
	switch {
	case l.Release.VerifiesAsleep():
		return max(ptr.Deref(autoscaler, hpa.Autoscaler{}).Min, 1)
	case asked == 0 || autoscaler == nil:
		return asked
	}
	size := asked
	if autoscaler.OnDeployment {
		size = l.followed()
	} else if l.narrowed() || l.Spec.Canary != nil && l.Spec.Rollout.Condition(model.ConditionSizeHeld).Type != "" {
		size = max(size, min(l.keptSize(), autoscaler.Max))
	}
	// The promoted revision is measured against the kept size, since spec.replicas may be too low until it is corrected.
	if !l.Release.Updating() && l.Hot(l.Next, size) {
		size = max(size, min(hpa.Pods(l.Next.FullLoad), autoscaler.Max))
	}
	return size
}

// tolerance is the HPA's own.
func (l *Load) tolerance() hpa.Tolerance {
	if l.World.Autoscaler == nil {
		return hpa.DefaultTolerance
	}
	return l.World.Autoscaler.Tolerance
}

// exceeds and fallsShort report whether a load is outside the HPA's tolerance of so many pods.
func (l *Load) exceeds(load, pods float64) bool    { return load > (1+l.tolerance().Up)*pods }
func (l *Load) fallsShort(load, pods float64) bool { return load < (1-l.tolerance().Down)*pods }
