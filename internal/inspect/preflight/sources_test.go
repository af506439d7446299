package preflight

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
)

func TestAWorkloadIsJudgedByTheSourcesOfTheValues(t *testing.T) {
	const values = `
sources:
  cache: {redis: {address: "a.test:1"}, namespaces: [shop]}
  theirs: {redis: {address: "a.test:1"}, namespaces: [bank]}
  orders: {postgres: {address: "a.test:1", database: d, username: u}}
`
	for _, c := range []struct{ more, source, want string }{
		{"", "cache", "would get HPA"},
		{"", "cahce", "is not a choice here"},
		{"", "theirs", "is not open to namespace shop"},
		{"", "orders", "is a source of kind PostgreSQL"},
		{"extraArgs: [--sources=/mine.yaml]", "unseen", "would get HPA"},
	} {
		in, err := planned(deploy.Release{Name: "evenkeel", Values: []string{values, c.more}})
		if err != nil {
			t.Fatal(err)
		}
		var whole unstructured.Unstructured
		if err := yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: worker, namespace: shop, annotations: {
  hpa.autoscaling.banzaicloud.io/minReplicas: "1", hpa.autoscaling.banzaicloud.io/maxReplicas: "5",
  queue.jobs.hpa.autoscaling.banzaicloud.io/source: %s, queue.jobs.hpa.autoscaling.banzaicloud.io/targetAverageValue: "5"}}}`, c.source), &whole); err != nil {
			t.Fatal(err)
		}
		o, err := decodeWorkload(&whole)
		if err != nil {
			t.Fatal(err)
		}
		sc := &scaler{check: &check{install: in}, delivery: delivery{api: plan.ViaExternal}}
		sc.judge(sc.on(Autoscaling), plan.WorkloadOf(o.ForAutoscaling(nil)), 1)
		if got := fmt.Sprint(sc.findings); !strings.Contains(got, c.want) || strings.Contains(got, "would get HPA") != (c.want == "would get HPA") {
			t.Errorf("%s: got %s, want %q", c.source, got, c.want)
		}
	}
}

func TestValuesWithABadSourceAreRefused(t *testing.T) {
	_, err := planned(deploy.Release{Name: "evenkeel", Values: []string{"sources: {new: {redis: {address: 'a.test:1', username: u}}}"}})
	if !strings.Contains(fmt.Sprint(err), "sources: new: redis: username needs a passwordFile") {
		t.Errorf("got %v", err)
	}
}
