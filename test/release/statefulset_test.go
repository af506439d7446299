package release

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/test/harness"
)

// set is the StatefulSet of the manual's example, which is named db and has four pods.
type set struct{ *app }

func newSet(t *testing.T, namespace string) set {
	return set{&app{
		Workload: cluster.Workload(t, "apps/v1", "StatefulSet", namespace, "db"),
		rollout:  cluster.Workload(t, v1alpha1.GroupVersion.String(), "Rollout", namespace, "db"), t: t,
	}}
}

// declareSet applies the example, with each pair of texts replaced.
func declareSet(t *testing.T, replacements ...string) set {
	examples, err := harness.Examples("statefulsets.md", "apiVersion: apps/v1")
	must(t, err)
	s := newSet(t, cluster.Namespace(t))
	s.apply(strings.NewReplacer(replacements...).Replace(examples[0]))
	return s
}

func (s set) awaitRest() {
	s.t.Helper()
	s.await(s.is(v1alpha1.RolloutPhaseHealthy), s.held, s.runs(map[string]int{"db:1": 4}))
}

// pauseAt starts a release, and waits until one pod has its image.
func (s set) pauseAt(image string) {
	s.t.Helper()
	s.setImage(image)
	s.await(s.is(v1alpha1.RolloutPhasePaused), s.runs(map[string]int{"db:1": 3, image: 1}))
}

func (s set) is(phase v1alpha1.RolloutPhase) func() error {
	return func() error {
		var ro v1alpha1.Rollout
		if err := s.get(s.Name, &ro); err != nil || ro.Status.Phase == phase {
			return err
		}
		return fmt.Errorf("the Rollout is %s (%s), want %s", ro.Status.Phase, ro.Status.Message, phase)
	}
}

// held checks that the partition is closed, and that Kubernetes has seen the latest spec.
func (s set) held() error {
	var live appsv1.StatefulSet
	err := s.get(s.Name, &live)
	if err == nil && (inplace.Partition(&live) != inplace.ClosedPartition || live.Status.ObservedGeneration != live.Generation) {
		return fmt.Errorf("the StatefulSet has the partition %d, and has been seen at %d of %d", inplace.Partition(&live), live.Status.ObservedGeneration, live.Generation)
	}
	return err
}

func (s set) hasNoRollout() error {
	if err := s.get(s.Name, &v1alpha1.Rollout{}); err != nil {
		return client.IgnoreNotFound(err)
	}
	return errors.New("the Rollout exists")
}

// givenBack checks that the StatefulSet has its own partition, and no mark and no Rollout.
func (s set) givenBack(partition int32) func() error {
	return func() error {
		var live appsv1.StatefulSet
		err := s.get(s.Name, &live)
		if err == nil && (inplace.Partition(&live) != partition || strings.Contains(fmt.Sprint(live.Annotations), "status.evenkeel.dev/")) {
			return fmt.Errorf("the StatefulSet has the partition %d and the annotations %v", inplace.Partition(&live), live.Annotations)
		}
		var revisions appsv1.ControllerRevisionList
		err = errors.Join(err, cluster.Client.List(s.t.Context(), &revisions, client.InNamespace(s.Namespace)))
		if marked := plan.MarkedRevisions(&live, revisions.Items); len(marked) > 0 {
			return fmt.Errorf("ControllerRevision %s still has a record", marked[0].Name)
		}
		return errors.Join(err, s.hasNoRollout())
	}
}

func TestTheStatefulSetExample(t *testing.T) {
	t.Parallel()
	kubectl := harness.Program(t, "kubectl")
	examples, err := harness.Examples("statefulsets.md", "kubectl set image")
	must(t, err)
	s := declareSet(t)
	s.awaitRest()
	for line := range strings.Lines(examples[0]) {
		words := append(strings.Fields(line), "--namespace", s.Namespace)
		args := words[1:]
		if words[0] == "kubectl" {
			if output, err := exec.CommandContext(t.Context(), kubectl, append(args, "--kubeconfig", cluster.Kubeconfig)...).CombinedOutput(); err != nil {
				t.Fatalf("%s%s%v", line, output, err)
			}
			continue
		}
		if output, err := evenkeel(t, cluster.Kubeconfig, args...); err != nil {
			t.Fatalf("%s%s%v", line, output, err)
		}
		if strings.Contains(line, "paused") {
			var top corev1.Pod
			must(t, errors.Join(s.get("db-3", &top), s.runs(map[string]int{"db:1": 3, "db:2": 1})()))
			if image := top.Spec.Containers[0].Image; image != "db:2" {
				t.Errorf("at the pause db-3 runs %s", image)
			}
		}
	}
	must(t, s.runs(map[string]int{"db:2": 4})())
}

func TestAStatefulSetIsGivenBackOnlyWithAnApprovedTemplate(t *testing.T) {
	t.Parallel()
	s := declareSet(t)
	s.awaitRest()
	s.pauseAt("db:2")
	s.command(abort)
	s.await(s.is(v1alpha1.RolloutPhaseDegraded), s.runs(map[string]int{"db:1": 4}))
	s.Annotate(harness.Keys{steps: ""})
	s.AwaitEvent(string(plan.ReasonUnverified), "the StatefulSet would run a pod template that was aborted")

	t.Log("Nor does losing the Rollout let the template out.")
	s.rollout.Delete()
	s.AwaitEvent(string(plan.ReasonRolloutRestored))
	s.await(s.is(v1alpha1.RolloutPhaseDegraded), s.held, s.runs(map[string]int{"db:1": 4}))

	s.Patch(`{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"db:1","volumeMounts":[{"name":"data","mountPath":"/var/lib/db"}]}]}}}}`)
	s.await(s.givenBack(0), s.runs(map[string]int{"db:1": 4}))
}

func TestAStatefulSetWithARefusedKeyIsHeld(t *testing.T) {
	t.Parallel()
	s := declareSet(t, "25%, pause", "25%, pause\n    "+route+": Ingress/db", "serviceName: db", "updateStrategy: {rollingUpdate: {partition: 1}}")
	const refusal = route + `: "Ingress/db" cannot work on a StatefulSet`
	s.AwaitEvent(string(plan.ReasonBlocked), refusal)
	s.await(s.held, s.runs(map[string]int{"db:1": 4}), s.warns(newImage, "No new pod template is rolled out, because "+refusal))
	s.setImage("db:2")
	s.await(s.held, s.hasNoRollout, s.runs(map[string]int{"db:1": 4}))

	t.Log("Once that is mended, the template that waited takes its steps. Without keys it finishes them, and the partition is the user's again.")
	s.await(s.warns(fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, route), "The partition 1 keeps no pod back"))
	s.Annotate(harness.Keys{route: ""})
	s.await(s.is(v1alpha1.RolloutPhasePaused), s.runs(map[string]int{"db:1": 3, "db:2": 1}))
	s.Annotate(harness.Keys{steps: ""})
	s.AwaitEvent(string(plan.ReasonUnverified), "has not finished its release")
	s.command(promote)
	s.await(s.givenBack(1), s.runs(map[string]int{"db:2": 4}))
}

func TestADeploymentAndAStatefulSetOfOneName(t *testing.T) {
	t.Parallel()
	a := deploy(t, 1)
	a.release(harness.Keys{steps: "50%, pause"})
	s := newSet(t, a.Namespace)
	s.Name, s.rollout.Name = a.Name, a.Name
	s.apply(s.Manifest(harness.Keys{steps: "pause"}, nil))
	s.AwaitEvent(string(plan.ReasonBlocked), "records the releases of Deployment web")
	ownedBy := func(kind string) func() error {
		return func() error {
			var ro v1alpha1.Rollout
			if err := a.get(a.Name, &ro); err != nil || ro.Spec.WorkloadRef.Kind == kind && ro.OwnerReferences[0].Kind == kind {
				return err
			}
			return fmt.Errorf("the Rollout is for %v, want a %s", ro.Spec.WorkloadRef, kind)
		}
	}
	s.await(s.held, ownedBy("Deployment"))
	a.Annotate(harness.Keys{steps: ""})
	s.await(ownedBy("StatefulSet"), s.is(v1alpha1.RolloutPhaseHealthy))
}

func TestAReleasedStatefulSetSleepsAndWakes(t *testing.T) {
	t.Parallel()
	s := declareSet(t)
	s.awaitRest()
	s.apply(`{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 80}]}}`)
	cluster.SetLoad(t, s.Namespace, "db", 0)
	s.Annotate(harness.Keys{
		"evenkeel.dev/minReplicas": "0", "evenkeel.dev/maxReplicas": "4", "evenkeel.dev/idleAfter": "3s",
		"prometheus.rps.evenkeel.dev/query":              `sum(offered_requests_per_second{namespace="` + s.Namespace + `"})`,
		"prometheus.rps.evenkeel.dev/targetAverageValue": "10",
	})
	s.await(s.Wants(0), s.runs(map[string]int{}))

	t.Log("A template that comes during its sleep takes its steps once it wakes.")
	s.setImage("db:2")
	cluster.SetLoad(t, s.Namespace, "db", 40)
	s.await(s.is(v1alpha1.RolloutPhasePaused), s.runs(map[string]int{"db:1": 3, "db:2": 1}), scaledByHPA(s.Workload, s.rollout))
}
