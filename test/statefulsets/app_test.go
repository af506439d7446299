package statefulsets

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	steps = "release.evenkeel.dev/steps"

	// What the commands write to a Rollout's status.
	promote, promoteFull, abort, retry = `{"pauseConditions":null}`, `{"promoteFull":true}`, `{"abort":true}`, `{"abort":false}`

	// broken is a tag that the sandbox's nodes cannot pull.
	broken = "nonexistent"
)

// app is a StatefulSet named db, with a Service of that name and the Rollout that it may get. Its image is db, and a revision goes by its tag.
type app struct {
	*harness.Workload
	rollout *harness.Workload
	t       *testing.T
}

func newApp(t *testing.T) *app {
	namespace := cluster.Namespace(t)
	return &app{
		Workload: cluster.Workload(t, "apps/v1", "StatefulSet", namespace, "db"),
		rollout:  cluster.Workload(t, v1alpha1.GroupVersion.String(), "Rollout", namespace, "db"), t: t,
	}
}

// manifest returns the StatefulSet. annotations is YAML, and each of spec is one more line of its spec.
func manifest(annotations string, replicas int, tag string, spec ...string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: {%s}}
spec:
  replicas: %d
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "db:%s", resources: {requests: {cpu: 100m}}}]}
  %s`, annotations, replicas, tag, strings.Join(spec, "\n  "))
}

// declare makes an app with no keys.
func declare(t *testing.T, replicas int, tag string, spec ...string) *app {
	a := newApp(t)
	a.apply(manifest("", replicas, tag, spec...) + "\n---\n{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 80}]}}")
	return a
}

// deploy starts an app at tag 1, and waits for it.
func deploy(t *testing.T, replicas int, spec ...string) *app {
	a := declare(t, replicas, "1", spec...)
	a.await(a.runs(strings.TrimSpace(strings.Repeat("1 ", replicas))))
	return a
}

// release gives the StatefulSet release keys, and waits until it has been taken up.
func (a *app) release(keys harness.Keys) {
	a.t.Helper()
	a.Annotate(keys)
	a.await(a.atRest)
}

func (a *app) apply(manifests string) { a.t.Helper(); cluster.Apply(a.t, a.Namespace, manifests) }

func (a *app) get(name string, object client.Object) error {
	return cluster.Client.Get(a.t.Context(), client.ObjectKey{Namespace: a.Namespace, Name: name}, object)
}

func (a *app) statefulSet() *appsv1.StatefulSet {
	a.t.Helper()
	set := &appsv1.StatefulSet{}
	must(a.t, a.get("db", set))
	return set
}

func (a *app) setTag(tag string) {
	a.t.Helper()
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"db:%s"}]`, tag)
	must(a.t, cluster.Client.Patch(a.t.Context(), a.statefulSet(), client.RawPatch(types.JSONPatchType, patch)))
}

// command writes to the Rollout's status, as the command line does.
func (a *app) command(status string) {
	a.t.Helper()
	ro := &v1alpha1.Rollout{}
	must(a.t, a.get("db", ro))
	must(a.t, cluster.Client.Status().Patch(a.t.Context(), ro, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

// run runs kubectl or Helm in the app's namespace. Its error has the output.
func (a *app) run(program, input string, args ...string) (string, error) {
	command := exec.CommandContext(a.t.Context(), harness.Program(a.t, program), append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", a.Namespace)...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// await waits until all the checks pass at once.
func (a *app) await(checks ...func() error) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		for _, check := range checks {
			if err := check(); err != nil {
				return fmt.Errorf("%w\nthe StatefulSet's Events: %q\nthe Rollout's: %q", err, a.Events(""), a.rollout.Events(""))
			}
		}
		return nil
	})
}

// pods returns the pods by name, which is by ordinal for up to ten.
func (a *app) pods() []corev1.Pod {
	a.t.Helper()
	var list corev1.PodList
	must(a.t, cluster.Client.List(a.t.Context(), &list, client.InNamespace(a.Namespace), client.MatchingLabels{"app": "db"}))
	return list.Items
}

func tagOf(pod *corev1.Pod) string { return strings.TrimPrefix(pod.Spec.Containers[0].Image, "db:") }

// runs checks the pods' tags from the lowest ordinal up, such as "1 1 2". That of a pod that is not ready ends in "?".
func (a *app) runs(want string) func() error {
	return func() error {
		var tags []string
		for _, pod := range a.pods() {
			tag := tagOf(&pod)
			if !harness.PodReady(&pod) || pod.DeletionTimestamp != nil {
				tag += "?"
			}
			tags = append(tags, tag)
		}
		if got := strings.Join(tags, " "); got != want {
			return fmt.Errorf("the pods run %q, want %q", got, want)
		}
		return nil
	}
}

// is checks the Rollout's phase for the present StatefulSet.
func (a *app) is(phase v1alpha1.RolloutPhase) func() error {
	return func() error {
		var ro v1alpha1.Rollout
		generation := a.statefulSet().Generation
		if err := a.get("db", &ro); err != nil {
			return err
		}
		if ro.Status.Phase != phase || ro.Status.WorkloadObservedGeneration != fmt.Sprint(generation) {
			return fmt.Errorf("the Rollout is %s (%s), want %s for the present StatefulSet", ro.Status.Phase, ro.Status.Message, phase)
		}
		return nil
	}
}

// closed checks that Kubernetes would give no pod the pod template.
func (a *app) closed() error {
	if set := a.statefulSet(); !inplace.Held(set) || inplace.Partition(set) != inplace.ClosedPartition {
		return fmt.Errorf("the partition is %d, and the annotations are %v", inplace.Partition(set), set.Annotations)
	}
	return nil
}

// labelled checks that each pod has the label that users' queries go by.
func (a *app) labelled() error {
	for _, pod := range a.pods() {
		if hash := pod.Labels[v1alpha1.LabelPodTemplateHash]; "db-"+hash != pod.Labels[appsv1.StatefulSetRevisionLabel] {
			return fmt.Errorf("pod %s has the hash %q", pod.Name, hash)
		}
	}
	return nil
}

// atRest checks that the StatefulSet has been taken up, and that all of its pods run the stable revision.
func (a *app) atRest() error {
	if set := a.statefulSet(); !inplace.AtRest(set) {
		return fmt.Errorf("the StatefulSet is not at rest: %+v", set.Status)
	}
	return errors.Join(a.is(v1alpha1.RolloutPhaseHealthy)(), a.closed(), a.labelled())
}
