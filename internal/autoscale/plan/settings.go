package plan

import (
	"evenkeel.dev/evenkeel/internal/annotation"
)

// maxFaultsTold keeps a badly broken manifest from flooding the Events.
const maxFaultsTold = 10

// inherited returns the namespace's keys in force, and their fatal faults. One typo there must not block every workload in it.
func inherited(w World, last record) (annotation.Keys, annotation.Faults) {
	faults := annotation.CheckNamespace(w.Namespace)
	if !faults.Fatal() && !w.NamespaceUnknown {
		return w.Namespace, nil
	}
	for i := range faults {
		faults[i].Origin = annotation.OnNamespace
	}
	return last.Namespace, faults
}

// readSettings returns the settings that the keys give, and their record. The settings are nil after bad input.
func (p *Plan) readSettings(w World, namespace annotation.Keys) (*annotation.Autoscaling, record) {
	settings, faults := annotation.Parse(annotation.Input{
		Keys: w.Workload.Keys, Exemptions: w.Workload.Exemptions, Namespace: namespace, Profiles: w.Profiles, Sources: w.Sources, Pod: w.Workload.Pod,
	})
	p.tell(faults)
	if w.Workload.TemplateIgnored {
		p.warn(ReasonSuspect, "The autoscaling annotations on the pod template are ignored, because the workload has its own; keep them all in one place")
	}
	if settings == nil {
		return nil, record{}
	}
	return settings, record{Keys: settings.Resolved, Namespace: namespace}
}

// lastGood returns the settings that stay in force after bad input, so that schedules and waking go on. A typo in one key
// must not shut out the namespace's changes or an awakeUntil, so those are taken as they are now.
func lastGood(w World, namespace annotation.Keys, last record) (*annotation.Autoscaling, record) {
	if last.settings() == nil {
		return nil, last
	}
	current := record{Keys: last.Keys, Namespace: namespace}
	if exemptions := w.Workload.Exemptions; !annotation.CheckExemptions(exemptions).Fatal() {
		current.Keys = last.Keys.Autoscaling().With(exemptions)
	}
	if settings := current.settings(); settings != nil {
		return settings, current
	}
	return last.settings(), last
}

// outlived reports whether the last good settings had no bounds, and what asked for them is gone.
// Keys that were left behind, such as idleAfter, must not keep such a workload asleep.
func outlived(w World, namespace annotation.Keys, last record) bool {
	settings, keys := last.settings(), w.Workload.Keys
	switch {
	case settings == nil || !settings.KeepsSize:
		return false
	case settings.WakesOnRequest():
		return !keys.WakeOnRequest() && keys.Profile() == ""
	}
	return !namespace.IncludesAll()
}

func (p *Plan) tell(faults annotation.Faults) {
	for _, fault := range faults[:min(len(faults), maxFaultsTold)] {
		if fault.Warning {
			p.warn(ReasonSuspect, fault.String())
		} else {
			p.warn(ReasonInvalid, fault.String())
		}
	}
}
