package release

import (
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/test/harness"
)

const profile = "evenkeel.dev/profile"

// setProfiles replaces the profiles, and waits until the admission policy goes by the one named careful, or no longer does.
func setProfiles(t *testing.T, data string) {
	t.Helper()
	cluster.Apply(t, operator.Namespace, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-profiles}, data: {%s}}`, operator.Name, data))
	harness.Eventually(t, func() error {
		var live admissionv1.ValidatingAdmissionPolicy
		err := cluster.Client.Get(t.Context(), client.ObjectKey{Name: policy.Name(operator.Name)}, &live)
		if got := strings.Contains(fmt.Sprint(live.Spec.Variables), "careful"); err == nil && got != strings.Contains(data, "careful") {
			return fmt.Errorf("the policy names the profile: %t", got)
		}
		return err
	})
}

func TestAProfileWithOnlyReleaseKeys(t *testing.T) {
	const careful = `careful: "release.evenkeel.dev/steps: 25%, pause"`
	setProfiles(t, careful)
	a, db := deploy(t, 5), cluster.Workload(t, "apps/v1", "StatefulSet", cluster.Namespace(t), "db")
	cluster.Apply(t, db.Namespace, db.Manifest(harness.Keys{profile: "careful"}, nil))
	db.AwaitEvent(string(plan.ReasonMovingIn), "The StatefulSet keeps its pods")

	t.Log("It asks for no autoscaling, so a manifest may lower the count.")
	a.await(a.warns(keyPatch(profile, "careful")))
	a.Patch(`{"metadata":{"annotations":{"` + profile + `":"careful"}},"spec":{"replicas":4}}`)
	a.await(a.atRest, a.runs(map[string]int{"app:1": 4}), a.HasNoHPA, db.HasNoHPA)
	if told := a.Events(string(plan.ReasonInvalid)); len(told) > 0 {
		t.Errorf("got the faults %q", told)
	}

	t.Log("After kubectl replace, the profile's name is all that the policy has to go by.")
	operator.Kill()
	gated := a.startsOnly(nil)
	d := a.deployment()
	d.ObjectMeta = metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, Annotations: map[string]string{profile: "careful"}}
	d.Spec.Template.Spec.Containers[0].Image = "app:2"
	must(t, cluster.Client.Update(t.Context(), d))
	harness.Consistently(t, 2*time.Second, a.runs(map[string]int{"app:1": 4}))
	gated()
	operator.Restart(t)
	quarter := a.runs(map[string]int{"app:1": 3, "app:2": 1})
	a.await(a.is(v1alpha1.RolloutPhasePaused), quarter)

	t.Log("Without the profile, this release and the next keep its steps.")
	setProfiles(t, `other: ""`)
	a.AwaitEvent(string(plan.ReasonInvalid), profile, "is not a profile")
	harness.Consistently(t, time.Second, quarter)
	a.command(promote)
	a.await(a.atRest, a.runs(map[string]int{"app:2": 4}))
	a.setImage("app:3")
	a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:2": 3, "app:3": 1}), a.HasNoHPA)
	a.command(promote)
	a.await(a.atRest)

	t.Log("The Deployment's own steps win.")
	setProfiles(t, careful)
	a.release(harness.Keys{steps: "50%, pause"})
	a.AwaitEvent(string(plan.ReasonRolloutUpdated))
	a.setImage("app:4")
	a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:3": 2, "app:4": 2}))
}
