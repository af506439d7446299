package view

import (
	"fmt"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/internal/annotation"
	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/event"
)

// sizeStory answers "why does this have this many pods?"
type sizeStory struct {
	*built
	*story
}

func (s sizeStory) tell() {
	switch {
	case s.keptForRelease() > 0:
		s.say("It needs no pods itself, but its release keeps %s so that its steps and analyses have something to judge, and %d %s ready",
			pods(s.keptForRelease()), s.Ready, verb(s.Ready, "is", "are"))
		s.say("The pods go again when the release is promoted or aborted. Meanwhile its replica count stays at 0")
	case s.Desired == 0 && s.Ready == 0:
		s.say("It has no pods")
	case s.Held > 0:
		s.say("Its release holds the size at %s, and %d %s ready", pods(s.Held), s.Ready, verb(s.Ready, "is", "are"))
	case len(s.Shares) > 1 && s.Ready >= s.Desired:
		s.say("It needs %s, and has %d ready across %d revisions", pods(s.Desired), s.Ready, len(s.Shares))
	case s.Ready == s.Desired:
		s.say("It has %s, %s", pods(s.Desired), verb(s.Desired, "which is ready", "all ready"))
	case s.Ready < s.Desired:
		s.say("It should have %s, and %d %s ready", pods(s.Desired), s.Ready, verb(s.Ready, "is", "are"))
	default:
		s.say("It is shrinking to %s, and still has %d", pods(s.Desired), s.Ready)
	}
	s.tellHold()
	s.tellPodTrouble()
	switch {
	case s.scaling != nil:
		s.scaling.tell(s.story, s.nothingToMeasure())
	case s.scaledAs != "":
		s.say("Rollout %s has taken over its pods, and is autoscaled in its place", s.scaledAs)
	case s.hpasUnknown:
		s.say("Whether it is autoscaled is unknown, because the HorizontalPodAutoscalers could not be read")
	default:
		s.say("Nothing autoscales it, so it stays at the replica count that it was given")
		if s.self.Profile != "" && s.release != nil {
			s.say("If profile %s has autoscaling keys, the %s's Events say why they have no effect", s.self.Profile, s.id.Kind)
		}
	}
	s.tellNamespaceFaults(s.story)
	s.tellLeftOut(s.story)
	if s.release == nil && s.self.stalled != "" {
		s.warn("Its update is stalled: %s", s.self.stalled)
	}
}

// keptForRelease counts the pods that a release is verified on while the workload has no replicas.
func (s sizeStory) keptForRelease() (kept int32) {
	if r := s.releasing; s.Desired > 0 || r == nil || !r.Current || !r.Updating || r.Aborted || s.stateful() {
		return 0
	}
	for _, share := range s.Shares {
		kept += share.Desired
	}
	return kept
}

// tellPodTrouble adds what no pod's present status shows: a crash loop between two crashes, or a start that never ends.
func (s sizeStory) tellPodTrouble() {
	told := len(s.sentences)
	if s.tellFailures(); len(s.sentences) == told && s.trouble.example != "" {
		s.warn("%s", s.trouble.text)
		s.offer(fmt.Sprintf("kubectl describe pod %s -n %s", s.trouble.example, s.id.Namespace), "see its Events")
	}
}

// tellFailures names what keeps pods from running, once for each revision.
func (s sizeStory) tellFailures() {
	for _, rs := range s.replicaSets {
		if cannotCreatePods(rs) {
			s.warn("ReplicaSet %s cannot create pods: %s", rs.Name, rs.Failure.Message)
		}
	}
	for _, r := range s.revisions {
		failing := slices.DeleteFunc(slices.Clone(r.Pods), func(p Pod) bool { return !p.Failing })
		if len(failing) == 0 || r.Ready >= r.Desired {
			continue
		}
		n, first, of := int32(len(failing)), failing[0], ""
		if len(s.Shares) > 1 && r.Revision > 0 {
			of = fmt.Sprintf(" of revision %d", r.Revision)
		}
		s.warn("%s%s %s failing with %s", pods(n), of, verb(n, "is", "are"), strings.TrimSuffix(first.Status+": "+first.Message, ": "))
		if first.Restarts > 0 {
			s.offer(fmt.Sprintf("kubectl logs %s --previous --all-containers -n %s", first.Name, s.id.Namespace), "see why it ended")
		} else {
			s.offer(fmt.Sprintf("kubectl describe pod %s -n %s", first.Name, s.id.Namespace), "see its Events")
		}
	}
}

// tell takes whether no pod runs that the HPA could measure.
func (sc *scaling) tell(s *story, nothingToMeasure bool) {
	sc.tellFaults(s, nothingToMeasure)
	sc.tellSizing(s)
	if note := sc.timetable().note; note != "" {
		s.say("%s", note)
	}
}

func (sc *scaling) tellSizing(s *story) {
	if sc.sleep != nil {
		sc.sleep.tellUnwakeable(s)
	}
	switch {
	case sc.hpa == nil && !sc.unbounded():
		return
	case sc.asleep():
		sc.tellSleep(s)
		return
	case sc.desired == 0:
		s.say("Someone scaled it to zero, and autoscaling leaves such a zero alone")
		s.offer(sc.command("kubectl scale", fmt.Sprintf("--replicas=%d", max(sc.Min, 1))), "start it again")
		return
	case sc.hpa == nil:
		s.say("While it is awake, it keeps the replica count that it was given")
	case !sc.Managed:
		s.say("HPA %s sizes it. Evenkeel does not keep that HPA", sc.HPA)
	}
	sc.tellMetrics(s)
	if sc.hpa != nil && !sc.paused() {
		sc.tellLimit(s)
	}
	sc.tellSleep(s)
}

func (sc *scaling) tellFaults(s *story, nothingToMeasure bool) {
	tellHPAFault := func(message string) {
		if nothingToMeasure {
			s.say("Until a pod is ready, there is nothing to measure, so %s", message)
		} else {
			s.warn("%s", message)
		}
	}
	var invalid, told bool
	for _, notice := range sc.plan.Standing {
		switch {
		case !notice.Warning:
			continue
		case notice.Reason == scaleplan.ReasonCannotScale:
			tellHPAFault(notice.Message)
		default:
			s.warn("%s", notice.Message)
		}
		invalid, told = invalid || notice.Reason == scaleplan.ReasonInvalid, true
	}
	if failure := sc.failure(); failure != "" {
		tellHPAFault(failure)
	}
	switch {
	case invalid && sc.settings() != nil:
		s.say("Until that is corrected, the last good settings stay in force")
	case invalid && sc.hpa == nil:
		s.say("Until that is corrected, nothing autoscales it")
	case sc.unbounded():
		return
	case sc.hpa == nil && sc.refusal != "" && !sc.notified(scaleplan.ReasonNameTaken):
		s.warn("Nothing autoscales it, because Evenkeel has made no HPA: %s", sc.refusal)
		return
	case sc.hpa == nil && (!told || sc.plan.Settings != nil):
		s.warn("Its annotations ask for autoscaling, but it has no HPA yet")
		s.offer("evenkeel preflight", "check that Evenkeel is running and allowed to make one")
	}
	// A client can see neither the profiles nor a write that was refused.
	if sc.unaccepted || !told && (sc.hpa == nil || sc.self.AutoscalingKeys().Profile() != "") {
		sc.tellLastWarning(s)
	}
	undone := slices.IndexFunc(sc.events, func(e Event) bool { return event.Reason(e.Reason) == scaleplan.ReasonAltered })
	if undone >= 0 && len(sc.plan.Actions) > 0 {
		sc.repeat(s, sc.events[undone])
	}
}

func (sc *scaling) tellLastWarning(s *story) {
	for _, e := range sc.events {
		switch event.Reason(e.Reason) {
		case scaleplan.ReasonCreated, scaleplan.ReasonUpdated, scaleplan.ReasonAdopted:
			return
		case scaleplan.ReasonInvalid, scaleplan.ReasonRefused, scaleplan.ReasonNameTaken:
			sc.repeat(s, e)
			return
		}
	}
}

func (sc *scaling) tellMetrics(s *story) {
	most, known := sc.busiest(), 0
	for _, r := range sc.readings {
		switch {
		case r.Current == nil && most != nil:
			s.warn("%s %s has no value (its target is %s). Until it has one, the workload can grow but not shrink", r.Noun(), r.Name, r.TargetText)
			continue
		case r.Current == nil:
			s.say("%s %s has no value (its target is %s), so it does not move the size", r.Noun(), r.Name, r.TargetText)
			continue
		case sc.misled():
			s.say("%s %s is at %s against a target of %s, on the pods that the HPA measures", r.Noun(), r.Name, r.CurrentText, r.TargetText)
		case r.MeasuredOn > 0:
			s.say("%s %s was at %s against a target of %s when it was measured on %s, which calls for %s",
				r.Noun(), r.Name, r.CurrentText, r.TargetText, pods(r.MeasuredOn), pods(r.wants))
		case r.near:
			s.say("%s %s is at %s against a target of %s, which is close enough to stay at %s", r.Noun(), r.Name, r.CurrentText, r.TargetText, pods(r.wants))
		default:
			s.say("%s %s is at %s against a target of %s, which calls for %s", r.Noun(), r.Name, r.CurrentText, r.TargetText, pods(r.wants))
		}
		known++
	}
	if at := slices.IndexFunc(sc.events, func(e Event) bool { return event.Reason(e.Reason) == scaleplan.ReasonMetricUnknown }); at >= 0 && known < len(sc.readings) {
		sc.repeat(s, sc.events[at])
	}
	if known > 1 && !sc.misled() {
		s.say("The metric that calls for the most pods decides, and that is %s", most.Name)
	}
}

func (sc *scaling) tellPause(s *story) {
	end, effect := "with no end", "the size stays as it is"
	if until := sc.settings().Pause.Until; !until.IsZero() {
		end = "until " + sc.moment(until)
	}
	if sc.asleep() {
		effect = "no request, load or schedule wakes it"
	}
	tell := s.say
	if sc.overloaded() {
		tell = s.warn
	}
	tell("Autoscaling is paused %s, so %s", end, effect)
	for key := range sc.self.Own {
		if strings.EqualFold(key, annotation.Domain+"/paused") {
			s.offer(sc.command("kubectl annotate", key+"-"), "resume autoscaling")
		}
	}
}

// tellSleep says what puts the workload to sleep, or what wakes it.
func (sc *scaling) tellSleep(s *story) {
	switch {
	case sc.asleep() && sc.sleep == nil:
		s.say("Evenkeel put it to sleep")
	case sc.asleep():
		sc.sleep.tellAsleep(s)
	}
	if sc.paused() {
		sc.tellPause(s)
	}
	switch {
	case sc.asleep() && sc.sleep != nil:
		sc.sleep.forecast().tell(s)
	case sc.paused():
	case sc.unbounded():
		sc.sleep.tellAwake(s)
		sc.sleep.tellNextSleep(s)
	case sc.sleep != nil:
		sc.sleep.tellAwake(s)
		sc.tellNext(s)
	default:
		sc.tellNext(s)
	}
}
