package view

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// ReadNamespaceRules asks the server for a Namespace's freeze and windows.
func ReadNamespaceRules(ctx context.Context, c client.Reader, name string) (freeze.Rules, error) {
	var namespace corev1.Namespace
	if err := c.Get(ctx, kube.Key{Name: name}, &namespace); err != nil {
		return freeze.Rules{}, err
	}
	return namespaceRules(&namespace.ObjectMeta), nil
}

func namespaceRules(namespace *metav1.ObjectMeta) freeze.Rules {
	rules, _ := annotation.ParseFreeze("Namespace "+namespace.Name, namespace.Annotations) // The rules have the first fault.
	return rules
}

// Freeze says why releases are held, and until when.
type Freeze struct {
	// Holds is true while it holds the release under way.
	Holds bool `json:"holds"`
	// OverriddenBy is the record of who has lifted it for the release under way.
	OverriddenBy string `json:"overriddenBy,omitempty"`
	// Cause is Freeze, OutsideWindow or UnreadableKey.
	Cause freeze.Cause `json:"cause,omitempty"`
	// Place is where the key is, like "Namespace shop", and Reason is its freezeReason or its fault.
	// They and Until are left out where the Namespace may not be read.
	Place  string `json:"place,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Until is when releases go on, or zero if that is not in sight.
	Until time.Time `json:"until,omitzero"`
	// Text says all of that in a sentence with no full stop.
	Text string `json:"text"`
}

// Frozen reports whether the controller holds a Rollout's release for a freeze or a closed window.
func Frozen(ro *model.Rollout) bool {
	return ro.Condition(model.ConditionFrozen).Status == corev1.ConditionTrue
}

// namespaceForPlanner returns the Namespace's rules. Where they are unknown, it makes the planner agree with the controller.
func (f *facts) namespaceForPlanner() freeze.Rules {
	if f.namespace != nil {
		return *f.namespace
	}
	return freeze.Rules{Freeze: freeze.Freeze{Endless: Frozen(f.release.rollout)}}
}

// freeze returns nil where nothing holds releases.
func (r *releasing) freeze() *Freeze {
	recorded, v := r.ro.Condition(model.ConditionFrozen), r.rules
	known := &Freeze{Holds: Frozen(r.ro), Cause: v.Cause, Place: v.Place, Reason: v.Detail, Until: v.Until}
	switch {
	case recorded.Reason == model.ReasonOverrideRequested, recorded.Reason == model.ReasonOverridden:
		known.Holds, known.OverriddenBy = false, recorded.Message
		known.Text = "This release goes on through any freeze or closed window: " + recorded.Message
	case known.Holds && (r.namespace == nil || !v.Holds()):
		return &Freeze{Holds: true, Cause: freeze.Cause(recorded.Reason), Text: recorded.Message}
	case known.Holds:
		known.Text = "The release is held, because " + v.Describe(r.clock)
	case !v.Holds() || r.Updating && !r.Aborted:
		return nil
	case r.namespace == nil: // The Namespace may hold it for longer.
		known.Text = "The next release will be held. You may not read the Namespace, but " + v.Describe(r.clock)
	default:
		known.Text = "The next release will be held, because " + v.Describe(r.clock)
	}
	return known
}

func (r *releasing) held() bool { return r.Freeze != nil && r.Freeze.Holds }

// awaitedThaw completes "waiting for" for a release that is held.
func (r *releasing) awaitedThaw() string {
	awaited := map[freeze.Cause]string{
		freeze.OutsideWindow: "its release window to open", freeze.Unreadable: "a freeze or window that cannot be read to be corrected",
	}[r.Freeze.Cause]
	if awaited = cmp.Or(awaited, "a freeze to end"); r.Freeze.Cause == freeze.Frozen && r.Freeze.Reason != "" {
		awaited += " (" + r.Freeze.Reason + ")"
	}
	switch {
	case r.Freeze.Place == "":
		return awaited + ". " + r.Freeze.Text
	case r.Freeze.Until.IsZero():
		return awaited
	}
	return awaited + ", until " + r.clock(r.Freeze.Until)
}

// tellFreeze says what a freeze holds, or would hold.
func (s releaseStory) tellFreeze() {
	switch f := s.releasing.Freeze; {
	case f == nil:
	case f.Cause == freeze.Unreadable && f.OverriddenBy == "":
		s.warn("%s", f.Text)
	default:
		s.say("%s", f.Text)
	}
}
