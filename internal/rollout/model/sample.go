package model

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/hpa"
)

// crashRestarts is how many restarts make a crash loop. One or two are common while a dependency comes up.
const crashRestarts = 3

// Probe says what to look at in a Rollout's pods.
type Probe struct {
	// CPU asks for their readings from metrics.k8s.io too.
	CPU bool
	// Split changes whenever the split of traffic does.
	Split string
	// Ready counts the ready pods, where it matters how long they have been the same.
	Ready int32
	// Ratios changes with an HPA's readings of the metrics that depend on the number of pods. AllPods counts ready pods and others.
	// Both are set only for an HPA on a Deployment.
	Ratios  float64
	AllPods int32
}

// Sample is a look at a Rollout's pods, taken as a Probe asked.
type Sample struct {
	Probe
	At time.Time
	// Since is when the first sample with this Split was taken. Quiet is when the first with these counts of pods too was.
	Since, Quiet time.Time
	Pods         []PodSample
	// AtReading is the Probe of the first sample with these Ratios. SteadyFor is how long its pods had been the same by then.
	AtReading Probe
	SteadyFor time.Duration
	// Fault says why there are no readings of CPU.
	Fault string
}

// NewSample returns an empty sample that follows last, which may be nil.
func NewSample(asked Probe, last *Sample, now time.Time) *Sample {
	s := &Sample{Probe: asked, At: now, Since: now, Quiet: now, AtReading: asked}
	if last != nil && last.Split == asked.Split {
		if s.Since = last.Since; last.Ready == asked.Ready && last.AllPods == asked.AllPods {
			s.Quiet = last.Quiet
		}
	}
	if s.SteadyFor = now.Sub(s.Quiet); last != nil && last.Ratios == asked.Ratios {
		s.AtReading, s.SteadyFor = last.AtReading, last.SteadyFor
	}
	return s
}

// Resume takes Since and Quiet from status, if this sample is one of the first that a new leader takes and nothing has changed.
// last is as for NewSample. Call it once the sample has its pods.
func (s *Sample) Resume(last *Sample, status *v1alpha1.RolloutStatus) {
	if last != nil && last.Ready > 0 { // Without Ready, a sample only shows whether the next one has to count them.
		return
	}
	conditions := Conditions(status.Conditions)
	sameSplit, sameReady := conditions.Sampled(s.Probe)
	recorded := conditions.Get(ConditionPodsSampled)
	if sameSplit && recorded.LastTransitionTime.Time.Before(s.Since) {
		s.Since = recorded.LastTransitionTime.Time
	}
	quiet := recorded.LastUpdateTime.Time
	for _, pod := range s.Pods {
		if s.Ready > 0 && pod.ReadySince.After(quiet) { // It has taken another's place while no leader looked.
			quiet = pod.ReadySince
		}
	}
	if sameReady && quiet.Before(s.Quiet) {
		s.Quiet = quiet
	}
}

// PodSample is one pod that is not terminating.
type PodSample struct {
	Name  string
	Owner types.UID
	// ReadySince is zero unless it is ready. From is the start of the window of its CPU reading, or zero if it has none.
	ReadySince, From time.Time
	// Crash says why it will not come up, if that is plain.
	Crash string
	// CPU has an entry for each container, and one without a name for the whole pod.
	CPU []hpa.CPUUse
}

// NewPodSample digests a pod and its metrics, which may be nil.
func NewPodSample(pod *corev1.Pod, metrics *metricsv1beta1.PodMetrics, now time.Time) PodSample {
	s := PodSample{Name: pod.Name, Owner: ControllerOf(pod), ReadySince: hpa.ReadySince(pod)}
	s.From, s.CPU = hpa.CPUOf(pod, metrics, now)
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch reason := ptr.Deref(c.State.Waiting, corev1.ContainerStateWaiting{}).Reason; {
		case reason == "ImagePullBackOff" || reason == "InvalidImageName" || reason == "ErrImageNeverPull":
			s.Crash = fmt.Sprintf("container %s cannot pull %s (%s)", c.Name, c.Image, reason)
		case c.RestartCount >= crashRestarts && (reason == "CrashLoopBackOff" || c.State.Terminated != nil && c.State.Terminated.ExitCode != 0):
			s.Crash = fmt.Sprintf("container %s is in a crash loop, after %d restarts", c.Name, c.RestartCount)
		}
	}
	return s
}
