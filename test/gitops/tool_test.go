package gitops_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/cli"
)

// tool is one way to sync a repository into a namespace. Each compares the two every 5 s, and repairs drift.
type tool interface {
	// user is the tool's name in the audit log.
	user() string
	// command is the `evenkeel gitops` command that prints its settings.
	command() []string
	// files lays out the manifests of the app and of the later wave for the next commit.
	files(s *scene, app, later string) map[string]string
	// follow makes the objects that sync the repository, with these merge patches on the one for the app.
	follow(s *scene, patches []string)
	// notify tells of a commit, as a webhook would.
	notify(s *scene)
	// verdict is what the tool says of the latest commit, with the status that it is taken from.
	verdict(s *scene) (verdict, string)
	// atPause is its verdict while the scene's release is paused.
	atPause(s *scene) verdict
}

type verdict string

const (
	// pending is for a tool that has not come to the latest commit, or to an end with it.
	pending     verdict = "pending"
	healthy     verdict = "healthy"
	progressing verdict = "progressing"
	suspended   verdict = "suspended"
	failed      verdict = "failed"
	// timedOut is for a HelmRelease that has given up waiting.
	timedOut verdict = "timed out"
)

// evenkeel runs a command, and returns what it printed.
func evenkeel(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := cli.Run(t.Context(), append([]string{"evenkeel"}, args...), strings.NewReader(""), &stdout, &stderr); status != 0 {
		t.Fatalf("evenkeel %v exited with %d: %s%s", args, status, &stdout, &stderr)
	}
	return stdout.String()
}

// create makes an object from a manifest with merge patches on it. The server refuses a field that it does not know.
func create(t *testing.T, manifest string, patches ...string) {
	t.Helper()
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(manifest), &object.Object))
	for _, text := range patches {
		var patch map[string]any
		must(t, yaml.UnmarshalStrict([]byte(text), &patch))
		merge(object.Object, patch)
	}
	must(t, cluster.Client.Create(t.Context(), object, client.FieldValidation("Strict")))
}

func merge(object, patch map[string]any) {
	for key, value := range patch {
		inner, isMap := value.(map[string]any)
		if existing, wasMap := object[key].(map[string]any); isMap && wasMap {
			merge(existing, inner)
		} else if value == nil {
			delete(object, key)
		} else {
			object[key] = value
		}
	}
}

// ref names an object of any kind.
type ref struct{ apiVersion, kind, namespace, name string }

func (r ref) empty() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": r.apiVersion, "kind": r.kind, "metadata": map[string]any{"namespace": r.namespace, "name": r.name},
	}}
}

// read decodes the object into a struct with the fields of interest.
func (r ref) read(t *testing.T, into any) error {
	object := r.empty()
	if err := cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
		return err
	}
	text, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return yaml.Unmarshal(text, into)
}

func (r ref) patch(t *testing.T, format string, args ...any) {
	t.Helper()
	must(t, cluster.Client.Patch(t.Context(), r.empty(), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}
