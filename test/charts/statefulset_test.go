package charts_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

const alertmanagerValues = `
replicaCount: 3
podDisruptionBudget: {maxUnavailable: 1}
statefulSet:
  annotations:
    release.evenkeel.dev/steps: 33%, pause`

// ordinalsRun checks the tag of each pod's image, from the first ordinal on.
func (c *chart) ordinalsRun(want ...string) func() error {
	return func() error {
		var got []string
		for _, pod := range c.pods() {
			got = append(got, tagOf(&pod))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the ordinals run %q, want %q", got, want)
		}
		return nil
	}
}

func (c *chart) claims() (uids []types.UID) {
	var claims corev1.PersistentVolumeClaimList
	c.list(&claims)
	for _, claim := range claims.Items {
		uids = append(uids, claim.UID)
	}
	return uids
}

func TestAChartWithAStatefulSet(t *testing.T) {
	t.Parallel()
	c := newChart(t, alertmanager, "statefulset/web", alertmanagerValues)
	must(t, c.upgrade("image.tag=v1"))
	c.await(c.is(v1alpha1.RolloutPhaseHealthy), c.ordinalsRun("v1", "v1", "v1"))
	claims := c.claims()

	t.Log("A good release. Helm takes a set with a partition for done once its pods are ready, and evenkeel wait does not.")
	must(t, c.upgrade("image.tag=v2"))
	waiting := inBackground(func() error { return c.evenkeel("wait") })
	c.await(c.is(v1alpha1.RolloutPhasePaused), c.ordinalsRun("v1", "v1", "v2"))
	c.keepsWaiting(waiting)
	must(t, c.evenkeel("promote"))
	must(t, <-waiting)
	onlyGood := c.ordinalsRun("v2", "v2", "v2")
	must(t, onlyGood())

	t.Log("A release whose pod cannot start aborts by itself, and that pod is repaired.")
	untouched := c.pods()[:2]
	must(t, c.upgrade("image.tag=does-not-exist"))
	if err := c.evenkeel("wait"); !strings.Contains(fmt.Sprint(err), "cannot pull") {
		t.Fatalf("want evenkeel wait to fail for the image, but it ended with: %v", err)
	}
	c.await(c.is(v1alpha1.RolloutPhaseDegraded), onlyGood)

	t.Log("helm rollback ends the aborted release.")
	must(t, c.helm("rollback", "web"))
	c.await(c.is(v1alpha1.RolloutPhaseHealthy), onlyGood)
	for i, pod := range c.pods()[:2] {
		if pod.UID != untouched[i].UID {
			t.Errorf("%s was replaced, and had no part in the release", pod.Name)
		}
	}
	if now := c.claims(); len(claims) != 3 || !slices.Equal(now, claims) {
		t.Errorf("the claims were %v and are %v, want the same three", claims, now)
	}
}
