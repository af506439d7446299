package chaos

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file has the group: the Deployment web, and its partner, a hand-written Rollout. They get each version together, and share its allowance.

const (
	partnerName = "api"
	inGroup     = "release.evenkeel.dev/group: shop"
)

// The partner has as many pods as web, whose user leaves that as it is.
var partnerManifest = `---
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: api, labels: {` + ownerLabel + `: user}, annotations: {` + inGroup + `}},
  spec: {replicas: 3, revisionHistoryLimit: 2, selector: {matchLabels: {app: api}}, template: {metadata: {labels: {app: api}}, spec: {containers: [` + container(1) + `]}},
    strategy: {canary: {maxUnavailable: 0, maxSurge: 2, steps: [{setWeight: 40}, {pause: {}}]}}}}
`

func (s scene) partner() *object { return s.get("Rollout/" + partnerName) }

func (s scene) members() []*object { return []*object{s.rollout(), s.partner()} }

// standing is where a member's release stands, in versions.
type standing struct {
	stable, newest int
	aborted        bool
}

func (s scene) standingOf(member *object) standing {
	version := func(hash string) int { return s.get("ReplicaSet/" + member.Name + "-" + hash).imageVersion() }
	status := member.Status
	return standing{version(status.StableRS), version(status.CurrentPodHash), status.Abort && status.AbortedAt != ""}
}

// awaitMembers waits until both stand there, in this phase.
func (a *app) awaitMembers(phase string, want standing) {
	a.await("both members to be "+phase, func(s scene) bool {
		for _, member := range s.members() {
			if member.Status.Phase != phase || s.standingOf(member) != want || phase == "Paused" && len(member.Status.PauseConditions) == 0 {
				return false
			}
		}
		return true
	})
}

// eitherMember returns the two Rollouts in a random order.
func (u *user) eitherMember() (first, second *unstructured.Unstructured) {
	web, partner := u.rollout(), u.object("argoproj.io/v1alpha1", "Rollout", partnerName)
	if u.dice.IntN(2) == 0 {
		return web, partner
	}
	return partner, web
}

func (u *user) setBothVersions(version int) {
	u.setVersion(version)
	u.dawdle()
	u.send(u.object("argoproj.io/v1alpha1", "Rollout", partnerName), "{spec: {template: {spec: {containers: ["+container(version)+"]}}}}")
}

// releaseWithPartner promotes one member, and then promotes or aborts the other. Until then, neither may go past its gate.
func (u *user) releaseWithPartner() {
	u.awaitMembers("Healthy", standing{stable: u.stable, newest: u.stable})
	u.releaseBy(u.setBothVersions)
	for {
		releasing := standing{stable: u.stable, newest: u.version}
		u.awaitMembers("Paused", releasing)
		first, second := u.eitherMember()
		u.send(first, "{status: {"+pick(u.dice, "pauseConditions: null", "promoteFull: true")+"}}")
		if u.dawdle(); u.dice.IntN(2) == 0 {
			u.allow(u.version, approved)
			u.send(second, "{status: {pauseConditions: null}}")
			break
		}

		u.send(second, "{status: {abort: true}}")
		u.awaitMembers("Degraded", standing{stable: u.stable, newest: u.version, aborted: true})
		u.awaitAborted()
		if u.dice.IntN(2) == 0 {
			u.setBothVersions(u.stable)
			break
		}
		u.allow(u.version, u.gate)
		first, second = u.eitherMember()
		u.send(first, "{status: {abort: false}}")
		u.dawdle()
		u.send(second, "{status: {abort: false}}")
	}
	u.awaitMembers("Healthy", standing{stable: u.version, newest: u.version})
	u.awaitPromoted()
}

// checkGroup finds a group that has split, and a member that has not waited for the other. checkGates sees to web's pods.
func (j *judge) checkGroup(before scene, c change) {
	if j.now.partner().Name == "" {
		return
	}
	const promise = "A group ends together"
	if c.Kind == "ReplicaSet" && strings.HasPrefix(c.Name, partnerName+"-") {
		most, limited := j.podsAllowed(c.imageVersion())
		j.require(!limited || c.Spec.Replicas <= max(before.get(c.key()).Spec.Replicas, most), "Gates fail closed",
			"%s gets %d pods, and may have %d", c.Name, c.Spec.Replicas, most)
	}
	if c.Kind != "Rollout" {
		return
	}
	own := j.now.standingOf(c.object)
	most, limited := j.allowed[own.stable]
	j.require(!limited || most == approved, promise, "%s has promoted version %d before both members were approved", c.Name, own.stable)
	for _, member := range j.now.members() {
		other := j.now.standingOf(member)
		split := member.Name != c.Name && own.newest == other.newest && own.stable != other.stable && (own.aborted || other.aborted)
		j.require(!split, promise, "one member has promoted version %d, and the other has aborted it", own.newest)
	}
}
