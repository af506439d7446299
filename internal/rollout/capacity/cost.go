package capacity

import (
	"fmt"

	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// leastCores is what a pod must use for work to stand out from idling.
const leastCores = 0.02

// idleScatter is how many times as much CPU one idle pod may use as another.
const idleScatter = 1.25

// Cost compares the CPU of a canary's newest revision with the stable one's.
func (l *Load) Cost() progress.Cost {
	if !l.Shared() {
		return progress.Cost{}
	}
	next, stable := l.read(l.Next, cores), l.read(l.Stable, cores)
	if !next.known || !stable.known || !l.readUnderSplit() {
		if why := l.unmeasurable(); why != "" {
			return progress.Cost{Kind: progress.CostUnmeasurable, Why: why}
		}
		return progress.Cost{}
	}
	// Each revision's CPU if it had all traffic, and what a canary pod would use if it cost the same as a stable one.
	nextAll, stableAll := next.total/l.portion(l.Next), stable.total/l.portion(l.Stable)
	expected := stableAll * l.portion(l.Next) / float64(max(l.Next.Ready, 1))
	if l.Spec.Unrouted() {
		nextAll, stableAll, expected = next.each, stable.each, stable.each
	}
	if busiest := max(next.each, expected); busiest < max(leastCores, stable.each/2) || stableAll == 0 {
		return progress.Cost{Kind: progress.CostTooLittleLoad}
	}
	return progress.Cost{
		Kind: progress.CostMeasured, Ratio: nextAll / stableAll, At: l.sample().At, StableShare: l.portion(l.Stable), Grace: 2 * l.World.WarmUp,
		Alike: next.each <= idleScatter*stable.each,
	}
}

// Crash says why a pod of the newest revision will not come up, if the last sample shows that.
func (l *Load) Crash() string {
	for _, pod := range l.sample().Pods {
		if l.Next.Desired > 0 && pod.Owner == l.Next.UID && pod.Crash != "" {
			return fmt.Sprintf("in pod %s, %s", pod.Name, pod.Crash)
		}
	}
	return ""
}
