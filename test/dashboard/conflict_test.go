package dashboard

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/action"
	"evenkeel.dev/evenkeel/test/harness"
)

// touching returns a function whose first calls, up to most, each give an object a new resource version and change nothing that matters.
func touching(object *harness.Workload, most int) func() {
	var touches int
	return func() {
		if touches < most {
			touches++
			object.Annotate(harness.Keys{"touched": time.Now().String()})
		}
	}
}

// takesEffect returns a check of what a command returns.
func takesEffect(t *testing.T) func(action.Result, error) {
	return func(result action.Result, err error) {
		t.Helper()
		if err != nil || !result.Changed {
			t.Fatalf("the command changed nothing: %q, %v", result.Message, err)
		}
	}
}

func TestEachCommandForAReleaseOutlastsUnrelatedWrites(t *testing.T) {
	t.Parallel()
	web := deploy(t, cluster.Namespace(t), "web", "", "{pause: {}}, {pause: {}}")
	ctx, sent := t.Context(), takesEffect(t)
	busy := func() *action.Sender { return interrupted(t, touching(web.Workload, 2)) }
	// With a revision, every write has a precondition.
	revision := func(n int64) action.Target {
		return action.Target{Namespace: web.Namespace, Name: "web", Seen: action.Seen{Revision: &n}}
	}

	sent(busy().SetImage(ctx, revision(1), map[string]string{"app": "app:v2"}))
	web.await(v1alpha1.RolloutPhasePaused, "app:v2")
	sent(busy().Abort(ctx, revision(2)))
	web.await(v1alpha1.RolloutPhaseDegraded, "app:v2")
	sent(busy().Retry(ctx, revision(2)))
	web.await(v1alpha1.RolloutPhasePaused, "app:v2")
	sent(busy().Pause(ctx, revision(2)))
	sent(busy().Resume(ctx, revision(2)))
	sent(busy().Promote(ctx, revision(2)))
	harness.Eventually(t, func() error {
		if status := web.get().Status; *status.CurrentStepIndex != 1 || len(status.PauseConditions) == 0 {
			return fmt.Errorf("it is not at its second pause: %s", status.Message)
		}
		return nil
	})
	sent(busy().PromoteFull(ctx, revision(2)))
	web.await(v1alpha1.RolloutPhaseHealthy, "app:v2")
	sent(busy().Restart(ctx, revision(2), time.Now().Add(time.Hour)))
	sent(busy().Undo(ctx, revision(2), 1))
	web.await(v1alpha1.RolloutPhasePaused, "app:v1")
}

// An Experiment's status goes on changing after its end, as its pods come and go.
func TestTheCommandsForAnExperimentOutlastUnrelatedWrites(t *testing.T) {
	t.Parallel()
	trial := cluster.Workload(t, "argoproj.io/v1alpha1", "Experiment", cluster.Namespace(t), "trial")
	cluster.Apply(t, trial.Namespace, `
apiVersion: argoproj.io/v1alpha1
kind: Experiment
metadata: {name: trial}
spec:
  templates:
    - name: one
      selector: {matchLabels: {app: trial}}
      template:
        metadata: {labels: {app: trial}}
        spec: {containers: [{name: app, image: "app:v1"}]}`)
	ctx, sent := t.Context(), takesEffect(t)
	target := action.Target{Kind: trial.Kind, Namespace: trial.Namespace, Name: trial.Name}
	await := func(want v1alpha1.AnalysisPhase) {
		t.Helper()
		harness.Eventually(t, func() error {
			var got v1alpha1.Experiment
			if err := cluster.Client.Get(ctx, client.ObjectKey{Namespace: trial.Namespace, Name: trial.Name}, &got); err != nil {
				return err
			}
			if got.Status.Phase != want {
				return fmt.Errorf("it is %s, want %s", got.Status.Phase, want)
			}
			return nil
		})
	}
	refusedWith := func(want string, between func()) {
		t.Helper()
		_, err := interrupted(t, between).Retry(ctx, target)
		if refusal, refused := errors.AsType[*action.Refusal](err); !refused || !strings.Contains(refusal.Reason, want) {
			t.Fatalf("got %v, want a refusal with %q", err, want)
		}
	}
	busy := func() *action.Sender { return interrupted(t, touching(trial, 2)) }

	await(v1alpha1.AnalysisPhaseRunning)
	sent(busy().Terminate(ctx, target))
	await(v1alpha1.AnalysisPhaseSuccessful)
	refusedWith("changed by others", touching(trial, 100))
	sent(busy().Retry(ctx, target))
	await(v1alpha1.AnalysisPhaseRunning)

	t.Log("A retry that is overtaken by another does not start it a second time.")
	sent(busy().Terminate(ctx, target))
	await(v1alpha1.AnalysisPhaseSuccessful)
	refusedWith("still running", func() { sent(busy().Retry(ctx, target)) })
}
