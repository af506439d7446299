package release

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/test/harness"
)

// readsConfig is a patch after which the pods read a ConfigMap and a Secret, and have a checksum of them.
const readsConfig = `{"spec":{"template":{"metadata":{"annotations":{"checksum/config":"1"}},"spec":{"volumes":[
	{"name":"values","configMap":{"name":"values","optional":true}}, {"name":"key","secret":{"secretName":"key","optional":true}}]}}}}`

func TestApplyIsToldWhatConfigurationIsNotReleased(t *testing.T) {
	t.Parallel()
	a := deploy(t, 1)
	a.await(a.warns(readsConfig))
	a.Patch(readsConfig)
	with := func(config string) string {
		return fmt.Sprintf(`{"metadata":{"annotations":{%q:"pause",%q:%q}}}`, steps, annotation.KeyConfig, config)
	}
	a.await(
		a.warns(keyPatch(steps, "pause"), "both revisions read the same ConfigMap/values, Secret/key"),
		a.warns(with("none")),
		a.warns(with("all"), "leaves out Secret/key, because copying Secrets is off"),
		a.warns(with("ConfigMap/values, ConfigMap/typo"), "names ConfigMap/typo, which the pods do not read", "both revisions read the same Secret/key"),
	)
}

func TestApplyIsToldOfANamespacesFreeze(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	for patch, want := range map[string]string{
		keyPatch(annotation.KeyFreeze, "true"):                 "",
		keyPatch(annotation.KeyFreeze, "tomorrow"):             "is not a freeze",
		keyPatch(annotation.KeyFreeze, "2020-01-01T00:00:00Z"): "has ended",
		keyPatch(annotation.KeyWindow, "2020-01-01 UTC"):       "never opens again",
		keyPatch(annotation.KeyGroup, "shop"):                  "has no effect on a Namespace",
	} {
		harness.Eventually(t, func() error {
			result := cluster.Clientset.CoreV1().RESTClient().Patch(types.MergePatchType).Resource("namespaces").Name(namespace).
				Param("dryRun", "All").Body([]byte(patch)).Do(t.Context())
			if heard := result.Warnings(); want == "" && len(heard) > 0 || want != "" && (len(heard) != 1 || !strings.Contains(heard[0].Text, want)) {
				return fmt.Errorf("for %s the server warned %v, want %q", patch, heard, want)
			}
			return result.Error()
		})
	}
}

func TestPreflightReportsFreezesSecretsAndGroups(t *testing.T) {
	t.Parallel()
	a := deploy(t, 1)
	a.Patch(readsConfig)
	a.Annotate(harness.Keys{
		steps: "pause", annotation.KeyConfig: "ConfigMap/values, Secret/key", annotation.KeyGroup: "shop",
		annotation.KeyFreeze: "true", annotation.KeyFreezeReason: "Audit",
	})
	s := newSet(t, a.Namespace)
	s.apply(s.Manifest(harness.Keys{steps: "pause", annotation.KeyGroup: "shops"}, nil))
	namespace := cluster.Workload(t, "v1", "Namespace", "", a.Namespace)
	preflight := func(parts ...string) string {
		t.Helper()
		output, _ := evenkeel(t, cluster.Kubeconfig, "preflight", "-n", a.Namespace) // Its findings make it fail.
		output = strings.Join(strings.Fields(output), " ")
		wantOutput(t, output, parts...)
		return output
	}

	namespace.Annotate(harness.Keys{annotation.KeyFreeze: "2999-01-01T00:00:00Z"})
	preflight("It is frozen; releases go on at 2999-01-01T00:00:00Z", "It is frozen (Audit), with no end in sight",
		"names Secret/key, but copying Secrets is off", `only member of the group "shop"`, `only member of the group "shops"`)

	namespace.Annotate(harness.Keys{annotation.KeyFreeze: "tomorrow"})
	s.Annotate(harness.Keys{annotation.KeyGroup: "shop"})
	if output := preflight("Every release in it would be held, because its freeze or window cannot be read"); strings.Contains(output, "only member") {
		t.Errorf("a group of two is taken for one:\n%s", output)
	}
}
