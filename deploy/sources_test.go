package deploy_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evenkeel.dev/evenkeel/deploy"
)

func TestABrokerAloneGetsTheMetricsAPIAndItsEditRestartsNothing(t *testing.T) {
	render := func(values string) string {
		manifests, err := deploy.Release{Name: "evenkeel", Namespace: "platform", Values: []string{values}}.Render()
		if err != nil {
			t.Fatal(err)
		}
		return manifests
	}
	none, before, after := render(""), render("sources: {a: {redis: {address: 'a.test:1'}}}"), render("sources: {b: {redis: {address: 'b.test:1'}}}")
	for _, part := range []string{"--sources=", "a.test:1", "tokenreviews", "create, patch, delete]\n  - apiGroups: [authentication"} {
		if strings.Contains(none, part) || !strings.Contains(before, part) {
			t.Errorf("%q must be there with a source, and only then", part)
		}
	}
	const controller = "Deployment platform/evenkeel"
	was, is := objects(t, before)[controller], objects(t, after)[controller]
	if diff := cmp.Diff(was, is); was == nil || diff != "" {
		t.Errorf("the Deployment is missing, or changed:\n%s", diff)
	}
}
