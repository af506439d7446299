package plan

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/altered"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/workload"
)

// The reasons of the Events that Evenkeel records on a workload.
const (
	ReasonCreated          event.Reason = "HPACreated"
	ReasonAdopted          event.Reason = "HPAAdopted"
	ReasonUpdated          event.Reason = "HPAUpdated"
	ReasonRepaired         event.Reason = "HPARepaired"
	ReasonDeleted          event.Reason = "HPADeleted"
	ReasonSlept            event.Reason = "Slept"
	ReasonWoke             event.Reason = "Woke"
	ReasonLeftAtZero       event.Reason = "LeftAtZero"
	ReasonInvalid          event.Reason = "InvalidAnnotation"
	ReasonSuspect          event.Reason = "SuspectAnnotation"
	ReasonForeignHPA       event.Reason = "ForeignHPA"
	ReasonNameTaken        event.Reason = "HPANameTaken"
	ReasonCannotScale      event.Reason = "HPACannotScale"
	ReasonRefused          event.Reason = "WriteRefused"
	ReasonAltered          event.Reason = altered.Reason
	ReasonToleranceDropped event.Reason = "ToleranceDropped"
	ReasonMetricUnknown    event.Reason = "MetricUnknown"
	ReasonCannotWake       event.Reason = "CannotWakeOnRequest"
	ReasonCanWake          event.Reason = "CanWakeOnRequest"
	ReasonNotServed        event.Reason = "MetricsNotServed"
)

// clockCheck bounds the harm of a timer that outlives a change of the wall clock.
const clockCheck = time.Hour

// Next returns what to do about the workload in w.
func Next(w World) Plan {
	var p Plan
	found := sortHPAs(w)
	previous := found.own
	if previous == nil {
		previous = w.Memory.Wanted
	}
	last := recordOf(previous)
	if previous == nil && w.Memory.lastGood != nil {
		last = *w.Memory.lastGood
	}
	namespace, namespaceFaults := inherited(w, last)
	keyless := len(w.Workload.Keys) == 0
	if keyless && (!namespace.IncludesAll() || !w.Workload.includable()) {
		return leave(p, w, found, previous, "the workload has no autoscaling annotations left")
	}
	p.tell(namespaceFaults)
	settings, record := p.readSettings(w, namespace)
	if settings == nil {
		if outlived(w, namespace, last) {
			return leave(p, w, found, previous, "nothing asks for the workload to sleep any more")
		}
		settings, record = lastGood(w, namespace, last)
	}
	if rival := found.rival(keyless || settings != nil && settings.KeepsSize); rival != nil {
		if !keyless {
			p.warn(ReasonForeignHPA, describeForeign(w.Workload, rival))
		} else if !Managed(rival) {
			p.warn(ReasonForeignHPA, describeLeftOut(rival))
		}
		return leave(p, w, found, previous, "it would fight HPA "+rival.Name)
	}
	if settings == nil {
		return p
	}
	if found.name == "" {
		p.warn(ReasonNameTaken, "No HPA can be made, because others have the names "+strings.Join(Names(w.Workload), " and ")+"; rename or delete one of them")
		p.wakeAt(w.Now.Add(time.Minute))
		return p
	}
	if w.Replicas == nil && (followsSize(w, settings) || Asleep(previous)) {
		return Plan{NeedsReplicas: true}
	}

	p.Settings, p.Bounds = settings, settings.BoundsAt(w.Now)
	if p.wakeAt(p.Bounds.Next); len(settings.Schedules) > 0 {
		p.wakeAt(w.Now.Add(clockCheck))
	}
	sized := p.size(w, earlierOf(previous, settings))
	p.warnOfDetour(w)
	if settings.KeepsSize {
		if p.Memory.lastGood = new(record); sized.asleep == "" {
			p.dropRecord(found)
			return p
		}
		record.Size = sized.min
	}
	wanted := build(w, found, settings, record, sized)
	if len(p.waits) > 0 {
		wanted.Annotations[keyWaits] = p.waits.String()
	}
	p.Memory.HPAWrites, p.Memory.ScaleWrites = w.Memory.HPAWrites, w.Memory.ScaleWrites
	for _, duplicate := range found.duplicates {
		p.remove(duplicate, "it duplicates HPA "+found.name)
	}
	written := p.converge(w, found.own, wanted, sized)
	// The HPA is written first. It must record a zero as ours before that zero
	// exists, and its bounds must admit the size that a workload wakes to.
	if scale := sized.scale; scale != nil && (scale.Replicas > 0 || written || Asleep(found.own)) {
		p.attempt(w.Now, *scale, p.Memory.ScaleWrites)
	}
	p.warnOfAttempts(w.Now)
	p.diagnose(w, found.own, wanted)
	return p
}

func describeForeign(w Workload, foreign *HPA) string {
	if owner := metav1.GetControllerOfNoCopy(foreign); Managed(foreign) && owner != nil && w.Rollout != "" && owner.Name == w.Rollout &&
		workload.KindOf(owner.APIVersion, owner.Kind) == workload.Rollout {
		return fmt.Sprintf("Rollout %s runs this Deployment's pods and has autoscaling annotations of its own, "+
			"so those here have no effect; keep them in one place", w.Rollout)
	}
	return fmt.Sprintf("HPA %s, which Evenkeel does not own, already scales this workload, so the annotations have no effect; "+
		"delete that HPA or remove the annotations", foreign.Name)
}

// followsSize reports whether a plan depends on the replica count.
func followsSize(w World, settings *annotation.Autoscaling) bool {
	return settings.MaySleep() || settings.KeepsSize || settings.WakesOnRequest() || settings.WarmUp > 0 ||
		settings.Pause.Holds(w.Now) || w.Now.Before(extraPodsUntil(w, settings))
}

// leave removes what Evenkeel made, first waking a workload that it put to sleep.
func leave(p Plan, w World, found ownership, previous *HPA, why string) Plan {
	p.Detour = &WantedDetour{}
	if Asleep(previous) {
		if w.Replicas == nil {
			return Plan{NeedsReplicas: true}
		}
		if *w.Replicas == 0 {
			p.Actions = append(p.Actions, wake(sizeToWakeTo(previous), "Evenkeel no longer scales it"))
		}
	}
	for _, hpa := range append(found.duplicates, found.own) {
		if hpa != nil && (labelled(hpa) || len(found.foreign) > 0) {
			p.remove(hpa, why)
		}
	}
	return p
}

// remove deletes an HPA, unless only a finalizer still keeps it.
func (p *Plan) remove(hpa *HPA, why string) {
	if hpa.DeletionTimestamp == nil {
		told := event.Normalf(ReasonDeleted, "Deleted HPA %s, because %s", hpa.Name, why)
		p.Actions = append(p.Actions, Action{Verb: Delete, From: hpa, Why: why, Event: told})
	}
}

// converge adds the write, if any, that turns the live HPA into the wanted one. It reports whether it did.
func (p *Plan) converge(w World, live, wanted *HPA, sized sizing) bool {
	p.Memory.Wanted, p.Memory.ToleranceDropped = wanted, w.Memory.ToleranceDropped
	if live != nil && same(live, wanted) {
		p.Memory.Wanted = live // The cache holds this one already.
		p.Memory.HPAWrites.altered = ""
		return false
	}
	action := Action{Verb: Update, From: live, To: wanted, Summary: summary(p.Settings, sized)}
	reason, verb := ReasonUpdated, "Updated"
	switch {
	case live == nil && w.Memory.Wanted != nil:
		action.Verb, reason, verb = Create, ReasonRepaired, "Restored the deleted"
	case live == nil:
		action.Verb, reason, verb = Create, ReasonCreated, "Created"
	case w.Memory.Wanted != nil && same(w.Memory.Wanted, wanted):
		reason, verb = ReasonRepaired, "Undid an edit to"
	case !labelled(live):
		reason, verb = ReasonAdopted, "Adopted"
	case live.Spec.ScaleTargetRef.Kind != wanted.Spec.ScaleTargetRef.Kind:
		verb = "The " + wanted.Spec.ScaleTargetRef.Kind + " is now the target of"
	case sameSpec(live, wanted) && live.Annotations[keyRecord] == wanted.Annotations[keyRecord]:
		reason = "" // Only our own bookkeeping changes.
	}
	action.Event = event.Normalf(reason, "%s HPA %s: %s", verb, wanted.Name, action.Summary)
	return p.attempt(w.Now, action, p.Memory.HPAWrites)
}
