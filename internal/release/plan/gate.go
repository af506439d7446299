package plan

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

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
	Deployment *workload.Object
	Profiles   annotation.Profiles
	// Idle says why Evenkeel is not running Rollouts, and NoPolicy why its admission policy is not in force.
	Idle, NoPolicy string
	// Instance is the install's instance id, and WantedInstance the one that the Deployment is for.
	Instance, WantedInstance string
	// TakenUp is true if the Deployment's Rollout or its ReplicaSets show that it was, although it may have lost its own mark.
	TakenUp bool
	// Invalid says why its Rollout is invalid.
	Invalid string
	// Namesake is true if someone else's Rollout has its name. Borrower names one that has it as its workloadRef.
	Namesake bool
	Borrower string
	// Unresolved is the fault of a key that names a Service or a route which is missing or does not fit.
	Unresolved *annotation.Fault
}

// Verdict is what becomes of a Deployment's next pod template. Its zero value says that nothing is amiss.
type Verdict struct {
	Gate Gate
	// Event says why, and how to put it right.
	Event event.Event
}

// Judge decides whether a Deployment's next pod template can take the steps that its keys ask for.
// The controller, the webhook and the commands all ask it. It follows the rules of the admission policy.
func Judge(c Circumstances) Verdict {
	d := c.Deployment
	settings, faults := workload.ReleaseSettings(d.Own, d.Template, c.Profiles, d.Recreate)
	takenUp := c.TakenUp || d.TakenUp()
	fault := c.Unresolved
	if at := slices.IndexFunc(faults, func(f annotation.Fault) bool { return !f.Warning }); at >= 0 {
		fault = &faults[at]
	}
	switch {
	case settings == nil && fault == nil && !takenUp:
		return Verdict{}
	case c.Idle != "" && takenUp:
		return Verdict{Held, event.Warningf(ReasonNotRunning,
			"No new pod template is rolled out until `evenkeel hand-back` returns this Deployment to Kubernetes, because %s", c.Idle)}
	case c.Idle != "":
		return Verdict{NotGated, event.Warningf(ReasonNotRunning,
			"The release annotations have no effect, and Kubernetes rolls out each new pod template with no steps, because %s", c.Idle)}
	case c.NoPolicy != "":
		return notGated(c.NoPolicy)
	case !takenUp && d.Recreate:
		return notGated("the strategy Recreate forbids two sets of pods at once; change it to RollingUpdate, or remove the release keys")
	case !takenUp && fault != nil && !annotation.NamesStrategy(d.Own, d.Template, c.Profiles):
		return notGated(fault.String()) // The policy knows a Deployment by those keys alone.
	case !takenUp && c.WantedInstance != c.Instance:
		return Verdict{Held, event.Normalf(ReasonWaiting,
			"Waiting for an install with the instance id %q, which the Deployment's label %s asks for; this one has %q. Until then no new pod template is rolled out",
			c.WantedInstance, v1alpha1.LabelInstanceID, c.Instance)}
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

// VerdictIn returns the Verdict that an Event on a Deployment told of. It is the zero value for any other Event.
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
	p, d := newPass(w), w.Deployment
	c := Circumstances{
		Deployment: &workload.Object{
			Name: d.Name, Own: d.Annotations, Template: d.Spec.Template.Annotations, State: inplace.State(d.Annotations[inplace.KeyState]),
			Recreate: d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType,
		},
		Profiles: w.Profiles, NoPolicy: w.Ungated, Instance: w.Instance, WantedInstance: p.instance(),
		TakenUp: p.takenUp() || p.rollout != nil, Namesake: w.Rollout != nil && p.rollout == nil, Borrower: w.Borrower,
	}
	if settings, _ := w.settings(); settings != nil {
		if key, problem := w.resolve(&resolvedSettings{Release: settings}); problem != "" {
			c.Unresolved = new(settings.Fault(key, problem))
		}
	}
	return c
}
