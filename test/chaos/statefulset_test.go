package chaos

import "slices"

// ordinals returns a StatefulSet's pods, but for those that are terminating.
func (s scene) ordinals() (pods []*object) {
	for _, o := range s {
		if o.Kind == "Pod" && o.DeletionTimestamp == nil {
			pods = append(pods, o)
		}
	}
	return pods
}

// allOrdinalsRun reports whether a StatefulSet has as many pods as spec.replicas, all of one version and ready.
func (s scene) allOrdinalsRun(version int) bool {
	pods := s.ordinals()
	return len(pods) == s.inPlace().Spec.Replicas &&
		!slices.ContainsFunc(pods, func(pod *object) bool { return pod.imageVersion() != version || !pod.has("Ready") })
}

// checkOrdinals holds each new pod of a StatefulSet against the allowance of its version.
func (j *judge) checkOrdinals(before scene, c change) {
	if c.Kind != "Pod" || c.deleted || before[c.key()] != nil {
		return
	}
	version := c.imageVersion()
	pods := len(slices.DeleteFunc(j.now.ordinals(), func(pod *object) bool { return pod.imageVersion() != version }))
	most, limited := j.podsAllowed(version)
	j.require(!limited || pods <= most, "Gates fail closed", "with %s, version %d has %d ordinals, and may have %d", c.Name, version, pods, most)
}
