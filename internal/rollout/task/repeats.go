package task

import (
	"fmt"
	"maps"
	"reflect"
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// A write that has to be made again and again is not sticking: an admission policy changes it,
// or another controller undoes it. These say how often is too often, and how long to wait then.
const (
	burstWrites, burstWindow   = 3, 2 * time.Second
	steadyWrites, steadyWindow = 8, time.Minute
	// pinWindow takes the place of steadyWindow for a pin, which keeps unapproved pods out of a Service and is worth more writes.
	pinWindow                = 15 * time.Second
	firstBackoff, maxBackoff = 10 * time.Second, 5 * time.Minute

	// RepeatsLifetime is how long Repeats is of any use after the last write.
	RepeatsLifetime = maxBackoff + steadyWindow
)

// Repeats finds the writes of one Rollout that do not stick. Its zero value is ready to use.
type Repeats struct{ writes map[target]*repeated }

// target is one kind of action on one object.
type target struct {
	kind    reflect.Type
	subject string
	// intent is set for the writes that go through several values in turn, so that each value is counted by itself.
	intent string
}

type repeated struct {
	// intent is what the last writes asked for, and times is when they were made, oldest first.
	intent string
	times  []time.Time
	// backoff is the length of the last wait, and until its end.
	backoff time.Duration
	until   time.Time
}

// Verdict says whether a write may be made.
type Verdict struct {
	// Until is zero if it may. Otherwise it must wait until then.
	Until time.Time
	// New is true when it has just been found not to stick.
	New bool
}

// Admit takes note that an action is planned, and says whether it may be carried out.
func (r *Repeats) Admit(action Action, now time.Time) Verdict {
	w := r.writes[targetOf(action)]
	switch {
	case w == nil || w.intent != intentOf(action):
		return Verdict{}
	case now.Before(w.until):
		return Verdict{Until: w.until}
	}
	if w.over(now) {
		w.backoff = 0
	}
	triedAgain := w.backoff > 0 && len(w.times) > 0
	window := steadyWindow
	if _, pin := action.(Pin); pin {
		window = pinWindow
	}
	if !triedAgain && !w.madeWithin(burstWrites, burstWindow, now) && !w.madeWithin(steadyWrites, window, now) {
		return Verdict{}
	}
	isNew := w.backoff == 0
	w.backoff = min(max(2*w.backoff, firstBackoff), maxBackoff)
	w.times, w.until = nil, now.Add(w.backoff)
	return Verdict{Until: w.until, New: isNew}
}

// over reports whether the last try has stuck for long enough. If there has been none since the last wait,
// that may only be because another write was in its way, so it takes longer to be sure.
func (w *repeated) over(now time.Time) bool {
	if len(w.times) == 0 {
		return now.Sub(w.until) > RepeatsLifetime
	}
	return !w.madeWithin(1, steadyWindow, now)
}

func (w *repeated) madeWithin(count int, window time.Duration, now time.Time) bool {
	return len(w.times) >= count && now.Sub(w.times[len(w.times)-count]) <= window
}

// Done takes note that the server has accepted an action, and reports whether it is of a kind that is counted.
func (r *Repeats) Done(action Action, now time.Time) bool {
	key, intent := targetOf(action), intentOf(action)
	if intent == "" {
		return false
	}
	if r.writes == nil {
		r.writes = map[target]*repeated{}
	}
	maps.DeleteFunc(r.writes, func(_ target, w *repeated) bool { return w.over(now) })
	if r.writes[key] == nil || r.writes[key].intent != intent {
		r.writes[key] = &repeated{intent: intent}
	}
	w := r.writes[key]
	w.times = append(w.times[max(0, len(w.times)-steadyWrites):], now)
	return true
}

func targetOf(action Action) target {
	key := target{kind: reflect.TypeOf(action), subject: action.subject()}
	switch action.(type) {
	case SetPartition: // It is closed after each pod, so only the same value twice in a row is a repeat.
		key.subject = ""
	case Pin, SetRole, Record: // A lost pin goes back to the stable revision first, a role is set in two steps, and a record follows both.
		key.intent = intentOf(action)
	}
	return key
}

// intentOf returns the values that an action writes. It is empty for reads, for deletions, and
// for a Route, which is planned in every pass and whose routers look after their own writes.
func intentOf(action Action) string {
	switch a := action.(type) {
	case Scale: // A deadline counts from now, so it is another each time that it is written.
		return fmt.Sprint(a.To, a.Surge, a.SizedFor, a.Deadline.IsZero(), a.FullLoad)
	case Refresh:
		return fmt.Sprint(a.Annotations, a.MinReadySeconds, a.Avoid)
	case Annotate:
		return fmt.Sprint(a.Annotations)
	case Record:
		return a.Record.String()
	case SetRole:
		return a.Record.String()
	case Relabel:
		return fmt.Sprint(a.Want)
	case ReportDeployment:
		return fmt.Sprint(a.State, a.OnCopies, ptr.Deref(a.Status, model.DeploymentStatus{}))
	case HandTo: // One on copies is marked again after each scaling.
		return fmt.Sprint(a.Scaler, a.ReplicaSet.Desired)
	case StandFor:
		return fmt.Sprint(a.String(), a.Live)
	case RecordCohort:
		return fmt.Sprint(a.String(), a.Cohort)
	case ReportStatefulSet:
		return fmt.Sprint(a.Stable, ptr.Deref(a.Counts, model.StatefulSetStatus{}))
	case LabelPods:
		return string(a.Pods[0].UID)
	case SetPartition:
		return fmt.Sprint(a.To, a.Replaces.UID)
	case CopyConfig, RestoreTemplate:
		return action.String()
	case SetReplicas, Adopt, CreateReplicaSet, Pin, Unpin, StopRun, ScaleWorkload, TakeUp, SyncTemplate, RemoveStrays, Carry:
		return action.String()
	}
	return ""
}
