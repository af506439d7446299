package plan

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/workload"
)

// recheck is how often to look again at what may change without a watch saying so.
const recheck = 5 * time.Second

// pass is one call of Next: the world, sorted, and the plan so far.
type pass struct {
	World
	subject workload.Whole
	plan    Plan
	// rollout is World.Rollout if that is ours.
	rollout *v1alpha1.Rollout
	// move is nil unless the Deployment's pods were moved to its Rollout.
	move *workload.Move
	// revisions are the ReplicaSets that were taken up.
	revisions []*appsv1.ReplicaSet

	// asked is true if there are keys that ask for a Rollout, even faulty ones.
	asked bool
	// settings is nil unless the keys can be carried out.
	settings *resolvedSettings
}

func newPass(w World) *pass {
	p := &pass{World: w, subject: w.Subject()}
	if d := w.Deployment; d != nil {
		p.move, p.revisions = workload.MoveOf(d.Annotations), Revisions(d, w.ReplicaSets)
	}
	if w.Rollout != nil && Made(w.Rollout, p.subject) && kindBehind(w.Rollout) == p.subject.Kind {
		p.rollout = w.Rollout
	}
	return p
}

// Revisions returns those of the ReplicaSets that were taken up for a Deployment. After a restore they may have no owner yet.
func Revisions(d *appsv1.Deployment, all []appsv1.ReplicaSet) (revisions []*appsv1.ReplicaSet) {
	for i := range all {
		rs := &all[i]
		owned := metav1.IsControlledBy(rs, d) || metav1.GetControllerOfNoCopy(rs) == nil
		if owned && rs.DeletionTimestamp == nil && rs.Labels[inplace.LabelScaledBy] != "" {
			revisions = append(revisions, rs)
		}
	}
	return revisions
}

func (p *pass) state() inplace.State {
	return inplace.State(p.Deployment.Annotations[inplace.KeyState])
}

// takenUp reports whether the workload or its ReplicaSets carry any mark of Evenkeel's.
func (p *pass) takenUp() bool {
	if p.StatefulSet != nil {
		return inplace.Held(p.StatefulSet)
	}
	return p.state() != "" || p.move != nil || len(p.revisions) > 0
}

// size is how many pods the workload should have.
func (p *pass) size() int32 {
	replicas := p.subject.Replicas
	if p.move.RolloutScales() && replicas == p.move.Replicas {
		return max(p.move.Size, 1)
	}
	return replicas
}

// do plans a write, unless an earlier stage has.
func (p *pass) do(w Write) {
	if p.plan.Write == nil && (!w.Optional || !slices.Contains(p.Skip, w.String())) {
		p.plan.Write = &w
	}
}

// waitFor says what is awaited. The words must not change while it is, as each is told once.
func (p *pass) waitFor(format string, args ...any) {
	p.plan.Standing = append(p.plan.Standing, event.Normalf(ReasonWaiting, "Waiting for "+format, args...))
	p.plan.Wake = recheck
}

func (p *pass) warn(reason event.Reason, format string, args ...any) {
	p.plan.Standing = append(p.plan.Standing, event.Warningf(reason, format, args...))
}
