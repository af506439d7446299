package preflight

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/operator"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
)

// listing answers every List with the JSON text for its kind.
type listing struct {
	client.Client
	texts map[string]string
}

func (l listing) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	return into.(*unstructured.UnstructuredList).UnmarshalJSON([]byte(l.texts[into.GetObjectKind().GroupVersionKind().Kind]))
}

func TestReleaseKeysAreCheckedWithAutoscalingOff(t *testing.T) {
	c := &check{install: &install{}, cluster: &kube.Cluster{Client: listing{texts: map[string]string{
		"DeploymentList": `{"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [
		{"metadata": {"namespace": "shop", "name": "plain"}},
		{"metadata": {"namespace": "shop", "name": "web", "annotations": {"release.evenkeel.dev/steps": "10%, pause"}}}]}`,
		"StatefulSetList": `{"apiVersion": "apps/v1", "kind": "StatefulSetList", "items": []}`,
		"RolloutList": `{"apiVersion": "argoproj.io/v1alpha1", "kind": "RolloutList", "items": [
		{"metadata": {"namespace": "shop", "name": "api", "annotations": {"release.evenkeel.dev/abortOnCrash": "often"}}}]}`,
	}}}}
	releases := &releaseCheck{check: c}
	c.autoscaling(t.Context(), delivery{}, releases)
	want := []Finding{
		{Topic: Autoscaling, Level: Note, Message: "Autoscaling is off, so no HPA would change."},
		{Topic: Rollouts, Level: Problem, Namespace: "shop", Object: "rollout/api",
			Message: `release.evenkeel.dev/abortOnCrash: "often" is not a choice here; use one of true, false.`},
	}
	if diff := cmp.Diff(want, c.findings); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if len(releases.released) != 1 || releases.released[0].Subject().Name != "web" {
		t.Errorf("the Deployments to be judged are %v, want web", releases.released)
	}
}

func TestADeploymentIsJudgedByTheInstall(t *testing.T) {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"evenkeel.dev/profile": "slow"}}}
	const noSteps = "problem: The release annotations have no effect, and Kubernetes rolls out each new pod template with no steps, because "
	for want, given := range map[string]struct {
		options  operator.Options
		argoRuns bool
	}{
		"change: Its release annotations would make each new pod template take their steps": {},
		noSteps + "Evenkeel runs with --rollouts=off":                                       {options: operator.Options{Rollouts: takeover.Off}},
		noSteps + "Argo Rollouts holds its Lease":                                           {argoRuns: true},
	} {
		c := &releaseCheck{check: &check{install: &install{Options: given.options}}}
		c.judgeWorkload(c.on(Rollouts), plan.World{Deployment: d, Profiles: annotation.Profiles{"slow": annotation.KeySteps + ": pause"}}, c.whyIdle(given.argoRuns))
		if len(c.findings) != 1 || !strings.HasPrefix(string(c.findings[0].Level)+": "+c.findings[0].Message, want) {
			t.Errorf("got %v, want %s", c.findings, want)
		}
	}
}

func TestTheRightsOnSecretsAreCheckedOnlyIfTheyAreCopied(t *testing.T) {
	for _, copies := range []bool{false, true} {
		live := &install{Options: *operator.OptionsFrom(nil)}
		live.CopySecrets = copies
		in, err := planned(deploy.Release{Name: "evenkeel", Values: []string{live.values()}})
		if err != nil {
			t.Fatal(err)
		}
		has := func(verb, resource string) bool {
			return slices.Contains(in.rights(), right{Verb: verb, Resource: resource})
		}
		if in.CopySecrets != copies || has("create", "secrets") != copies || !has("create", "configmaps") || has("patch", "configmaps") || has("delete", "secrets") {
			t.Errorf("with copySecrets %t the flag is %t, and the rights are %v", copies, in.CopySecrets, describe(in.rights()))
		}
	}
}
