package chaos

import "fmt"

// This file has the workload whose releases are frozen. freeze_test.go freezes leaders.

const freezeKey = "release.evenkeel.dev/freeze"

// releaseThroughFreezes has a release begin during the workload's own freeze, and meet its namespace's at the gate.
func (u *user) releaseThroughFreezes() {
	// The operator cannot see this version without its freeze, since they come in one write.
	u.releaseBy(func(version int) {
		u.version, u.isAborted = version, false
		u.send(u.own(), fmt.Sprintf("{metadata: {annotations: {%s: 'true'}}, spec: {template: {spec: {containers: [%s]}}}}", freezeKey, container(version)))
	})
	u.awaitFrozen(true)
	u.resizeAndAwait()
	u.dawdle()
	u.send(u.own(), "{metadata: {annotations: {"+freezeKey+": null}}}")
	u.awaitGate()
	u.awaitFrozen(false)

	u.freezeNamespace("'true'")
	u.awaitFrozen(true)
	u.promoteInVain(pick(u.dice, "pauseConditions: null", "promoteFull: true"))
	if u.dice.IntN(3) == 0 {
		u.abort()
		u.awaitAborted()
		u.setVersion(u.stable)
		u.awaitPromoted()
		u.freezeNamespace("null")
		return
	}
	u.freezeNamespace("null")
	u.awaitFrozen(false)
	u.dawdle() // A promotion that had only been put off would show now, as it has no allowance.
	u.finish()
}

func (a *app) freezeNamespace(value string) {
	namespace := a.object("v1", "Namespace", a.namespace)
	namespace.SetNamespace("")
	a.send(namespace, fmt.Sprintf("{metadata: {annotations: {%s: %s}}}", freezeKey, value))
}

func (a *app) awaitFrozen(want bool) {
	a.await(fmt.Sprint("the condition Frozen to be ", want), func(s scene) bool { return s.rollout().has("Frozen") == want })
}

// resizeAndAwait is for a workload of which only the stable revision has pods.
func (u *user) resizeAndAwait() {
	pods := 2 + u.dice.IntN(4)
	u.resize(pods)
	u.awaitStableSize(pods)
}

// promoteInVain sends a promotion with no allowance, and waits until it has been taken back.
func (a *app) promoteInVain(status string) {
	written := a.rollout()
	a.send(written, "{status: {"+status+"}}")
	a.await("the promotion to be refused", func(s scene) bool {
		return s.rollout().version() > number(written.GetResourceVersion()) && a.atGate(s) && !s.rollout().Status.PromoteFull
	})
}

func (s scene) frozen() bool {
	workload := s.inPlace()
	return workload.Annotations[freezeKey] == "true" || s.get("Namespace/" + workload.Namespace).Annotations[freezeKey] == "true"
}

// checkFreeze allows nothing for the operator's cache, because the user freezes a release only where it stands still.
func (j *judge) checkFreeze(before scene) {
	if !j.now.frozen() {
		return
	}
	const promise = "A freeze holds"
	was, is := before.rollout().Status, j.now.rollout().Status
	j.require(was.StableRS == is.StableRS, promise, "%s is promoted", is.StableRS)
	j.require(was.CurrentPodHash != is.CurrentPodHash || is.CurrentPodHash == is.StableRS || is.CurrentStepIndex <= was.CurrentStepIndex,
		promise, "%s goes on to step %d", is.CurrentPodHash, is.CurrentStepIndex)
	for _, revision := range j.now.revisions() {
		hash := revision.hash()
		j.require(hash == is.StableRS || revision.Spec.Replicas == 0 || before.revision(hash).Spec.Replicas > 0, promise, "%s gets its first pods", hash)
	}
}
