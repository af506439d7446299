package charts_test

import (
	"fmt"
	"maps"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/podconfig"
)

const exporterValues = `
replicas: 4
secretConfig: %t
deploymentAnnotations:
  release.evenkeel.dev/steps: 25%%, pause
  release.evenkeel.dev/config: all`

// exporter is what a pod runs: the tag of its image, and one setting of the file that it mounts.
type exporter struct{ tag, timeout string }

func (e exporter) values() string {
	return fmt.Sprintf("image.tag=%s,config.modules.http_2xx.timeout=%s", e.tag, e.timeout)
}

// mountedTimeout reads the setting from the object that the pod names, as a kubelet would.
func (c *chart) mountedTimeout(pod *corev1.Pod) (string, error) {
	const file = "blackbox.yaml"
	var text []byte
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.ConfigMap != nil:
			var mounted corev1.ConfigMap
			if err := c.get(volume.ConfigMap.Name, &mounted); err != nil {
				return "", err
			}
			text = []byte(mounted.Data[file])
		case volume.Secret != nil:
			var mounted corev1.Secret
			if err := c.get(volume.Secret.SecretName, &mounted); err != nil {
				return "", err
			}
			text = mounted.Data[file]
		}
	}
	var config struct {
		Modules map[string]struct{ Timeout string }
	}
	err := yaml.Unmarshal(text, &config)
	return config.Modules["http_2xx"].Timeout, err
}

// runs checks how many pods run what.
func (c *chart) runs(want map[exporter]int) func() error {
	return func() error {
		got := map[exporter]int{}
		for _, pod := range c.pods() {
			timeout, err := c.mountedTimeout(&pod)
			if err != nil {
				return err
			}
			got[exporter{tagOf(&pod), timeout}]++
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the pods are %v, want %v", got, want)
		}
		return nil
	}
}

// onCopies checks that the first revision, which Kubernetes makes, has given way to one with copies.
func (c *chart) onCopies() error {
	for _, pod := range c.pods() {
		if pod.Annotations[podconfig.KeyCopies] == "" {
			return fmt.Errorf("pod %s reads the chart's own object", pod.Name)
		}
	}
	return nil
}

func (c *chart) revisions() int {
	var sets appsv1.ReplicaSetList
	c.list(&sets)
	return len(sets.Items)
}

func TestAChartWithAChecksumOfItsConfiguration(t *testing.T) {
	t.Parallel()
	for name, inSecret := range map[string]bool{"ConfigMap": false, "Secret": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testExporter(t, newChart(t, blackboxExporter, "deployment/web", fmt.Sprintf(exporterValues, inSecret)))
		})
	}
}

func testExporter(t *testing.T, c *chart) {
	first, good := exporter{"v1", "5s"}, exporter{"v2", "6s"}
	must(t, c.upgrade(first.values()))
	c.await(c.onCopies, c.is(v1alpha1.RolloutPhaseHealthy), c.runs(map[exporter]int{first: 4}))

	t.Log("An upgrade of the configuration and the image is one release, and Helm waits for its end.")
	before := c.revisions()
	upgrade := c.startUpgrade(good.values())
	c.await(c.is(v1alpha1.RolloutPhasePaused), c.runs(map[exporter]int{first: 3, good: 1}))
	c.keepsWaiting(upgrade)
	must(t, c.evenkeel("promote"))
	must(t, <-upgrade)
	onlyGood := c.runs(map[exporter]int{good: 4})
	must(t, onlyGood())
	if made := c.revisions() - before; made != 1 {
		t.Errorf("the upgrade made %d revisions, want 1", made)
	}

	t.Log("Helm fails with an abort, and stable pods that start afterwards get the old values.")
	bad := exporter{good.tag, "1ms"}
	upgrade = c.startUpgrade(bad.values())
	c.await(c.is(v1alpha1.RolloutPhasePaused), c.runs(map[exporter]int{good: 3, bad: 1}))
	must(t, c.evenkeel("abort"))
	c.failedAtOnce(<-upgrade)
	c.await(onlyGood)
	must(t, cluster.Client.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(c.namespace)))
	c.await(c.is(v1alpha1.RolloutPhaseDegraded), onlyGood)

	t.Log("helm rollback ends the aborted release, with no new revision.")
	before = c.revisions()
	must(t, c.helm("rollback", "web"))
	must(t, onlyGood())
	c.await(c.is(v1alpha1.RolloutPhaseHealthy))
	if made := c.revisions() - before; made != 0 {
		t.Errorf("the rollback made %d revisions, want none", made)
	}

	t.Log("A release whose pods cannot start aborts by itself, and the rollback does not inherit its failure.")
	c.failedAtOnce(c.upgrade(exporter{"does-not-exist", good.timeout}.values()))
	c.await(c.is(v1alpha1.RolloutPhaseDegraded), onlyGood)
	must(t, c.helm("rollback", "web"))
	c.await(c.is(v1alpha1.RolloutPhaseHealthy), onlyGood)

	t.Log("Further back, helm rollback skips the steps and restores the first values.")
	must(t, c.helm("rollback", "web", "1"))
	must(t, c.runs(map[exporter]int{first: 4})())
}
