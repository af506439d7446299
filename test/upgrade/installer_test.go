package upgrade

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/test/harness"
)

// installer is a way to install the old version's chart, and to upgrade it to the new one's.
type installer interface {
	install(*testing.T, *stage) harness.Install
	upgrade(*testing.T, *stage) harness.Install
}

// values shorten three waits. The Lease is long, so that a leader on a busy machine does not lose it; one that stops gives it up at once.
func (s *stage) values() string {
	return fmt.Sprintf(`
prometheus: {url: %q, interval: 1s}
traffic: {settleTime: 1s}
rollouts: {warmUp: 2s}
extraArgs: [--lease-duration=60s]`, s.PrometheusURL)
}

type helm struct{}

func (helm) install(t *testing.T, s *stage) harness.Install {
	return harness.Install{Values: s.values(), Apply: func(release deploy.Release) error {
		folder := folderFor(t, s.from, release)
		_, err := s.shell(folder, `helm install evenkeel deploy/evenkeel --namespace evenkeel-system --create-namespace --values values.yaml`)
		return err
	}}
}

// The manual's command names no file of values, so the new replica works only if Helm carries them over.
func (helm) upgrade(t *testing.T, s *stage) harness.Install {
	return harness.Install{Apply: func(release deploy.Release) error {
		folder := folderFor(t, s.to, release)
		// Many users pass --reuse-values, which leaves every value unset that the old chart did not have.
		rendered, err := s.shell(folder, "helm upgrade evenkeel deploy/evenkeel --namespace evenkeel-system --reuse-values --dry-run=server")
		if err != nil {
			return err
		}
		if !strings.Contains(rendered, "--unapproved=refuse") {
			return errors.New("with --reuse-values, the chart has no uninstall hook with its default")
		}
		if _, err := s.shell(folder, fromManual(t, "helm upgrade")); err != nil {
			return err
		}
		applied, err := s.shell(folder, "helm get manifest evenkeel --namespace evenkeel-system")
		definitions, _ := os.ReadDir(harness.RolloutCRDs()) // The harness knows that the folder exists.
		if got := strings.Count(applied, "\nkind: CustomResourceDefinition\n"); err == nil && got != len(definitions) {
			return fmt.Errorf("the upgrade applied %d CRDs, want %d", got, len(definitions))
		}
		return err
	}}
}

type kubectl struct{}

// The manual's commands install as well as they upgrade.
func (k kubectl) install(t *testing.T, s *stage) harness.Install {
	return k.apply(t, s, s.from, "0.1.0")
}
func (k kubectl) upgrade(t *testing.T, s *stage) harness.Install { return k.apply(t, s, s.to, "0.2.0") }

func (kubectl) apply(t *testing.T, s *stage, v version, tag string) harness.Install {
	return harness.Install{Values: s.values(), Apply: func(release deploy.Release) error {
		commands := strings.ReplaceAll(fromManual(t, "bin/evenkeel manifests"), "0.2.0", tag)
		_, err := s.shell(folderFor(t, v, release), commands)
		return err
	}}
}

// fromManual returns the commands of docs/upgrading.md that begin with prefix.
func fromManual(t *testing.T, prefix string) string {
	blocks, err := harness.Examples("upgrading.md", prefix)
	must(t, err)
	return blocks[0]
}

// folderFor returns a folder that looks to the manual's commands like a clone of one version, with the user's values.yaml in it.
func folderFor(t *testing.T, v version, release deploy.Release) string {
	folder := t.TempDir()
	must(t, os.CopyFS(filepath.Join(folder, "deploy", "evenkeel"), os.DirFS(v.chart)))
	must(t, os.Mkdir(filepath.Join(folder, "bin"), 0o700))
	must(t, os.Symlink(v.binary, filepath.Join(folder, "bin", "evenkeel")))
	must(t, os.WriteFile(filepath.Join(folder, "values.yaml"), []byte(strings.Join(release.Values, "\n")), 0o600))
	return folder
}

// shell runs commands in a folder. Of this process's environment they get only PATH, so they know no cluster but the sandbox.
func (s *stage) shell(folder, commands string) (string, error) {
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", commands)
	cmd.Dir, cmd.Env = folder, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + folder, "KUBECONFIG=" + s.Kubeconfig}
	printed, err := output(cmd)
	return string(printed), err
}

// awaitOwnerKinds waits until the operator may make objects that Rollouts, Experiments and AnalysisRuns own. The API server's
// check of owner references learns of a new CRD only after up to 30 s, and need not learn of all at once.
// Released versions take its refusals for final, and their logs would seem to show a missing right.
func awaitOwnerKinds(t *testing.T, operator *harness.Operator) {
	config, err := clientcmd.BuildConfigFromFlags("", operator.Kubeconfig)
	must(t, err)
	clients, err := kubernetes.NewForConfig(config)
	must(t, err)
	labels := map[string]string{"app": "probe"}
	probe := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "probe"},
		Spec: appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
		}},
	}
	for _, kind := range []string{"Rollout", "Experiment", "AnalysisRun"} {
		owner := metav1.NewControllerRef(&metav1.ObjectMeta{Name: "probe", UID: "probe"}, v1alpha1.GroupVersion.WithKind(kind))
		probe.OwnerReferences = []metav1.OwnerReference{*owner}
		harness.Eventually(t, func() error {
			_, err := clients.AppsV1().ReplicaSets("default").Create(t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
	}
}
