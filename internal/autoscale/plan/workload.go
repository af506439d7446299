package plan

import (
	"cmp"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/workload"
)

// Workload is an object with a scale subresource.
type Workload struct {
	APIVersion, Kind, Namespace, Name string
	UID                               types.UID
	// Keys and TemplateIgnored come from annotation.Select.
	Keys            annotation.Keys
	TemplateIgnored bool
	Pod             *annotation.Pod
	// Exemptions are its keys include and awakeUntil.
	Exemptions annotation.Keys
	// Controlled says that another object decides its size: its controller, or a Deployment whose keys scale it.
	// A namespace's schedules do not cover it unless it has keys.
	Controlled bool
	// Rollout names the Rollout that sizes a Deployment's pods, if one does.
	// The Deployment still owns the HPA, but the Rollout is what is scaled.
	Rollout string
	// takenOver says that this Rollout is a user's own.
	takenOver bool
	// Referrers names the Rollouts that this Deployment's HPA may have been pointed at: those whose
	// workloadRef it is, and that have no autoscaling keys of their own.
	Referrers []string
	// TemplateFrom names the Deployment that a Rollout's workloadRef leads to.
	TemplateFrom string
	// MovingSince is when its pods began to move to that Rollout or back, or zero.
	MovingSince time.Time
}

// WorkloadOf returns an object as the planner takes it.
func WorkloadOf(o *workload.Object) Workload {
	keys, ignored := annotation.Select(o.Own, o.Template)
	w := Workload{
		APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, UID: o.UID,
		Keys: keys, TemplateIgnored: ignored, Pod: o.Pod,
		Exemptions: annotation.Exemptions(o.Own, o.Template), Controlled: !o.Controller.Empty(),
	}
	if o.WorkloadRef != nil {
		w.TemplateFrom = o.WorkloadRef.Deployment
	}
	if o.RolloutScales() {
		w.Rollout = o.Name
	}
	if o.Is(workload.Deployment) && o.TakenUp() { // A StatefulSet's HPA never leaves it.
		w.Referrers = []string{o.Name}
	}
	return w
}

// WorkloadAmong is WorkloadOf for a cluster in which a user's own Rollout may have taken a Deployment over by workloadRef.
// The Deployment's keys then follow its pods. rollouts and hpas are of its namespace, and may hold more than those that matter.
func WorkloadAmong(o *workload.Object, rollouts []*workload.Object, hpas []*HPA) Workload {
	w := WorkloadOf(o)
	if !o.Is(workload.Deployment) || o.TakenUp() {
		return w
	}
	for _, ro := range slices.SortedFunc(slices.Values(rollouts), func(a, b *workload.Object) int { return cmp.Compare(a.Name, b.Name) }) {
		if ro.WorkloadRef == nil || ro.WorkloadRef.Deployment != o.Name || ro.StandsIn() {
			continue
		}
		if len(ro.AutoscalingKeys()) == 0 {
			w.Referrers = append(w.Referrers, ro.Name)
		}
		var scaler *HPA
		if at := slices.IndexFunc(hpas, func(h *HPA) bool { return scalesRollout(h, ro.Name) }); at >= 0 {
			scaler = hpas[at]
		}
		// Of several Rollouts, the one that has the HPA keeps it.
		if runsPods(ro, o, scaler) && (w.Rollout == "" || scaler != nil && w.controls(scaler)) {
			w.Rollout, w.takenOver = ro.Name, true
		}
		if !ro.Stopped && !o.Stopped {
			w.MovingSince = later(w.MovingSince, ro.WorkloadRef.Since)
		}
	}
	return w
}

// runsPods reports whether autoscaling belongs on a Rollout rather than on the Deployment that it refers to.
// scaler is the HPA that scales the Rollout now, or nil. While both have pods or neither has, the HPA stays where it is.
func runsPods(rollout, deployment *workload.Object, scaler *HPA) bool {
	switch {
	case rollout.Deleting:
		return false
	case rollout.Stopped:
		// A zero that is not Evenkeel's own hands the pods back.
		return Asleep(scaler) || scaler != nil && deployment.Stopped
	}
	return deployment.Stopped || rollout.WorkloadRef.Replacing || scaler != nil
}

// includable reports whether include: all covers the workload. A Deployment that a Rollout has taken over is covered as that Rollout.
func (w Workload) includable() bool { return !w.Controlled && !w.takenOver && !w.Exemptions.OptsOut() }

// Target returns what the workload's HPA scales.
func (w Workload) Target() autoscalingv2.CrossVersionObjectReference {
	if w.Rollout != "" {
		return autoscalingv2.CrossVersionObjectReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.RolloutKind.Kind, Name: w.Rollout,
		}
	}
	return autoscalingv2.CrossVersionObjectReference{APIVersion: w.APIVersion, Kind: w.Kind, Name: w.Name}
}
