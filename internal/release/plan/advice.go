package plan

import (
	"evenkeel.dev/evenkeel/internal/annotation"
)

// Advice returns what lint and the webhook warn of in a workload whose keys can be carried out. It takes nothing from a cluster,
// and is no cause for an Event: the Rollout controller reports what it leaves out.
func (w World) Advice() annotation.Faults {
	settings, _ := w.settings()
	if settings == nil {
		return nil
	}
	subject := w.Subject()
	faults := settings.ConfigKey().Check(subject.Template)
	if w.StatefulSet != nil && subject.Replicas == 1 && len(subject.Trimmed().ForAutoscaling(w.Profiles).AutoscalingKeys()) == 0 {
		single := settings.Fault(annotation.KeySteps, "has only one pod to work with: a step under 50% replaces none, "+
			"and any other leaves no stable pod; run more replicas, or use the steps only for their pauses and analysis")
		single.Warning = true
		faults = append(faults, single)
	}
	return faults
}
