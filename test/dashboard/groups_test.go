package dashboard

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"evenkeel.dev/evenkeel/internal/cli"
	"evenkeel.dev/evenkeel/test/harness"
)

func TestKindsOfOneNameAreToldApartByGroup(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	deploy(t, namespace, "web", "", "")
	// One group sorts before argoproj.io, and one after.
	for replicas, group := range map[int]string{7: "aaa.test", 9: "zzz.test"} {
		cluster.Apply(t, "", fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rollouts.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}`, group))
		harness.Eventually(t, func() error {
			return cluster.TryApply(t.Context(), namespace, fmt.Sprintf(`
{apiVersion: %[1]s/v1, kind: Rollout, metadata: {name: web}, spec: {replicas: %[2]d}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: %[1]s}
spec: {minReplicas: %[2]d, maxReplicas: %[2]d, scaleTargetRef: {apiVersion: %[1]s/v1, kind: Rollout, name: web}}`, group, replicas))
		})
	}
	for command, want := range map[string]string{
		"status":                         "rollout.aaa.test/web",
		"status rollout/web":             "Pods 4 ready, 4 wanted Strategy canary",
		"status rollouts.zzz.test/web":   "Pods 0 ready, 9 wanted Bounds 9",
		"status rollout.v1.aaa.test web": "rollout.aaa.test/web in " + namespace,
		"status web":                     "web may be rollout.aaa.test/web or rollout/web",
		"restart rollout.zzz.test/web":   "only a Rollout, a Deployment or a StatefulSet has releases",
	} {
		harness.Eventually(t, func() error {
			var out bytes.Buffer
			args := append([]string{"evenkeel", "--kubeconfig", cluster.Kubeconfig, "-n", namespace}, strings.Fields(command)...)
			cli.Run(t.Context(), args, nil, &out, &out)
			if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
				return fmt.Errorf("%s gives no %q:\n%s", command, want, &out)
			}
			return nil
		})
	}

	address, _ := serve(t, "-n", namespace, "--request-timeout", "20s")
	a, path := api{t, address}, "api/evenkeel/v1/workloads/"+namespace
	a.call(200, "GET", path+"/Rollout/web", "", `{"group":"argoproj.io","kind":"Rollout"`, `"desired":4`)
	a.call(409, "PUT", path+"/rollout.aaa.test/web/restart", "", "rollout.aaa.test/web has no Rollout")
	b := visit(t, address)
	b.lists("web", "web", "web")
	b.do(chromedp.Click(chromedp.CSS(`#workloads a[href*="Rollout.zzz.test"]`)))
	b.sees("#heading", "Rollout.zzz.test")
}
