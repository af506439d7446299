package plan

import (
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/workload"
)

// Gate says what becomes of a new pod template that cannot take its steps. It is empty where it can, or where none are asked for.
type Gate string

const (
	// Held is a pod template that gets no pods. The stable revision goes on serving.
	Held Gate = "Held"
	// NotGated is a pod template that Kubernetes rolls out by itself.
	NotGated Gate = "NotGated"
)

// These complete "because", for those that are not the controller and find out for themselves.
const (
	RolloutsOff = "Evenkeel runs with --rollouts=off; set the chart's rollouts.mode to auto"
	NoCRDs      = "the Rollout CRDs are not installed; apply the output of `evenkeel manifests --crds`"
)

// Circumstances are all that a Verdict depends on. A caller leaves out what it cannot know.
type Circumstances struct {
	// Workload is a Deployment or a StatefulSet.
	Workload *workload.Object
	Profiles annotation.Profiles
	// Idle says why Evenkeel is not running Rollouts, and NoPolicy why its admission policy is not in force.
	Idle, NoPolicy string
	// Instance is the install's instance id, and WantedInstance the one that the workload is for.
	Instance, WantedInstance string
	// TakenUp is true if the workload's Rollout or its ReplicaSets show that it was, although it may have lost its own mark.
	TakenUp bool
	// Invalid says why its Rollout is invalid.
	Invalid string
	// Namesake is true if someone else's Rollout has its name. Borrower names one that has it as its workloadRef.
	Namesake bool
	Borrower string
	// NamesakeFor is the kind of the other workload of this name, if Evenkeel made that Rollout for it.
	NamesakeFor string
	// Unresolved is the fault of a key that names a Service or a route which is missing or does not fit.
	Unresolved *annotation.Fault
}

// Verdict is what becomes of a workload's next pod template. Its zero value says that nothing is amiss.
type Verdict struct {
	Gate Gate
	// Event says why, and how to put it right.
	Event event.Event
}

// Judge decides whether a workload's next pod template can take the steps that its keys ask for.
// The controller, the webhook and the commands all ask it. It follows the rules of the admission policy.
func Judge(c Circumstances) Verdict {
	d := c.Workload
	settings, faults := d.ReleaseSettings(c.Profiles)
	marked := c.TakenUp || d.TakenUp()
	// A StatefulSet is marked before it has a Rollout, and so before it has any good settings.
	takenUp := c.TakenUp || marked && !d.Held
	fault := c.Unresolved
	if at := slices.IndexFunc(faults, func(f annotation.Fault) bool { return !f.Warning }); at >= 0 {
		fault = &faults[at]
	}
	switch {
	case settings == nil && fault == nil && !marked:
		return Verdict{}
	case c.Idle != "" && marked:
		return Verdict{Held, event.Warningf(ReasonNotRunning,
			"No new pod template is rolled out until `evenkeel hand-back` returns this %s to Kubernetes, because %s", d.Kind, c.Idle)}
	case c.Idle != "":
		return Verdict{NotGated, event.Warningf(ReasonNotRunning,
			"The release annotations have no effect, and Kubernetes rolls out each new pod template with no steps, because %s", c.Idle)}
	case c.NoPolicy != "":
		return notGated(c.NoPolicy)
	case !marked && d.Recreates():
		return notGated("the strategy Recreate forbids two sets of pods at once; change it to RollingUpdate, or remove the release keys")
	case !marked && d.Is(workload.StatefulSet) && d.Strategy != "":
		return Verdict{NotGated, event.Warningf(ReasonNotGated,
			"Pods get each new pod template with no steps, because the updateStrategy %s has no partition; change it to RollingUpdate, or remove the release keys", d.Strategy)}
	case !marked && fault != nil && !annotation.NamesStrategy(d.Own, d.Template, c.Profiles):
		return notGated(fault.String()) // The policy knows a workload by those keys alone.
	case !takenUp && c.WantedInstance != c.Instance:
		return Verdict{Held, event.Normalf(ReasonWaiting,
			"Waiting for an install with the instance id %q, which the %s's label %s asks for; this one has %q. Until then no new pod template is rolled out",
			c.WantedInstance, d.Kind, v1alpha1.LabelInstanceID, c.Instance)}
	case c.NamesakeFor != "":
		return held(fmt.Sprintf("Rollout %[1]s records the releases of %[2]s %[1]s, and the two workloads cannot share it; "+
			"rename one, or remove the release annotations from one", d.Name, c.NamesakeFor))
	case c.Namesake:
		return held(fmt.Sprintf("Rollout %s exists and Evenkeel did not make it; delete it, or remove the release annotations", d.Name))
	case c.Invalid != "":
		return held(fmt.Sprintf("Rollout %s is invalid: %s", d.Name, c.Invalid))
	case takenUp:
		return Verdict{} // After a fault, the last good settings stay in force.
	case c.Borrower != "":
		return held(fmt.Sprintf("Rollout %s already has this Deployment as its workloadRef; delete it, or remove the release annotations", c.Borrower))
	case fault != nil:
		return held(fault.String())
	}
	return Verdict{}
}

func held(cause string) Verdict {
	return Verdict{Held, event.Warningf(ReasonBlocked, "No new pod template is rolled out, because %s", cause)}
}

func notGated(cause string) Verdict {
	return Verdict{NotGated, event.Warningf(ReasonNotGated, "Kubernetes rolls out each new pod template with no steps, because %s", cause)}
}

// VerdictIn returns the Verdict that an Event on a workload told of. It is the zero value for any other Event.
func VerdictIn(told event.Event, takenUp bool) Verdict {
	switch reason := told.Reason; {
	case reason == ReasonNotGated, reason == ReasonNotRunning && !takenUp:
		return Verdict{NotGated, told}
	case reason == ReasonBlocked, reason == ReasonWaiting, reason == ReasonNotRunning:
		return Verdict{Held, told}
	}
	return Verdict{}
}

// Circumstances returns those that the world shows, but for Invalid.
func (w World) Circumstances() Circumstances {
	p := newPass(w)
	c := Circumstances{
		Workload: p.subject.Trimmed(), Profiles: w.Profiles, NoPolicy: w.Ungated, Instance: w.Instance, WantedInstance: p.instance(),
		TakenUp: w.Deployment != nil && p.takenUp() || p.rollout != nil, Namesake: w.Rollout != nil && p.rollout == nil, Borrower: w.Borrower,
	}
	if c.Namesake && w.Rollout.Labels[inplace.LabelManagedBy] == inplace.Manager && kindBehind(w.Rollout) != p.subject.Kind {
		c.NamesakeFor = kindBehind(w.Rollout).Kind
	}
	if settings, _ := w.settings(); settings != nil {
		if key, problem := w.resolve(&resolvedSettings{Release: settings}); problem != "" {
			c.Unresolved = new(settings.Fault(key, problem))
		}
	}
	return c
}
