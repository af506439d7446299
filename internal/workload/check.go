package workload

import (
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/freeze"
)

// Surroundings are what an object's keys depend on, beyond the object.
type Surroundings struct {
	// Namespace holds our keys on the object's namespace.
	Namespace annotation.Keys
	Profiles  annotation.Profiles
	Sources   annotation.Sources
	// Now is when freezes and windows are judged. They are not if it is zero.
	Now time.Time
	// NamespaceFreeze has the rules of the object's namespace, where those are known.
	NamespaceFreeze freeze.Rules
}

// IsNamespace reports whether the object is a Namespace, whose keys are defaults for its workloads.
func (o *Object) IsNamespace() bool { return o.APIVersion == "v1" && o.Kind == "Namespace" }

// Check returns what is wrong with the object's keys. Lint and the webhook both report these.
func (o *Object) Check(s Surroundings) annotation.Faults {
	if o.IsNamespace() {
		return append(annotation.CheckNamespace(o.Own), o.checkFreeze(s)...)
	}
	faults := o.ForAutoscaling(s.Profiles).CheckAutoscaling(s)
	for _, fault := range o.CheckRelease(s.Profiles) {
		// Both report a profile that cannot be read.
		if !slices.ContainsFunc(faults, func(known annotation.Fault) bool { return known.String() == fault.String() }) {
			faults = append(faults, fault)
		}
	}
	_, notify := annotation.ParseNotify(annotation.NotifyInput{Own: o.Own, Template: o.Template, Profiles: s.Profiles})
	return slices.Concat(faults, notify, o.checkFreeze(s))
}

// Freeze returns the freeze and the windows of a Namespace, or of a kind that has releases. Other kinds have none.
func (o *Object) Freeze(profiles annotation.Profiles) annotation.FreezeKeys {
	switch {
	case o.MayGetRollout():
		return annotation.ReadFreeze(o.Own, o.Template, profiles)
	case o.IsNamespace(), o.Is(Rollout):
		return annotation.ReadFreeze(o.Own.Freeze(), o.Template.Freeze(), nil)
	}
	return annotation.FreezeKeys{}
}

func (o *Object) checkFreeze(s Surroundings) annotation.Faults {
	if s.Now.IsZero() {
		return nil
	}
	return o.Freeze(s.Profiles).CheckAt(s.Now, s.NamespaceFreeze)
}

// CheckRelease returns what is wrong with the object's release keys.
func (o *Object) CheckRelease(profiles annotation.Profiles) annotation.Faults {
	switch {
	case o.MayGetRollout():
		_, faults := o.ReleaseSettings(profiles)
		return faults
	case o.Is(Rollout):
		return annotation.CheckRollout(o.Own, o.Template, profiles)
	}
	return annotation.CheckReleaseOn(o.Kind, o.Own, o.Template, profiles)
}

// ReleaseSettings reads the release keys of a Deployment or a StatefulSet. The settings are nil if they are faulty, or ask for no Rollout.
func (o *Object) ReleaseSettings(profiles annotation.Profiles) (*annotation.Release, annotation.Faults) {
	parse := annotation.ParseRelease
	if o.Is(StatefulSet) {
		parse = annotation.ParseStatefulSetRelease
	}
	settings, faults := parse(o.Own, o.Template, profiles)
	switch {
	case settings == nil:
	case o.Recreates():
		return nil, append(faults, settings.Fault(settings.Key(),
			"would run two sets of pods at once, which the strategy Recreate forbids; change the strategy to RollingUpdate, or remove the release keys"))
	case o.Is(StatefulSet) && o.Strategy != "":
		return nil, append(faults, settings.Fault(settings.Key(),
			"needs a partition, which the updateStrategy "+o.Strategy+" does not have; change that to RollingUpdate, or remove the release keys"))
	}
	return settings, faults
}

// Recreates reports whether the object is a Deployment with the strategy Recreate.
func (o *Object) Recreates() bool {
	return !o.Is(StatefulSet) && o.Strategy == string(appsv1.RecreateDeploymentStrategyType)
}

// ForAutoscaling returns the object as autoscaling sees it: naming no profile that has only release keys.
func (o *Object) ForAutoscaling(profiles annotation.Profiles) *Object {
	seen := *o
	seen.Own, seen.Template = profiles.WithoutReleaseOnly(o.Own), profiles.WithoutReleaseOnly(o.Template)
	return &seen
}

// CheckAutoscaling returns what is wrong with the autoscaling keys of an object that ForAutoscaling returned.
func (o *Object) CheckAutoscaling(s Surroundings) annotation.Faults {
	keys, templateIgnored := annotation.Select(o.Own, o.Template)
	exemptions := annotation.Exemptions(o.Own, o.Template)
	if len(keys) == 0 {
		return annotation.CheckExemptions(exemptions)
	}
	namespace := s.Namespace.Inherited()
	if annotation.CheckNamespace(namespace).Fatal() {
		namespace = nil // That is the namespace's fault, and is reported there.
	}
	_, faults := annotation.Parse(annotation.Input{
		Keys: keys, Exemptions: exemptions, Namespace: namespace, Profiles: s.Profiles, Sources: s.Sources, Pod: o.Pod,
	})
	if templateIgnored {
		key := slices.Min(slices.Collect(maps.Keys(o.Template.Autoscaling())))
		faults = append(faults, annotation.Fault{
			Key: key, Value: new(o.Template[key]), Origin: annotation.OnTemplate, Warning: true,
			Problem: "is ignored with the other autoscaling keys there, because the workload has its own; keep them all in one place",
		})
	}
	return faults
}
