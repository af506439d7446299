package gitops_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/test/harness"
)

// flux has what its two ways to sync share. In both, the later wave is a second object that depends on the app's.
type flux struct{ account }

func startFlux(t *testing.T) flux {
	folder := need(t, "FLUX_BIN")
	f := flux{newAccount(t)}
	start := func(name string, args ...string) {
		port := newPort()
		startPeer(t, name, port, []string{"KUBECONFIG=" + f.kubeconfig, "RUNTIME_NAMESPACE=" + f.namespace}, append([]string{
			filepath.Join(folder, name), "--health-addr=" + loopback(port), "--metrics-addr=" + loopback(newPort()),
			"--concurrent=32", "--requeue-dependency=2s", "--max-retry-delay=5s",
		}, args...)...)
	}
	storage := loopback(newPort())
	start("source-controller", "--storage-path="+t.TempDir(), "--storage-addr="+storage, "--storage-adv-addr="+storage)
	start("kustomize-controller")
	start("helm-controller")
	return f
}

func (f flux) user() string           { return f.account.user }
func (f flux) atPause(*scene) verdict { return progressing }

func (f flux) addSource(s *scene, name string) {
	create(s.t, fmt.Sprintf(`
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {namespace: %s, name: %s}
spec: {url: %q, ref: {branch: main}, interval: 1h}`, s.namespace, name, s.repository.url))
}

func (f flux) fetch(s *scene, source string) {
	ref{"source.toolkit.fluxcd.io/v1", "GitRepository", s.namespace, source}.
		patch(s.t, `{"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":%q}}}`, s.repository.head)
}

type fluxStatus struct {
	LastAttemptedRevision, LastAppliedRevision string
	Conditions                                 []metav1.Condition
}

func (s fluxStatus) condition(name string) metav1.Condition {
	if found := meta.FindStatusCondition(s.Conditions, name); found != nil {
		return *found
	}
	return metav1.Condition{}
}

// status returns that of the app's object, and its Ready condition.
func (f flux) status(s *scene, apiVersion, kind string) (fluxStatus, metav1.Condition) {
	var object struct{ Status fluxStatus }
	must(s.t, ref{apiVersion, kind, s.namespace, "app"}.read(s.t, &object))
	return object.Status, object.Status.condition("Ready")
}

// failedAtOnce is in a condition's message when a workload has failed, and not when the wait has only run out.
const failedAtOnce = "failed early"

type kustomization struct{ flux }

func (k kustomization) command() []string { return []string{"gitops", "flux"} }

func (k kustomization) files(_ *scene, app, later string) map[string]string {
	return map[string]string{"app/app.yaml": app, "later/later.yaml": later}
}

func (k kustomization) follow(s *scene, patches []string) {
	const manifest = `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {namespace: %s, name: %s}
spec: {sourceRef: {kind: GitRepository, name: app}, path: %[2]s, targetNamespace: %[1]s, prune: true, interval: 5s}`
	k.addSource(s, "app")
	create(s.t, fmt.Sprintf(manifest, s.namespace, "app"), patches...)
	if s.hasLaterWave {
		create(s.t, fmt.Sprintf(manifest, s.namespace, "later"), "spec: {dependsOn: [{name: app}], interval: 1h}")
	}
}

func (k kustomization) notify(s *scene) { k.fetch(s, "app") }

func (k kustomization) verdict(s *scene) (verdict, string) {
	status, ready := k.status(s, "kustomize.toolkit.fluxcd.io/v1", "Kustomization")
	said := progressing
	switch {
	case !strings.HasSuffix(status.LastAttemptedRevision, s.repository.head):
		said = pending
	case ready.Status == metav1.ConditionTrue && status.LastAppliedRevision == status.LastAttemptedRevision:
		said = healthy
	case ready.Status == metav1.ConditionFalse && strings.Contains(ready.Message, failedAtOnce):
		said = failed
	}
	return said, fmt.Sprintf("%s: Ready is %s: %s", status.LastAttemptedRevision, ready.Status, ready.Message)
}

type helmRelease struct{ flux }

func (h helmRelease) command() []string { return []string{"gitops", "flux", "--helm-release"} }

func chartVersion(commits int) string { return fmt.Sprintf("1.0.%d", commits) }

func (h helmRelease) files(s *scene, app, later string) map[string]string {
	chart := "{apiVersion: v2, name: %s, version: " + chartVersion(s.repository.commits+1) + "}"
	return map[string]string{
		"app/Chart.yaml": fmt.Sprintf(chart, "app"), "app/templates/app.yaml": app,
		"later/Chart.yaml": fmt.Sprintf(chart, "later"), "later/templates/later.yaml": later,
	}
}

func (h helmRelease) follow(s *scene, patches []string) {
	const manifest = `
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {namespace: %s, name: %s}
spec:
  chart: {spec: {chart: %[2]s, sourceRef: {kind: GitRepository, name: %[2]s}, interval: 1h}}
  interval: 5s
  driftDetection: {mode: enabled}`
	h.addSource(s, "app")
	create(s.t, fmt.Sprintf(manifest, s.namespace, "app"), patches...)
	if s.hasLaterWave {
		h.addSource(s, "later")
		create(s.t, fmt.Sprintf(manifest, s.namespace, "later"), "spec: {dependsOn: [{name: app}], interval: 1h}")
	}
}

// notify tells the later wave only once the app's upgrade has begun. Between HelmReleases, dependsOn
// asks only whether the other is Ready, which it still is until it has seen its new chart.
func (h helmRelease) notify(s *scene) {
	h.fetch(s, "app")
	if !s.hasLaterWave {
		return
	}
	harness.Eventually(s.t, func() error {
		if said, status := h.verdict(s); said == pending {
			return fmt.Errorf("the upgrade has not begun: %s", status)
		}
		return nil
	})
	h.fetch(s, "later")
}

func (h helmRelease) verdict(s *scene) (verdict, string) {
	status, ready := h.status(s, "helm.toolkit.fluxcd.io/v2", "HelmRelease")
	// After a rollback, Ready tells of that, and only Released still says what became of the upgrade.
	released, version, said := status.condition("Released"), chartVersion(s.repository.commits), pending
	switch {
	case status.LastAttemptedRevision != version:
	case ready.Status == metav1.ConditionUnknown:
		said = progressing
	case !strings.Contains(released.Message, "app@"+version):
	case ready.Status == metav1.ConditionTrue:
		said = healthy
	case strings.Contains(released.Message, failedAtOnce):
		said = failed
	case strings.Contains(released.Message, "timeout waiting"), strings.Contains(released.Message, "context deadline"):
		said = timedOut
	}
	return said, fmt.Sprintf("Ready is %s: %s; Released is %s: %s", ready.Status, ready.Message, released.Status, released.Message)
}
