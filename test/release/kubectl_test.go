package release

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/test/harness"
)

// kubectl returns a function that runs the real program in the app's namespace. Its error has the output.
func (a *app) kubectl() func(args ...string) (string, error) {
	program := harness.Program(a.t, "kubectl")
	return func(args ...string) (string, error) {
		output, err := exec.CommandContext(a.t.Context(), program, append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", a.Namespace)...).CombinedOutput()
		if err != nil {
			err = fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, output)
		}
		return string(output), err
	}
}

// job is a program that waits for a release.
type job struct {
	done chan struct{}
	err  error
}

func inBackground(run func() error) *job {
	j := &job{done: make(chan struct{})}
	go func() { j.err = run(); close(j.done) }()
	return j
}

func (j *job) wait() error { <-j.done; return j.err }

func (j *job) running() error {
	select {
	case <-j.done:
		return errors.Join(errors.New("the wait ended too soon"), j.err)
	default:
		return nil
	}
}

func TestAddingAndRemovingKeysReplacesNoPod(t *testing.T) {
	t.Parallel()
	a := deploy(t, 3)
	a.setImage("app:2")
	a.await(a.runs(map[string]int{"app:2": 3}), a.looks(status.CurrentStatus))
	unchanged := a.startsOnly(nil)
	a.release(harness.Keys{steps: "50%, pause"})
	a.AwaitEvent(string(inplace.ReasonMovedIn))
	a.await(a.counts("3/3 3"))
	a.Annotate(harness.Keys{steps: ""})
	a.AwaitEvent(string(plan.ReasonMovedOut))
	a.await(a.plain, a.runs(map[string]int{"app:2": 3}))
	unchanged()
	if told := a.rollout.Events("StatusRecovered"); len(told) > 0 {
		t.Errorf("no status was lost, but the Events say %q", told)
	}

	t.Log("Kubernetes rolls it out again, even to a ReplicaSet that was locked.")
	a.setImage("app:1")
	a.await(a.runs(map[string]int{"app:1": 3}), a.looks(status.CurrentStatus))
}

func TestKeysThatComeWithANewImageGateIt(t *testing.T) {
	t.Parallel()
	a := deploy(t, 4)
	gated := a.startsOnly(map[string]int{"app:2": 1})
	a.Patch(`{"metadata":{"annotations":{"` + steps + `":"25%, pause"}},"spec":{"template":{"spec":{"containers":[{"name":"app","image":"app:2"}]}}}}`)
	a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:1": 3, "app:2": 1}), a.labelled)
	gated()
}

func TestKeysThatComeInARollingUpdateLetItFinish(t *testing.T) {
	t.Parallel()
	a := deploy(t, 4)
	a.Patch(`{"spec":{"minReadySeconds":2}}`)
	a.setImage("app:2")
	a.await(a.counts("5/4 1"))
	a.release(harness.Keys{steps: "25%, pause"})
	a.await(a.runs(map[string]int{"app:2": 4}))
}

func TestKubectlRolloutWorksAsOnAnyDeployment(t *testing.T) {
	t.Parallel()
	a := deploy(t, 4)
	kubectl := a.kubectl()
	run := func(args ...string) string { t.Helper(); output, err := kubectl(args...); must(t, err); return output }
	rolloutStatus := func() error { _, err := kubectl("rollout", "status", "deployment/web"); return err }
	paused := a.is(v1alpha1.RolloutPhasePaused)
	a.release(harness.Keys{steps: "25%, pause"})
	run("scale", "deployment/web", "--replicas=8")
	a.await(a.atRest, a.counts("8/8 8"), a.rollout.Wants(8))

	t.Log("status waits for the release, through a scaling and a pause that outlasts the progress deadline.")
	a.Patch(`{"spec":{"progressDeadlineSeconds":10}}`)
	run("set", "image", "deployment/web", "app=app:2")
	waiting := inBackground(rolloutStatus)
	a.await(paused, a.runs(map[string]int{"app:1": 6, "app:2": 2}), a.counts("8/8 2"))
	run("scale", "deployment/web", "--replicas=4")
	a.await(a.runs(map[string]int{"app:1": 3, "app:2": 1}), a.counts("4/4 1"))
	harness.Consistently(t, 12*time.Second, func() error { return errors.Join(waiting.running(), a.looks(status.InProgressStatus)()) })
	a.Patch(`{"spec":{"progressDeadlineSeconds":600}}`)
	a.await(paused)
	a.command(promote)
	must(t, waiting.wait())
	a.await(a.atRest, a.runs(map[string]int{"app:2": 4}))

	t.Log("It fails on an abort, and undo then ends that release.")
	run("set", "image", "deployment/web", "app=app:3")
	waiting = inBackground(rolloutStatus)
	a.await(paused)
	a.command(abort)
	if err := waiting.wait(); !strings.Contains(fmt.Sprint(err), "exceeded its progress deadline") {
		t.Errorf("kubectl rollout status ended with %v", err)
	}
	a.await(a.runs(map[string]int{"app:2": 4}), a.counts("4/4 0"))
	if history := run("rollout", "history", "deployment/web"); strings.Count(history, "<none>") != 3 {
		t.Errorf("want three revisions in\n%s", history)
	}
	unchanged := a.startsOnly(nil)
	run("rollout", "undo", "deployment/web")
	must(t, rolloutStatus())
	a.await(a.atRest)
	unchanged()

	t.Log("An undo to an earlier stable revision takes no steps. A restart takes them, once the Deployment is not paused.")
	run("rollout", "undo", "deployment/web", "--to-revision=1")
	must(t, rolloutStatus())
	a.await(a.atRest, a.runs(map[string]int{"app:1": 4}))
	run("rollout", "restart", "deployment/web")
	a.await(paused, a.counts("4/4 1"))
	run("rollout", "pause", "deployment/web")
	a.await(paused)
	a.command(promote)
	harness.Consistently(t, 3*time.Second, a.runs(map[string]int{"app:1": 4}))
	must(t, a.counts("4/4 1")())
	run("rollout", "resume", "deployment/web")
	must(t, rolloutStatus())
	a.await(a.atRest)
	if told := a.rollout.Events("WriteAltered"); len(told) > 0 {
		t.Errorf("Evenkeel and Kubernetes undid each other's writes: %q", told)
	}
}
