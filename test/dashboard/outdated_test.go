package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/action"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/test/harness"
)

// interrupted returns a Sender each of whose writes is preceded by a call of between.
func interrupted(t *testing.T, between func()) *action.Sender {
	t.Helper()
	direct, err := client.NewWithWatch(cluster.Config, client.Options{Scheme: harness.Scheme})
	if err != nil {
		t.Fatal(err)
	}
	return action.New(&kube.Cluster{Client: interceptor.NewClient(direct, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
			between()
			return c.Patch(ctx, o, p)
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, o client.Object, p client.Patch,
			_ ...client.SubResourcePatchOption,
		) error {
			between()
			return c.Status().Patch(ctx, o, p)
		},
	})})
}

func TestTheServerRefusesACommandThatIsOvertakenOnItsWay(t *testing.T) {
	t.Parallel()
	web := deploy(t, cluster.Namespace(t), "web", "", "{setWeight: 25}, {pause: {}}")
	target, image := action.Target{Namespace: web.Namespace, Name: "web"}, 2
	next := func() {
		image++
		web.release(fmt.Sprint("app:v", image))
	}
	paused := func() { web.await(v1alpha1.RolloutPhasePaused, fmt.Sprint("app:v", image)) }
	abort := func() {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"abort":true}}`))
		if err := cluster.Client.Status().Patch(t.Context(), web.get(), patch); err != nil {
			t.Fatal(err)
		}
	}
	outdated := func(_ action.Result, err error) {
		t.Helper()
		if refusal, refused := errors.AsType[*action.Refusal](err); !refused || !refusal.Outdated {
			t.Fatalf("got %v, want a refusal as outdated", err)
		}
	}
	next()
	paused()
	outdated(interrupted(t, next).Promote(t.Context(), target))
	paused()
	outdated(interrupted(t, next).PromoteFull(t.Context(), target))
	paused()
	outdated(interrupted(t, next).Undo(t.Context(), target, 1))
	paused()
	outdated(interrupted(t, abort).PromoteFull(t.Context(), target))
	web.await(v1alpha1.RolloutPhaseDegraded, fmt.Sprint("app:v", image))
	outdated(interrupted(t, next).Retry(t.Context(), target))
	paused()

	// A write that changes nothing of the release keeps no command out, and however many there are, no abort.
	target.Seen.Revision = new(int64(image - 1))
	if _, err := interrupted(t, touching(web.Workload, 2)).Undo(t.Context(), target, 1); err != nil {
		t.Fatal(err)
	}
	web.await(v1alpha1.RolloutPhaseHealthy, "app:v1")
	next()
	paused()
	target.Seen.Revision = new(int64(image))
	if _, err := interrupted(t, touching(web.Workload, 100)).Abort(t.Context(), target); err != nil || !web.get().Status.Abort {
		t.Fatalf("the abort was not written (%v)", err)
	}
}

// position waits until a workload is in this state, and returns the body of an action that carries its position.
func (a api) position(path, state string) string {
	a.t.Helper()
	a.watch(path+"/watch", "text/event-stream")(`"state":"`+state+`"`, `"current":true`)
	var detail struct{ Position string }
	if err := json.Unmarshal(a.call(200, "GET", path, ""), &detail); err != nil {
		a.t.Fatal(err)
	}
	return fmt.Sprintf(`{"ifPosition": %q}`, detail.Position)
}

func TestATemplateThatTheControllerHasNotSeenIsNotPromoted(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	cluster.Apply(t, namespace, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: pods}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:v1", resources: {requests: {cpu: "0.1"}}}]}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 2
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: pods}
  strategy: {canary: {steps: [{setWeight: 50}, {pause: {}}]}}
`)
	web := app{cluster.Workload(t, "argoproj.io/v1alpha1", "Rollout", namespace, "web"), t}
	address, _ := serve(t, "-n", namespace)
	a, path := api{t, address}, "api/evenkeel/v1/workloads/"+namespace+"/rollout/web"
	a.call(200, "PUT", path+"/set-image", strings.Replace(a.position(path, "Healthy"), "{", `{"images": {"app": "app:v2"}, `, 1))
	seen := a.position(path, "Paused")
	a.call(409, "PUT", path+"/promote", `{"ifRevision": 1}`, "now 2, not 1")
	a.call(409, "PUT", path+"/promote", `{"ifRevision": 2, "ifStep": 1}`, "no longer at step 1")

	// With this label, the controller leaves the Rollout alone.
	web.Patch(`{"metadata": {"labels": {"` + v1alpha1.LabelInstanceID + `": "other"}}}`)
	a.call(200, "PUT", path+"/set-image", `{"images": {"app": "app:v3"}}`)
	before := web.get().ResourceVersion
	for _, command := range []string{"promote", "promote-full", "resume", "undo"} {
		a.call(409, "PUT", path+"/"+command, seen, "the pod template has changed")
	}
	a.call(409, "PUT", "api/v1/rollouts/"+namespace+"/web/promote", "", "the pod template has changed since revision 2")
	a.call(409, "PUT", path+"/promote-full", `{"ifRevision": 2}`, "the pod template has changed since revision 2")
	if web.get().ResourceVersion != before {
		t.Error("a refused command changed the Rollout")
	}

	// The abort is written at once, and holds for the new template when the controller comes back.
	back := make(chan error)
	go func() {
		back <- wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
			var rollout v1alpha1.Rollout
			if err := cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "web"}, &rollout); err != nil || !rollout.Status.Abort {
				return false, err
			}
			return true, cluster.Client.Patch(ctx, &rollout, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": null}}`)))
		})
	}()
	a.call(200, "PUT", path+"/abort", seen, `"changed":true`)
	if err := <-back; err != nil {
		t.Fatal(err)
	}
	a.watch(path+"/watch", "text/event-stream")("revision 3 was aborted")
}

func TestAnAnnotatedDeploymentsNewImageIsNotPromotedUnseen(t *testing.T) {
	t.Parallel()
	web := cluster.Deploy(t, harness.Keys{"release.evenkeel.dev/steps": "50%, pause"})
	address, _ := serve(t, "-n", web.Namespace)
	a, path := api{t, address}, "api/evenkeel/v1/workloads/"+web.Namespace+"/deployment/web"
	a.watch(path+"/watch", "text/event-stream")(`"state":"Healthy"`, `"phase":"Healthy"`)
	a.call(200, "PUT", path+"/set-image", `{"images": {"app": "app:v2"}}`)
	seen := a.position(path, "Paused")
	a.call(200, "PUT", path+"/set-image", `{"images": {"app": "app:v3"}}`)
	a.call(409, "PUT", path+"/promote-full", seen, "nothing was done")
	a.call(409, "PUT", path+"/promote-full", `{"ifRevision": 2}`, "now 3, not 2")
	a.watch(path+"/watch", "text/event-stream")(`"state":"Paused"`, `"revision":3,"updating":true`)
	a.call(200, "PUT", path+"/promote-full", a.position(path, "Paused"), "promoted revision 3")
}
