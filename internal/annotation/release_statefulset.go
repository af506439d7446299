package annotation

import "slices"

// ParseStatefulSetRelease is ParseRelease for a StatefulSet. It refuses the keys that cannot be carried out on that kind.
func ParseStatefulSetRelease(own, template Keys, profiles Profiles) (*Release, Faults) {
	return parseRelease(own, template, profiles, (*releaseReader).refuseOnStatefulSet)
}

// refuseOnStatefulSet lets a value that asks for nothing pass, so that a StatefulSet can override a profile made for Deployments.
func (r *releaseReader) refuseOnStatefulSet(release *Release) {
	release.onStatefulSet = true
	g, guards := r.group(releaseSubject), release.Guards
	refuse := func(field string, asked bool, why string) {
		if s := g[field]; s.given() && asked {
			r.faults = slices.DeleteFunc(r.faults, func(f Fault) bool { return f.Key == s.key && f.Origin == s.origin }) // No other value would do either.
			r.fail(s, "cannot work on a StatefulSet, %s", why)
		}
	}
	refuse(fieldBlueGreen, true, "which has one pod for each ordinal, and so no second set to switch to; use "+KeySteps+" in its place")
	refuse(fieldAutoPromote, true, `which has no blue-green releases; remove it, and end the steps with "pause" to promote by hand`)
	refuse(fieldRoute, true, "whose revisions get no Services of their own; remove it, and traffic follows the pod counts")
	refuse(fieldSizeByLoad, guards.SizeByLoad != nil && *guards.SizeByLoad,
		`whose steps replace pods and add none; remove it, or write "false"`)
	refuse(fieldWhenAsleep, guards.WhenAsleep == Verify,
		`which is not woken for a release; write "defer" to hold the release until it wakes, or "promote" to skip the steps`)
	refuse(fieldConfig, guards.Config.Given(), `whose revisions Kubernetes makes, so that they cannot read copies; remove it, or write "none". `+
		"To release configuration, give each version of a ConfigMap or Secret a name of its own")
}
