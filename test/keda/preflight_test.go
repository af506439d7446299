package keda

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/inspect/preflight"
	"evenkeel.dev/evenkeel/test/harness"
)

const mixed = `
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: a-quoted}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - type: postgresql
      metadata: {connectionFromEnv: DATABASE, query: "SELECT count(*)\n\tFROM \"a: b\" -- it's \e[2J\u202e", targetQueryValue: "1"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 0
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec: {containers: [{name: app, image: app, env: [{name: DATABASE, value: "postgres://reader:hunter2@db.shop/shop?sslmode=disable"}]}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: b-partial}
spec:
  scaleTargetRef: {apiVersion: v1, kind: Secret, name: rabbit}
  idleReplicaCount: 0
  minReplicaCount: 2
  triggers: [{type: rabbitmq, authenticationRef: {kind: ClusterTriggerAuthentication, name: rabbit}, metadata: {queueName: mail}}]
---
apiVersion: keda.sh/v1alpha1
kind: ClusterTriggerAuthentication
metadata: {name: rabbit}
spec: {secretTargetRef: [{parameter: host, name: rabbit, key: url}]}
---
{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: c-malformed}, spec: {triggers: 3}}
---
{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, metadata: {name: encode}}
`

// reader may list what the translation needs, which is no Secret.
const reader = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: [keda.sh, apps], resources: ["*"], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: reader}]
`

func TestPreflight(t *testing.T) {
	cluster := start(t, harness.Options{Controllers: []string{"none"}})
	if found := findings(t, cluster); found != nil {
		t.Errorf("with no KEDA in the cluster: %v", found)
	}
	crds, err := os.ReadFile("testdata/crds.yaml")
	if err != nil {
		t.Fatal(err)
	}
	namespace := cluster.Namespace(t)
	cluster.Apply(t, namespace, string(crds)+"---"+reader)
	harness.Eventually(t, func() error { return cluster.TryApply(t.Context(), namespace, mixed) })
	harness.Eventually(t, func() error { // Until discovery lists each kind, and the role is in force.
		if output, _ := report(t, cluster, "--as", "reader"); !strings.Contains(output, "scaledjob/encode") || !strings.Contains(output, "key url of Secret") {
			return fmt.Errorf("got\n%s", output)
		}
		return nil
	})

	t.Run("text", func(t *testing.T) { testText(t, cluster, namespace) })
	t.Run("manual", func(t *testing.T) { testManual(t, cluster) })
	t.Run("no Secret is needed", func(t *testing.T) {
		if diff := cmp.Diff(findings(t, cluster, "-n", namespace), findings(t, cluster, "-n", namespace, "--as", "reader")); diff != "" {
			t.Errorf("(-as administrator +as reader):\n%s", diff)
		}
	})
	t.Run("no rights", func(t *testing.T) {
		want := []preflight.Finding{
			{Topic: preflight.KEDA, Level: preflight.Note, Message: "Not checked: you may not read ScaledObjects."},
			{Topic: preflight.KEDA, Level: preflight.Note, Message: "Not checked: you may not read ScaledJobs."},
		}
		if diff := cmp.Diff(want, findings(t, cluster, "--as", "stranger")); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func testText(t *testing.T, cluster *harness.Cluster, namespace string) {
	output, status := report(t, cluster, "-n", namespace)
	t.Log(output)
	if status != 0 || strings.Contains(output, "hunter2") {
		t.Errorf("got status %d, or a password", status)
	}
	for _, want := range []string{
		"deployment/worker is at zero", "Not carried over: spec.idleReplicaCount", "Not carried over: spec could not be read",
		"secret/rabbit is missing", "address: db.shop:5432", "#     url: FILL-IN",
	} {
		if !strings.Contains(output, want) {
			t.Errorf("nothing says %q", want)
		}
	}
	found := findings(t, cluster, "-n", namespace)
	if got := found[0].Annotations["sql.postgresql.evenkeel.dev/query"]; got != "SELECT count(*)\n\tFROM \"a: b\" -- it's \x1b[2J\u202e" {
		t.Errorf("the query became %q", got)
	}
	if diff := cmp.Diff(found[0].Annotations, pasted(t, output, "scaledobject/a-quoted")); diff != "" {
		t.Errorf("(-JSON +text):\n%s", diff)
	}
	partial := found[slices.IndexFunc(found, func(f preflight.Finding) bool { return f.Object == "scaledobject/b-partial" })]
	if partial.Annotations != nil || partial.IncompleteAnnotations == nil || pasted(t, output, partial.Object) != nil {
		t.Errorf("an incomplete translation can be pasted: %+v", partial)
	}
}

// pasted reads the lines under the first finding on an object as YAML.
func pasted(t *testing.T, output, object string) map[string]string {
	t.Helper()
	_, rest, _ := strings.Cut(output, object)
	var block string
	for _, line := range strings.Split(rest, "\n")[1:] {
		if !strings.HasPrefix(line, "    ") {
			break
		}
		block += line + "\n"
	}
	var manifest metav1.PartialObjectMetadata
	if err := yaml.UnmarshalStrict([]byte(block), &manifest); err != nil || block == "" {
		t.Fatalf("%v\n%s", err, block)
	}
	return manifest.Annotations
}

func testManual(t *testing.T, cluster *harness.Cluster) {
	objects, objectsErr := harness.Examples("moving-from-keda.md", "apiVersion: keda.sh")
	shown, shownErr := harness.Examples("moving-from-keda.md", "$ evenkeel preflight")
	if objectsErr != nil || shownErr != nil {
		t.Fatal(objectsErr, shownErr)
	}
	cluster.Apply(t, "shop", "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n"+objects[0]+"---"+
		cluster.Workload(t, "apps/v1", "Deployment", "shop", "mailer").Manifest(nil, nil))
	output, _ := report(t, cluster, "-n", "shop")
	for _, line := range strings.Split(shown[0], "\n")[1:] {
		if line != "..." && !strings.Contains(output, line+"\n") {
			t.Fatalf("the manual shows\n%s\nand the output is\n%s", line, output)
		}
	}
}
