package statefulset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// run is one life of a StatefulSet, with its users.
type run struct {
	*cluster
	rollout  *model.Rollout
	evenkeel *controller
	promises *promises
	sabotage sabotage
	// weights are those of the steps. A pause follows each.
	weights []int32
	// defers is whenAsleep: defer.
	defers bool
	images []string
	// calm turns all disturbances off.
	calm      bool
	downUntil time.Time
	// recorded is true while all that users have asked for, and Evenkeel has decided, is stored outside the Rollout.
	recorded bool
}

const (
	eventfulSeconds = 150
	// endingSeconds is enough to replace each of the most pods twice.
	endingSeconds = 400
	mostReplicas  = 8
)

func simulate(seed uint64, sabotage sabotage) *run {
	random := rand.New(rand.NewPCG(seed, 0))
	r := &run{cluster: newCluster(random), sabotage: sabotage, defers: random.IntN(2) == 0, images: []string{"v0"}, calm: true}
	r.weights = pick(random, []int32{25}, []int32{20, 60}, []int32{50, 100}, []int32{0, 34, 75})
	r.promises, r.evenkeel = &promises{run: r, stables: []string{revisionOf("v0")}}, &controller{run: r}
	r.onCreate, r.noPolicy = r.promises.afterStart, sabotage.noPolicy
	r.say("%s, minReadySeconds %d, budget %d, weights %v", r.set.Spec.PodManagementPolicy, r.set.Spec.MinReadySeconds, r.maxUnavailable, r.weights)
	r.makeRollout()
	r.await("the first revision", func() bool { return r.rollout.Status.Phase == v1alpha1.RolloutPhaseHealthy })

	r.calm = false
	for range eventfulSeconds {
		if r.disturbs(0.15) {
			r.act()
		}
		r.second()
	}
	r.calm, r.downUntil = true, r.now
	r.end()
	return r
}

func (r *run) disturbs(chance float64) bool { return !r.calm && r.random.Float64() < chance }

func (r *run) second() {
	if r.promises.broken != "" {
		return
	}
	if r.tick(); !r.disturbs(0.2) {
		r.sync()
	}
	if !r.now.Before(r.downUntil) && r.evenkeel.due() && r.evenkeel.pass() {
		r.recorded = true
		r.promises.afterCleanPass()
	}
}

// meanwhile lets others act between a plan and its write.
func (r *run) meanwhile() {
	switch {
	case r.disturbs(0.01):
		r.setImage(r.newImage(pick(r.random, "v", "bad")))
	case r.disturbs(0.015):
		r.scale(r.random.Int32N(mostReplicas + 1))
	case r.disturbs(0.2):
		r.sync()
	}
}

func (r *run) makeRollout() {
	canary := &v1alpha1.CanaryStrategy{}
	for _, weight := range r.weights {
		canary.Steps = append(canary.Steps, v1alpha1.Step{SetWeight: &weight}, v1alpha1.Step{Pause: &v1alpha1.Pause{}})
	}
	annotations := map[string]string{}
	if r.defers {
		annotations["release.evenkeel.dev/whenAsleep"] = "defer"
	}
	r.rollout = model.NewRollout(&v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{
			Name: "db", UID: "rollout", Generation: 1, CreationTimestamp: metav1.NewTime(r.now),
			Labels: map[string]string{inplace.LabelManagedBy: inplace.Manager}, Annotations: annotations,
		},
		Spec: v1alpha1.RolloutSpec{
			WorkloadRef: &v1alpha1.WorkloadRef{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db"},
			Selector:    r.set.Spec.Selector, Strategy: v1alpha1.Strategy{Canary: canary},
		},
	})
	r.version++
}

// act does one thing that users, or nodes, do.
func (r *run) act() {
	switch n := r.random.IntN(25); {
	case n < 4:
		r.setImage(r.newImage(pick(r.random, "v", "v", "bad")))
	case n < 6:
		r.setImage(pick(r.random, pick(r.random, r.images...), model.RevisionHash(r.promises.stable())))
	case n < 12:
		r.promote()
	case n < 13:
		r.promoteFully()
	case n < 15:
		r.abort()
	case n < 17:
		r.retry()
	case n < 19:
		r.scale(r.random.Int32N(mostReplicas + 1))
	case n < 21:
		r.harmPod()
	case n < 22:
		r.say("> Evenkeel goes down")
		r.downUntil = r.now.Add(time.Duration(5+r.random.IntN(25)) * time.Second)
	case n < 23:
		r.say("> restart")
		r.editRollout(func(ro *model.Rollout) { ro.Spec.RestartAt = new(metav1.NewTime(r.now)) })
	case n < 24:
		r.maxUnavailable = pick[int32](r.random, 0, 1)
		r.say("> the budget allows %d", r.maxUnavailable)
	case r.recorded:
		r.say("> the Rollout is made again")
		r.makeRollout()
	}
}

func (r *run) newImage(kind string) string {
	r.images = append(r.images, fmt.Sprint(kind, len(r.images)))
	return r.images[len(r.images)-1]
}

// setImage goes through the webhook, which closes the partition. Without the webhook, the policy refuses it unless that is closed.
func (r *run) setImage(image string) {
	if image == r.image() || r.now.Before(r.downUntil) && r.partition() != inplace.ClosedPartition {
		return
	}
	r.say("> image %s", image)
	r.edit(true, func(set *appsv1.StatefulSet) {
		*set = *inplace.WithPartition(set, inplace.ClosedPartition, 0)
		set.Spec.Template.Spec.Containers[0].Image = image
	})
}

func (r *run) scale(replicas int32) {
	r.say("> scale to %d", replicas)
	r.edit(true, func(set *appsv1.StatefulSet) { set.Spec.Replicas = &replicas })
}

func (r *run) command(name string, change func(*v1alpha1.RolloutStatus)) {
	r.say("> %s", name)
	r.editRollout(func(ro *model.Rollout) { change(&ro.Status) })
}

func (r *run) updating() bool { return r.rollout.Status.CurrentPodHash != r.rollout.Status.StableRS }

func (r *run) promote() {
	if len(r.rollout.Status.PauseConditions) > 0 {
		r.command("promote", func(s *v1alpha1.RolloutStatus) { s.PauseConditions = nil })
		r.promises.passed++
	}
}

func (r *run) promoteFully() {
	if r.updating() && !r.rollout.Status.Abort {
		r.command("promote --full", func(s *v1alpha1.RolloutStatus) { s.PromoteFull = true })
		r.promises.full, r.recorded = true, false
	}
}

func (r *run) abort() {
	if r.updating() {
		r.command("abort", func(s *v1alpha1.RolloutStatus) { s.Abort = true })
		r.recorded = false
	}
}

func (r *run) retry() {
	if r.rollout.Status.AbortedAt != nil {
		r.command("retry", func(s *v1alpha1.RolloutStatus) { s.Abort = false })
		r.promises.aborted, r.promises.passed, r.promises.full, r.recorded = "", 0, false, false
	}
}

func (r *run) harmPod() {
	if len(r.pods) == 0 {
		return
	}
	p := r.pods[pick(r.random, r.indexes()...)]
	if r.random.IntN(2) == 0 {
		r.say("> someone deletes %s", p.Name)
		r.terminate(p)
	} else if p.Ready() {
		r.say("> %s fails its probe", p.Name)
		p.ReadySince, p.readyAt, p.ResourceVersion = time.Time{}, r.now.Add(time.Duration(1+r.random.IntN(8))*time.Second), r.nextVersion()
	}
}

func (r *run) await(what string, reached func() bool) {
	for range endingSeconds {
		if r.second(); r.promises.broken != "" || !r.evenkeel.due() && reached() {
			return
		}
	}
	r.promises.fail("it never ends: %s, with %s", what, r.picture())
}

// runs reports whether all pods are available, have their label, and are of these revisions. It also counts those of the first.
func (r *run) runs(revisions ...string) (count int32, all bool) {
	all = len(r.pods) == int(r.replicas())
	for _, p := range r.pods {
		all = all && r.available(p) && slices.Contains(revisions, p.Revision) && revisionOf(p.Label) == p.Revision
		if p.Revision == revisions[0] {
			count++
		}
	}
	return count, all
}

// end has a last release take its first step, and then be aborted or promoted. After that the cluster must be at rest.
func (r *run) end() {
	if r.say("> all is calm"); r.maxUnavailable == 0 {
		r.maxUnavailable = 1
	}
	r.await("Evenkeel catches up", func() bool { return true })
	if r.random.IntN(2) == 0 && r.stableWorks() {
		r.abort()
		r.await("the abort", func() bool { _, all := r.runs(r.promises.stable()); return all || !r.stableWorks() })
	}
	last := revisionOf(r.newImage("v"))
	r.scale(max(r.replicas(), 1))
	r.setImage(model.RevisionHash(last))
	r.await("the last release begins", func() bool { return r.promises.releasing == last })
	if r.stableWorks() {
		r.await("the first step", func() bool {
			count, all := r.runs(last, r.promises.stable())
			return all && len(r.rollout.Status.PauseConditions) > 0 && count <= r.promises.allowed(last) && count >= r.replicas()*r.weights[0]/100
		})
	} else {
		r.promoteFully()
	}
	r.await("the promotion", func() bool {
		r.promote()
		_, all := r.runs(last)
		return all && r.rollout.Status.Phase == v1alpha1.RolloutPhaseHealthy && inplace.AtRest(r.set) && r.partition() == inplace.ClosedPartition
	})
	before := r.version
	r.evenkeel = &controller{run: r}
	if r.second(); r.version != before {
		r.promises.fail("rest is free: a restart of Evenkeel writes")
	}
}

// stableWorks is false if a broken revision was promoted, as can happen at zero replicas.
func (r *run) stableWorks() bool { return model.RevisionHash(r.promises.stable())[0] == 'v' }
