package gitops_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/test/harness"
)

// setUp is what a test chooses about its scene.
type setUp struct {
	tool         tool
	app          app
	hasLaterWave bool
	// flags are added to the command that prints the settings, and override is a merge patch on top of those.
	flags    []string
	override string
	// noSettings leaves out the printed settings.
	noSettings bool
}

// scene is one app in a namespace and a repository of its own, and the tool that syncs them.
type scene struct {
	setUp
	t          *testing.T
	namespace  string
	repository *repository
	// changed is when the test last committed, ran a command or changed an object by hand.
	changed harness.Mark
	// pins has the history of each Service in Git, and canaryWeight that of the route.
	pins         map[string]*history[pin]
	canaryWeight *history[int64]
}

// pin is the revision that a Service selects, and whether Evenkeel has marked the Service as one that it pins.
type pin struct {
	hash    string
	managed bool
}

// install commits the app, and returns once the tool calls it healthy.
func install(t *testing.T, in setUp) *scene {
	t.Helper()
	s := startInstall(t, in)
	s.await(s.says(healthy))
	return s
}

func startInstall(t *testing.T, in setUp) *scene {
	t.Helper()
	s := &scene{setUp: in, t: t, namespace: cluster.Namespace(t), repository: newRepository(t), pins: map[string]*history[pin]{}}
	operator.LogOnFailure(t, s.namespace)
	s.acceptRoute()
	s.canaryWeight = record(s, s.route(), canaryWeight)
	for _, name := range s.app.Services() {
		s.pins[name] = record(s, s.service(name), func(service *unstructured.Unstructured) pin {
			hash, _, _ := unstructured.NestedString(service.Object, "spec", "selector", in.app.pinKey())
			return pin{hash, service.GetAnnotations()["argo-rollouts.argoproj.io/managed-by-rollouts"] != ""}
		})
	}
	s.commit()
	s.tool.follow(s, []string{s.settings(), s.override})
	return s
}

// settings are exactly what `evenkeel gitops` prints.
func (s *scene) settings() string {
	if s.noSettings {
		return ""
	}
	return evenkeel(s.t, append(s.tool.command(), s.flags...)...)
}

// canaryWeight is that of the second backend, or 0 if there is none.
func canaryWeight(route *unstructured.Unstructured) int64 {
	rules, _, _ := unstructured.NestedSlice(route.Object, "spec", "rules")
	if backends := rules[0].(map[string]any)["backendRefs"].([]any); len(backends) > 1 {
		return backends[1].(map[string]any)["weight"].(int64)
	}
	return 0
}

func (s *scene) service(name string) ref { return ref{"v1", "Service", s.namespace, name} }
func (s *scene) route() ref {
	return ref{"gateway.networking.k8s.io/v1", "HTTPRoute", s.namespace, "web"}
}

func (s *scene) commit() {
	later := ""
	if s.hasLaterWave {
		later = s.app.laterWave()
	}
	s.changed = cluster.Mark()
	s.repository.commit(s.tool.files(s, s.app.manifests(s.t), later))
}

// push commits s.app as it is now, and tells the tool.
func (s *scene) push() {
	s.t.Helper()
	s.commit()
	s.tool.notify(s)
}

// startRelease commits a second image, and returns once its release is paused.
func (s *scene) startRelease() {
	s.t.Helper()
	s.app.Image = "web:2"
	s.push()
	s.await(s.isPaused)
}

// drift changes a label of the main Service by hand, and returns once the tool has put it back.
func (s *scene) drift() {
	s.t.Helper()
	s.changed = cluster.Mark()
	s.service("web").patch(s.t, `{"metadata":{"labels":{"version":"by-hand"}}}`)
	s.await(s.servicesAreLabelled)
}

// run runs a command such as promote on the workload.
func (s *scene) run(command string) {
	s.t.Helper()
	s.wroteEachObjectOnce()
	s.changed = cluster.Mark()
	evenkeel(s.t, command, "web", "--kubeconfig", cluster.Kubeconfig, "--namespace", s.namespace)
}
