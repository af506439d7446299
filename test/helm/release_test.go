package helm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/test/harness"
)

// release is a Helm release named web, in a namespace of its own. Its chart is whatever manifests it is given.
type release struct {
	t                         *testing.T
	program, chart, namespace string
}

func newRelease(t *testing.T) *release {
	t.Helper()
	r := &release{t: t, program: harness.Program(t, "helm"), chart: t.TempDir(), namespace: cluster.Namespace(t)}
	if !strings.HasPrefix(r.helm("version", "--short"), "v4") {
		t.Skip("this test needs Helm 4")
	}
	must(t, os.Mkdir(filepath.Join(r.chart, "templates"), 0o700))
	must(t, os.WriteFile(filepath.Join(r.chart, "Chart.yaml"), []byte("{apiVersion: v2, name: web, version: 1.0.0}"), 0o600))
	return r
}

func (r *release) run(program string, args ...string) (string, error) {
	output, err := exec.CommandContext(r.t.Context(), program,
		append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", r.namespace)...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, output)
	}
	return string(output), err
}

func (r *release) helm(args ...string) string {
	r.t.Helper()
	output, err := r.run(r.program, args...)
	must(r.t, err)
	return output
}

func (r *release) tryEvenkeel(args ...string) error {
	binary, err := harness.BuildEvenkeel()
	if err == nil {
		_, err = r.run(binary, args...)
	}
	return err
}

func (r *release) evenkeel(args ...string) {
	r.t.Helper()
	must(r.t, r.tryEvenkeel(args...))
}

func (r *release) tryUpgrade(manifests string) (string, error) {
	r.t.Helper()
	must(r.t, os.WriteFile(filepath.Join(r.chart, "templates", "all.yaml"), []byte(manifests), 0o600))
	return r.run(r.program, "upgrade", "--install", "web", r.chart, "--server-side=true")
}

func (r *release) upgrade(manifests string) string {
	r.t.Helper()
	output, err := r.tryUpgrade(manifests)
	must(r.t, err)
	return output
}

// awaitApplicable waits until the server would take Helm's apply of the manifests. It asks by a dry run, since
// an upgrade that failed would leave a revision behind, and its other objects changed.
func (r *release) awaitApplicable(manifests string) {
	r.t.Helper()
	path, kubectl := r.file(manifests), harness.Program(r.t, "kubectl")
	harness.Eventually(r.t, func() error {
		_, err := r.run(kubectl, "apply", "--server-side", "--field-manager=helm", "--dry-run=server", "--filename", path)
		return err
	})
}

func (r *release) file(manifests string) (path string) {
	r.t.Helper()
	path = filepath.Join(r.t.TempDir(), "all.yaml")
	must(r.t, os.WriteFile(path, []byte(manifests), 0o600))
	return path
}

func (r *release) object(apiVersion, kind, name string) *unstructured.Unstructured {
	r.t.Helper()
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	must(r.t, cluster.Client.Get(r.t.Context(), client.ObjectKey{Namespace: r.namespace, Name: name}, object))
	return object
}

// edit replaces text in manifests, by pairs of old and new, and fails the test if some old text is not there.
func edit(t *testing.T, manifests string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(manifests, pairs[i]) {
			t.Fatalf("the manifests lack %q", pairs[i])
		}
		manifests = strings.ReplaceAll(manifests, pairs[i], pairs[i+1])
	}
	return manifests
}
