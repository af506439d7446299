package model

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// This file is how status keeps the start of each wait, so that a new leader carries it on.
//
// Each wait has a condition whose reason identifies what is waited for. If that has changed, the wait starts again.
// Status holds whole seconds, so a start is rounded up: a wait may get longer by that, and never shorter.

const (
	// ConditionProxiesFollowing is present while something waits for proxies to follow a change of routing.
	ConditionProxiesFollowing v1alpha1.ConditionType = "ProxiesFollowing"
	// ConditionPodsSampled is present while the pods are sampled. It says since when traffic and ready pods have been as they are.
	ConditionPodsSampled v1alpha1.ConditionType = "PodsSampled"
	// ConditionBestPodCounts is present while pods that pass its Marks would restart the progress deadline.
	ConditionBestPodCounts v1alpha1.ConditionType = "BestPodCounts"
)

// RoundUp returns the first time that status can hold and that is not before t.
func RoundUp(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second) }

// withTimes returns the conditions with one more, or one replaced, whose lastTransitionTime and lastUpdateTime are as given.
func (c Conditions) withTimes(want v1alpha1.Condition, transition, update time.Time) Conditions {
	transition, update = RoundUp(transition), RoundUp(update)
	had := c.Get(want.Type)
	if had.Status == want.Status && had.Reason == want.Reason && had.LastTransitionTime.Time.Equal(transition) && had.LastUpdateTime.Time.Equal(update) {
		return c
	}
	c = c.Rewritten(update, want.Type, want.Status, want.Reason, want.Message)
	c[c.index(want.Type)].LastTransitionTime = metav1.NewTime(transition) // Rewritten has made a copy.
	return c
}

func trueCondition(kind v1alpha1.ConditionType, reason, message string) v1alpha1.Condition {
	return v1alpha1.Condition{Type: kind, Status: corev1.ConditionTrue, Reason: reason, Message: message}
}

// Change is a pod template, with its configuration, that has yet to be taken up, and when it was first seen.
type Change struct {
	Sum   revision.Sum
	Since time.Time
}

// Change returns a change as ConditionConfigSettling has it, or else as first seen now.
func (c Conditions) Change(sum revision.Sum, now time.Time) Change {
	if recorded := c.Get(ConditionConfigSettling); recorded.Reason == sum.Hash(nil) {
		return Change{Sum: sum, Since: recorded.LastUpdateTime.Time}
	}
	return Change{Sum: sum, Since: RoundUp(now)}
}

// WithChange returns the conditions with this change, or with none if it is the zero value.
func (c Conditions) WithChange(change Change, settling bool) Conditions {
	if change.Since.IsZero() {
		return c.Without(ConditionConfigSettling)
	}
	want := trueCondition(ConditionConfigSettling, change.Sum.Hash(nil), "A change is about to be released")
	if !settling {
		want.Status, want.Message = corev1.ConditionFalse, "A change has settled, and has yet to get its revision"
	}
	return c.withTimes(want, change.Since, change.Since)
}

// ProxyWait is a wait for proxies to follow a routing. Its zero value stands for none.
type ProxyWait struct {
	// Routing is a RoutingDigest, and Version says what the routers had made of that routing.
	Routing, Version string
	// Since is no earlier than the last change to either.
	Since time.Time
}

// RoutingDigest identifies what a Rollout's routers are asked to do.
func RoutingDigest(routers *v1alpha1.TrafficRouting, routing traffic.Routing) string {
	return podconfig.ShortSum([]any{routers, routing})
}

// ProxyWait returns what ConditionProxiesFollowing has.
func (c Conditions) ProxyWait() ProxyWait {
	recorded := c.Get(ConditionProxiesFollowing)
	routing, version, _ := strings.Cut(recorded.Reason, "_")
	return ProxyWait{Routing: routing, Version: version, Since: recorded.LastUpdateTime.Time}
}

// WithProxyWait returns the conditions with this wait, or with none.
func (c Conditions) WithProxyWait(wait ProxyWait) Conditions {
	if wait.Routing == "" {
		return c.Without(ConditionProxiesFollowing)
	}
	const message = "Proxies get the settle time to follow the last change of routing"
	return c.withTimes(trueCondition(ConditionProxiesFollowing, wait.Routing+"_"+wait.Version, message), wait.Since, wait.Since)
}

// WithSample returns the conditions with a sample's Since and Quiet.
func (c Conditions) WithSample(s *Sample) Conditions {
	const message = "Only readings that were taken under the present split of traffic count"
	return c.withTimes(trueCondition(ConditionPodsSampled, podconfig.ShortSum(s.Split)+"_"+strconv.Itoa(int(s.Ready)), message), s.Since, s.Quiet)
}

// Sampled reports whether ConditionPodsSampled is of the split that a probe has, and whether it is also of as many ready pods.
func (c Conditions) Sampled(probe Probe) (sameSplit, sameReady bool) {
	split, ready, _ := strings.Cut(c.Get(ConditionPodsSampled).Reason, "_")
	sameSplit = split != "" && split == podconfig.ShortSum(probe.Split)
	return sameSplit, sameSplit && ready == strconv.Itoa(int(probe.Ready))
}

// Marks are the best pod counts that a release has reached since its progress deadline last began for another cause.
type Marks struct {
	Known bool
	// These are the highest.
	NextPods, NextAvailable, StableAvailable int32
	// OtherPods is the lowest number of pods of revisions other than the newest.
	OtherPods int32
}

func (m *Marks) counts() [4]*int32 {
	return [4]*int32{&m.NextPods, &m.NextAvailable, &m.StableAvailable, &m.OtherPods}
}

// Marks returns what ConditionBestPodCounts has. They are not known if the progress deadline has
// been restarted without them, as by a controller that does not keep them.
func (c Conditions) Marks() Marks {
	recorded := c.Get(ConditionBestPodCounts)
	if recorded.Reason == "" || !recorded.LastUpdateTime.Time.Equal(c.Get(v1alpha1.ConditionProgressing).LastUpdateTime.Time) {
		return Marks{}
	}
	marks, rest := Marks{Known: true}, recorded.Reason
	for _, count := range marks.counts() {
		var digits string
		digits, rest, _ = strings.Cut(rest, "_")
		n, err := strconv.ParseInt(digits, 10, 32)
		if err != nil {
			return Marks{}
		}
		*count = int32(n)
	}
	return marks
}

// WithMarks returns the conditions with the marks of the deadline that their Progressing condition has. The reason reads like "3_2_10_10".
func (c Conditions) WithMarks(marks Marks) Conditions {
	if !marks.Known {
		return c.Without(ConditionBestPodCounts)
	}
	var digits [4]string
	for i, count := range marks.counts() {
		digits[i] = strconv.Itoa(int(*count))
	}
	const message = "Only pod counts that are better than those so far restart the progress deadline"
	began := c.Get(v1alpha1.ConditionProgressing).LastUpdateTime.Time
	return c.withTimes(trueCondition(ConditionBestPodCounts, strings.Join(digits[:], "_"), message), began, began)
}
