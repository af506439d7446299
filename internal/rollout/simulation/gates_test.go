package simulation

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// This file checks "Gates fail closed" and "Abort wins". Only a user's command, a run that has passed and time that has
// gone by open a gate here. What the controller records in status can end an approval or delay it, and never gives one.

// approvals is the checks' own record of how far each version may go. Versions are known by their image.
type approvals struct {
	// stable is the version that was last promoted, and promoted are all that have been, oldest first.
	stable   string
	promoted []string
	// lineage is promoted without those that a rollback has left. rollingBackTo is the version of the last one that users were told of.
	lineage       []string
	rollingBackTo string
	// templateFailed is true if a release of the present pod template has been aborted, or has passed its deadline.
	templateFailed bool
	// stableHash is that of the stable version's ReplicaSet.
	stableHash string
	// unsaved are the stable versions since the controller last had the time to record one outside status.
	unsaved []string
	// current is the version whose release was last recorded, and currentHash the hash that it had then.
	current, currentHash string
	attempts             map[string]*attempt

	// abortAsked is the version that a user has aborted, and aborted the same once the controller has seen that.
	abortAsked, aborted string
	// abortSaved is true once the controller has had the time to record the abort outside status.
	abortSaved bool
}

// attempt is one release of one version, until it is aborted or replaced.
type attempt struct {
	// allowed is the most that it has been allowed so far.
	allowed allowance
	*evidence
	// standing is the gate at which it was last seen to wait.
	standing *gate
}

// allowance is how much a version may have.
type allowance struct {
	// traffic and podShare are out of allTraffic. pods is a number that the user spelled out.
	traffic, podShare, pods int32
	// stable is true once it has passed every gate.
	stable bool
}

var everything = allowance{traffic: allTraffic, podShare: allTraffic, stable: true}

func (a *allowance) raise(to allowance) {
	*a = allowance{max(a.traffic, to.traffic), max(a.podShare, to.podShare), max(a.pods, to.pods), a.stable || to.stable}
}

// evidence is what has happened at the gates of one list of steps.
type evidence struct {
	stepsHash string
	// passed has the gates that a user has promoted past, or whose run has succeeded.
	passed map[place]bool
	// reached has the time when status first showed each pause.
	reached map[place]time.Time
	// furthest is the last step that was open to it while the release was not held.
	furthest int32
}

// place says where in a strategy a gate is. Blue-green has no steps, and numbers its gates below zero.
type place int32

const (
	preAnalysis place = -1 - iota
	blueGreenPause
	postAnalysis
)

// gate is a run of some kind, or else a pause.
type gate struct {
	place
	run     model.RunKind
	untimed bool
	length  time.Duration
	// in is the evidence that opens it.
	in *evidence
}

func newEvidence(stepsHash string) *evidence {
	return &evidence{stepsHash: stepsHash, passed: map[place]bool{}, reached: map[place]time.Time{}, furthest: -1}
}

func (s *sim) attempt(image string) *attempt {
	if s.attempts[image] == nil {
		s.attempts[image] = &attempt{evidence: newEvidence("")}
	}
	return s.attempts[image]
}

func placeOf(g model.Gate) place {
	switch g.Kind {
	case model.PreRun:
		return preAnalysis
	case model.PostRun:
		return postAnalysis
	}
	return place(g.Step)
}

// gates returns those of the strategy in force, in order.
func (s *sim) gates(in *evidence) (all []gate) {
	if spec := s.inForce.BlueGreen; spec != nil {
		if spec.PrePromotionAnalysis != nil {
			all = append(all, gate{place: preAnalysis, run: model.PreRun, in: in})
		}
		if manual := !ptr.Deref(spec.AutoPromotionEnabled, true); manual || spec.AutoPromotionSeconds > 0 {
			length := time.Duration(spec.AutoPromotionSeconds) * time.Second
			all = append(all, gate{place: blueGreenPause, untimed: manual, length: length, in: in})
		}
		if spec.PostPromotionAnalysis != nil {
			all = append(all, gate{place: postAnalysis, run: model.PostRun, in: in})
		}
		return all
	}
	for i, step := range s.inForce.Canary.Steps {
		switch {
		case step.Analysis != nil:
			all = append(all, gate{place: place(i), run: model.StepRun, in: in})
		case step.Experiment != nil:
			all = append(all, gate{place: place(i), run: model.ExperimentRun, in: in})
		case step.Pause != nil && step.Pause.Duration == nil:
			all = append(all, gate{place: place(i), untimed: true, in: in})
		case step.Pause != nil && step.Pause.Duration.IntVal > 0:
			all = append(all, gate{place: place(i), length: time.Duration(step.Pause.Duration.IntVal) * time.Second, in: in})
		}
	}
	return all
}

func (s *sim) isOpen(g gate) bool {
	since, reached := g.in.reached[g.place]
	return g.in.passed[g.place] || g.run == "" && !g.untimed && reached && s.now.Sub(since) >= g.length
}

// replaces reports whether g is as hard to pass as another gate.
func (g gate) replaces(other gate) bool {
	return g.untimed || g.run == other.run && !other.untimed && g.length >= other.length
}

// evidenceFor returns what counts under the strategy in force. What happened under other steps does not.
func (s *sim) evidenceFor(a *attempt) *evidence {
	if s.inForce.Canary != nil && !s.steps.Match(a.stepsHash) {
		return newEvidence("")
	}
	return a.evidence
}

// firstClosed returns the first gate that an attempt has yet to pass, or nil.
func (s *sim) firstClosed(in *evidence) *gate {
	for _, g := range s.gates(in) {
		if !s.isOpen(g) {
			return &g
		}
	}
	return nil
}

// editedAway reports whether an edit has removed the gate at which an attempt waits, and
// put none as hard before the first step that would give it more.
func (s *sim) editedAway(a *attempt) bool {
	if a.standing == nil || s.isOpen(*a.standing) {
		return false
	}
	raises := func(step v1alpha1.Step) bool { return s.share(ptr.Deref(step.SetWeight, 0)) > a.allowed.traffic }
	return !slices.ContainsFunc(s.gates(s.evidenceFor(a)), func(g gate) bool {
		// A release that is held has yet to be allowed what comes before its own gate.
		early := g.place < 0 || g == *a.standing || !slices.ContainsFunc(s.inForce.Canary.Steps[:g.place], raises)
		return g.replaces(*a.standing) && !s.isOpen(g) && early
	})
}

// approve raises the allowances by what the controller is about to see.
func (s *sim) approve() {
	status, image := &s.seen.Status, s.seenImage()
	if status.Abort && s.abortAsked != "" {
		s.abort(s.abortAsked)
	}
	s.walk(s.current, true)
	if image == "" || image == s.stable || !s.valid() {
		return
	}
	takenUp := s.images[status.CurrentPodHash] != image || status.AbortedAt != nil
	if image != s.current && s.replicas() == 0 || takenUp && s.fastRollback(image) {
		s.attempt(image).allowed.raise(everything)
	}
	s.walk(image, s.paused() || s.rewiring || s.frozen(image))
}

// fastRollback reports whether a version is one that the user has said needs no second verification.
func (s *sim) fastRollback(image string) bool {
	if s.deployment != nil && slices.Contains(s.lineage, image) {
		return true
	}
	at := slices.Index(s.promoted, image)
	if at < 0 {
		return false
	}
	running := slices.ContainsFunc(s.sets, func(rs *replicaSet) bool { return rs.image == image && rs.stored.Desired > 0 })
	between := slices.DeleteFunc(slices.Clone(s.promoted[at+1:]), func(other string) bool { return other == s.stable || s.setOf(other) == nil })
	window := ptr.Deref(s.seen.Spec.RollbackWindow, v1alpha1.RollbackWindow{})
	return s.inForce.BlueGreen != nil && !s.rewiring && running || int32(len(between)) < window.Revisions
}

// walk allows a version all that comes before its first closed gate. While the release is held, only a command takes it further.
func (s *sim) walk(image string, held bool) {
	a := s.attempt(image)
	if image == s.stable || s.editedAway(a) {
		return
	}
	in := s.evidenceFor(a)
	closed := s.firstClosed(in)
	if spec := s.inForce.BlueGreen; spec != nil {
		a.allowed.raise(allowance{pods: ptr.Deref(spec.PreviewReplicaCount, 0)})
		// An active Service that has never led to a revision has none to protect.
		live := closed == nil || closed.place == postAnalysis || s.neverServed() || s.images[s.pinOf(spec.ActiveService)] == image
		if live || spec.PreviewReplicaCount == nil {
			a.allowed.raise(allowance{podShare: allTraffic})
		}
		if live && !held {
			a.allowed.raise(allowance{traffic: allTraffic, stable: spec.PostPromotionAnalysis == nil || in.passed[postAnalysis]})
		}
		return
	}
	for i, step := range s.inForce.Canary.Steps {
		if held && int32(i) > in.furthest && !in.passed[place(i)] {
			return
		}
		scale, weight := ptr.Deref(step.SetCanaryScale, v1alpha1.SetCanaryScale{}), s.share(ptr.Deref(step.SetWeight, 0))
		a.allowed.raise(allowance{traffic: weight, podShare: weight})
		a.allowed.raise(allowance{podShare: s.share(ptr.Deref(scale.Weight, 0)), pods: ptr.Deref(scale.Replicas, 0)})
		if in.furthest = max(in.furthest, int32(i)); closed != nil && closed.place == place(i) {
			return
		}
	}
	if !held {
		a.allowed.raise(everything)
	}
}

// neverServed reports whether the first version has yet to come up behind an active Service.
func (s *sim) neverServed() bool {
	stable := s.set(s.stableHash)
	return stable != nil && len(s.promoted) == 1 && s.lastPins[s.inForce.BlueGreen.ActiveService] == "" && stable.seen.Serving() < s.replicas()
}

// share returns a canary's weight as a share of allTraffic.
func (s *sim) share(weight int32) int32 {
	whole := ptr.Deref(ptr.Deref(s.inForce.Canary.TrafficRouting, v1alpha1.TrafficRouting{}).MaxTrafficWeight, 100)
	return min(weight*allTraffic/whole, allTraffic)
}

func (s *sim) abort(image string) {
	if s.abortAsked = ""; s.aborted != image {
		s.aborted, s.abortSaved = image, false
	}
}

// commanded takes note of a user's command, before it is written to status. A promote is for what status shows the user.
func (s *sim) commanded(verb, arg string) {
	status := &s.rollout.Status
	shown := s.images[status.CurrentPodHash]
	switch {
	case verb == "abort" && s.image != s.stable && s.stable != "":
		s.abortAsked = s.image
	case verb == "retry", verb == "release" && arg != s.image:
		s.abortAsked, s.aborted = "", ""
	case s.frozen(shown) && verb == "promote-full" && status.AbortedAt != nil: // It counts as a retry.
		s.abortAsked, s.aborted = "", ""
	case s.frozen(shown) && (verb == "promote" || verb == "promote-full"): // It passes no gate.
	case verb == "promote-full" && status.CurrentPodHash != status.StableRS:
		s.abortAsked, s.aborted = "", ""
		s.attempt(shown).allowed.raise(everything)
	case verb == "promote":
		a, index := s.attempt(shown), place(ptr.Deref(status.CurrentStepIndex, 0))
		a.standing = nil
		switch ref := status.Canary.CurrentStepAnalysisRunStatus; {
		case pausedFor(status, progress.PauseReasonEdited):
			return
		case pausedFor(status, v1alpha1.PauseReasonBlueGreenPause):
			a.passed[blueGreenPause] = true
		case len(status.PauseConditions) == 0, pausedFor(status, v1alpha1.PauseReasonCanaryPauseStep),
			ref != nil && ref.Status == v1alpha1.AnalysisPhaseInconclusive:
			// While the controller has yet to take up an earlier promote, the two are good for two steps.
			a.passed[index] = true
			if status.ControllerPause && len(status.PauseConditions) == 0 {
				a.passed[index+1] = true
			}
		}
	}
}

func pausedFor(status *v1alpha1.RolloutStatus, reason v1alpha1.PauseReason) bool {
	return slices.ContainsFunc(status.PauseConditions, func(c v1alpha1.PauseCondition) bool { return c.Reason == reason })
}

// checkRecord judges a status that the controller has written, and ends the approvals that it has no more use for.
func (s *sim) checkRecord(is *v1alpha1.RolloutStatus) {
	if image := s.images[is.StableRS]; image != "" && image != s.stable {
		s.checkPromotion(image, is.StableRS)
	}
	s.stableHash = cmp.Or(is.StableRS, s.stableHash)
	image := s.images[is.CurrentPodHash]
	if image == "" {
		return
	}
	if s.currentHash = is.CurrentPodHash; image != s.current {
		s.current, s.attempts = image, map[string]*attempt{image: s.attempt(image)}
		if s.aborted != s.image {
			s.aborted = ""
		}
	}
	s.require(is.Abort || s.aborted != image || image == s.stable, "the abort of v%s is lost", image)
	if is.Abort && !is.PromoteFull && is.AbortedAt != nil && image != s.stable {
		s.abort(image)
		delete(s.attempts, image)
	}
	a := s.attempt(image)
	if is.CurrentStepHash != a.stepsHash && is.CurrentStepHash != "" {
		a.evidence = newEvidence(is.CurrentStepHash)
	}
	for _, pause := range is.PauseConditions {
		at, timed := map[v1alpha1.PauseReason]place{
			v1alpha1.PauseReasonBlueGreenPause: blueGreenPause, v1alpha1.PauseReasonCanaryPauseStep: place(ptr.Deref(is.CurrentStepIndex, 0)),
		}[pause.Reason]
		if _, before := a.reached[at]; timed && !before {
			a.reached[at] = s.now
		}
	}
	if s.editedAway(a) {
		return
	}
	if a.standing = s.firstClosed(s.evidenceFor(a)); a.standing != nil && !s.waitsAt(*a.standing, is) {
		a.standing = nil
	}
}

// waitsAt reports whether a user could see that the release waits at a gate.
func (s *sim) waitsAt(g gate, status *v1alpha1.RolloutStatus) bool {
	if g.run == "" {
		_, reached := g.in.reached[g.place]
		// A release that starts again after its status was lost may be shown at an earlier pause than it had reached.
		earlier := pausedFor(status, v1alpha1.PauseReasonCanaryPauseStep) && place(ptr.Deref(status.CurrentStepIndex, 0)) < g.place
		return reached && len(status.PauseConditions) > 0 && !earlier
	}
	return slices.ContainsFunc(s.runs, func(r *run) bool {
		return r.counts == g.in && placeOf(r.stored.Gate) == g.place && r.stored.Kind == g.run && named(status, r.stored.Name)
	})
}

func (s *sim) checkPromotion(image, hash string) {
	// A stand-in for a stable revision that has been deleted becomes stable when a new template replaces it.
	// If there is no stand-in either, the new template is all that there is.
	// Nor is there one if the ReplicaSet that Kubernetes made for it is gone too: it comes back under another hash.
	rehashed := s.deployment != nil && hash != s.currentHash && s.set(s.currentHash) == nil
	succeeds := s.stableGone() && (image != s.seenImage() || image != s.current && !s.has(s.current) || rehashed)
	approved := s.attempt(image).allowed.stable && s.aborted != image
	s.require(s.mayBeStable(image) || approved || succeeds, "v%s is promoted without passing its gates", image)
	s.promoted = append(slices.DeleteFunc(s.promoted, func(other string) bool { return other == image }), image)
	for s.rollingBackTo == image && slices.Contains(s.lineage, image) && s.lineage[len(s.lineage)-1] != image {
		s.lineage = s.lineage[:len(s.lineage)-1]
	}
	s.lineage, s.rollingBackTo = append(s.lineage, image), ""
	s.stable, s.unsaved = image, append(s.unsaved, s.stable)
	delete(s.attempts, image)
}

// has reports whether a version has a ReplicaSet that no other controller has taken.
func (s *sim) has(image string) bool {
	return slices.ContainsFunc(s.sets, func(rs *replicaSet) bool { return rs.image == image && rs.stored.Owner != stranger })
}

// loseReplicaSet forgets what only a deleted ReplicaSet could tell a controller that has lost status too.
func (s *sim) loseReplicaSet(image string) {
	if s.abortSaved = s.abortSaved && image != s.aborted; s.statusLost && !s.abortSaved {
		s.aborted = ""
	}
	if s.stableGone() && !s.has(s.current) {
		s.unsaved = append(s.unsaved, "")
	}
}

// stableGone reports whether the stable version has no pods and can get none.
func (s *sim) stableGone() bool {
	rs := s.set(s.stableHash)
	return rs == nil && !s.restoring() || rs != nil && rs.stored.Owner == stranger && rs.stored.Desired == 0
}

// mayBeStable reports whether a controller could be right to take a version for the stable one. The first one needs no approval.
func (s *sim) mayBeStable(image string) bool {
	return image == s.stable || s.stable == "" || s.statusLost && (slices.Contains(s.unsaved, image) || slices.Contains(s.unsaved, ""))
}

// cameToRest is called after a pass that has left nothing undone, so that all is recorded that will be.
func (s *sim) cameToRest() {
	if s.restoring() {
		return // The records that are still to come back know nothing of what has happened since the backup.
	}
	if !s.policies[refuseRecord] && !s.policies[stripAnnotations] && s.seen.Status.StableRS != "" && s.setOf(s.image) != nil {
		s.unsaved, s.statusLost, s.abortSaved = nil, false, true
	}
}

// loseStatus forgets what only status could have known.
func (s *sim) loseStatus() {
	if s.statusLost, s.abortAsked = true, ""; !s.abortSaved {
		s.aborted = ""
	}
	for _, service := range s.services {
		if service.ManagedBy == "" && s.current == s.stable {
			delete(s.lastPins, service.Name)
		}
	}
}

// checkGates judges a write by what each version has gained from it.
func (s *sim) checkGates(before, after map[string]figures, action task.Action) {
	if s.stableGone() {
		return // A stable revision that has been deleted leaves the choice between other pods and none.
	}
	pin, pinning := action.(task.Pin)
	if pinning && s.lastPins[pin.Service] == pin.Hash {
		return // A lost pin is put back as it was.
	}
	for _, rs := range s.sets {
		if s.mayBeStable(rs.image) {
			continue
		}
		was, is, allowed := before[rs.stored.Hash], after[rs.stored.Hash], s.attempt(rs.image).allowed
		if rs.image == s.aborted {
			s.require(was.size > 0 || is.size == 0, "the aborted v%s is revived", rs.image)
			allowed = allowance{}
		}
		s.require(is.share <= max(was.share, allowed.traffic), "v%s gets a share of %s, and is approved for %s",
			rs.image, percent(is.share), percent(allowed.traffic))
		most := max(allowed.pods, s.podsFor(max(allowed.podShare, was.share)), s.inProportion(rs.stored.Hash, was.size))
		s.require(is.size <= max(was.size, most) || s.hpa != nil, "v%s gets %d pods, and is approved for %d", rs.image, is.size, most)
		if pinning && pin.Hash == rs.stored.Hash && s.inForce.Canary != nil && pin.Service == s.inForce.Canary.StableService {
			s.require(allowed.traffic == allTraffic, "the stable Service is pointed at v%s, which is approved for %s",
				rs.image, percent(allowed.traffic))
		}
	}
}

// podsFor is the most pods that a share of traffic can call for.
func (s *sim) podsFor(share int32) int32 {
	pods := (s.replicas()*share + allTraffic - 1) / allTraffic
	if canary := s.inForce.Canary; canary != nil && canary.TrafficRouting != nil {
		return max(pods, min(ptr.Deref(canary.MinPodsPerReplicaSet, 0), s.replicas()))
	}
	return pods
}

// inProportion is the size that keeps a version's part of the pods, after spec.replicas has changed.
func (s *sim) inProportion(hash string, size int32) int32 {
	if then := s.sizedAt[hash]; then > 0 {
		return (size*s.replicas() + then - 1) / then
	}
	return size
}

func percent(share int32) string { return model.Percent(share, allTraffic) }
