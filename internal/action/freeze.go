package action

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// frozen reports whether the controller holds the release for a freeze or a closed window.
func (r *release) frozen() bool { return view.Frozen(r.Rollout) }

// freezeRules is what a user can read of the freezes and windows that cover a release.
type freezeRules struct {
	freeze.Verdict
	// partial is true if the Namespace could not be read.
	partial bool
}

func (s reader) readFreeze(ctx context.Context, r *release) freezeRules {
	namespace, err := view.ReadNamespaceRules(ctx, s.client, r.Namespace)
	world, spec := &model.World{Now: time.Now(), Namespace: namespace}, model.Spec{Rollout: r.Rollout}
	if r.source.err == nil {
		spec.Template = *r.source.digest
		if kind := r.source.object.GetKind(); kind == kindDeployment || kind == kindStatefulSet {
			world.Workload = &model.Workload{Keys: new(annotation.Ours(r.source.object.GetAnnotations()))}
		}
	}
	return freezeRules{spec.Freeze(world), err != nil}
}

func (f freezeRules) describe() string {
	return f.Describe(func(t time.Time) string { return view.Clock(t, time.Now()) })
}

// noting adds to the message of a command that starts a release that this will be held, if it will.
func (f freezeRules) noting(message string) string {
	if !f.Holds() {
		return message
	}
	return message + "; that release will be held, because " + f.describe()
}

// refuseFrozen gives the reason and the end in the user's time zone, or else in the controller's words.
func (r *release) refuseFrozen(rules freezeRules, command string) error {
	why := r.revision() + " is held, because " + rules.describe()
	if rules.partial || !rules.Holds() {
		why = r.revision() + " cannot be promoted. " + r.Condition(model.ConditionFrozen).Message
	}
	return refuse("%s. To go on all the same, use %s --override-freeze", why, command)
}

// withOverride adds to a change the request to lift the freeze. The controller records it, and honours it for the rest of the release.
func (r *release) withOverride(c change, who string) change {
	conditions, given := c.status["conditions"].(model.Conditions)
	if !given {
		conditions = r.Status.Conditions
	}
	if c.status == nil {
		c.status = fields{}
	}
	c.status["conditions"] = conditions.Rewritten(time.Now(), model.ConditionFrozen, corev1.ConditionTrue, model.ReasonOverrideRequested, who+" asked for that")
	lifted := "overrode the freeze for the rest of the release of " + r.revision()
	if c.message == "" {
		c.message = lifted + "; no step was skipped"
	} else {
		c.message = lifted + ", and " + c.message
	}
	return c
}

// user names whoever sends the commands, as the API server knows them. An override does not wait for a server that will not say.
func (s *Sender) user(ctx context.Context) string {
	name, review := "an unknown user", &authenticationv1.SelfSubjectReview{}
	if err := s.client.Create(ctx, review); err == nil && review.Status.UserInfo.Username != "" {
		name = fmt.Sprintf("%.200s", review.Status.UserInfo.Username)
	}
	if s.Via != "" {
		return name + ", through " + s.Via + ","
	}
	return name
}
