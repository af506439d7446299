package helm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/plan"
	"evenkeel.dev/evenkeel/internal/traffic/traffictest"
	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

const rolloutVersion = "argoproj.io/v1alpha1"

func (r *release) rollout() *v1alpha1.Rollout {
	r.t.Helper()
	ro := &v1alpha1.Rollout{}
	must(r.t, cluster.Client.Get(r.t.Context(), client.ObjectKey{Namespace: r.namespace, Name: "web"}, ro))
	return ro
}

// awaitHealthy tries again, because a new Rollout is invalid until the controller has seen its Services and routes.
func (r *release) awaitHealthy() {
	r.t.Helper()
	harness.Eventually(r.t, func() error { return r.tryEvenkeel("wait", "web", "--timeout=3m") })
}

func (r *release) awaitPause() {
	r.t.Helper()
	r.evenkeel("wait", "web", "--until=paused", "--timeout=3m")
}

// awaitWeight waits until the routes on the server give the canary a weight.
func (r *release) awaitWeight(weight int32) {
	r.t.Helper()
	target, _ := traffic.TargetOf(r.rollout())
	harness.Eventually(r.t, func() error {
		got, err := plan.Read(&traffictest.Live{Context: r.t.Context(), Client: cluster.Client}, target)
		if got.Canary != weight || got.Stable != 100-weight {
			return errors.Join(fmt.Errorf("the routes carry %+v, want %d for the canary", got, weight), err)
		}
		return nil
	})
}

func (r *release) awaitPin(name, hash string) {
	r.t.Helper()
	harness.Eventually(r.t, func() error {
		var service corev1.Service
		err := cluster.Client.Get(r.t.Context(), client.ObjectKey{Namespace: r.namespace, Name: name}, &service)
		if got := service.Spec.Selector[v1alpha1.LabelPodTemplateHash]; got != hash {
			return errors.Join(fmt.Errorf("the Service %s selects the revision %q, want %q", name, got, hash), err)
		}
		return nil
	})
}

func TestUpgradesAndRollbacksWithEveryRouter(t *testing.T) {
	t.Parallel()
	for _, example := range traffictest.Examples(t) {
		t.Run(example.Name, func(t *testing.T) {
			t.Parallel()
			schemas.Need(t, example.YAML)
			r, first := newRelease(t), example.YAML
			if example.Name == "alb" { // This chart also sets the annotation that has the weights.
				first = edit(t, first, "target-type: ip\n", "target-type: ip\n"+
					`    alb.ingress.kubernetes.io/actions.web-stable: '{"Type":"forward","ForwardConfig":{"TargetGroups":[]}}'`+"\n")
			}
			second := edit(t, first, "nginx:1.28", "nginx:1.29")
			r.upgrade(first)
			r.awaitHealthy()

			r.awaitApplicable(second)
			r.upgrade(second)
			r.awaitPause()

			t.Log("An upgrade in mid-release resets the routes, and they are put back.")
			r.awaitApplicable(second)
			r.upgrade(second)
			r.awaitWeight(25)

			r.awaitApplicable(first)
			r.helm("rollback", "web", "1")
			r.awaitHealthy()
			r.awaitWeight(0)
			awaitRest(t, r.namespace)
		})
	}
}

const blueGreen = `
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 2
  paused: false
  restartAt: "2020-01-01T00:00:00Z"
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "web:1"}]
  strategy:
    blueGreen: {activeService: active, previewService: preview, scaleDownDelaySeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: active}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: preview}
spec: {selector: {app: web}, ports: [{port: 80}]}`

// No controller runs, so only the command itself can have given up its fields.
func TestAnUpgradeStraightAfterEachCommand(t *testing.T) {
	r, second := newRelease(t), edit(t, blueGreen, "web:1", "web:2")
	for _, manifests := range []string{blueGreen, second} {
		r.awaitApplicable(manifests)
		r.upgrade(manifests)
		r.awaitHealthy()
	}
	r.awaitPin("active", r.rollout().Status.StableRS)
	r.awaitApplicable(second)
	operator.Kill()
	defer operator.Restart(t)

	want := r.object(rolloutVersion, "Rollout", "web").Object["spec"]
	for _, command := range []string{"undo web", "set image web app=web:3", "pause web", "restart web"} {
		r.evenkeel(strings.Fields(command)...)
		if got := r.object(rolloutVersion, "Rollout", "web").Object["spec"]; fmt.Sprint(got) == fmt.Sprint(want) {
			t.Fatalf("%s left the spec as it was", command)
		}
		r.upgrade(second)
		if ro := r.rollout(); ro.Spec.Template.Spec.Containers[0].Image != "web:2" || ro.Spec.Paused || ro.Spec.RestartAt.Year() != 2020 {
			t.Errorf("after %s, the upgrade left the spec %+v", command, ro.Spec)
		}
		want = r.object(rolloutVersion, "Rollout", "web").Object["spec"]
	}
}

const workloadRef = `
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 2
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web, scaleDown: onsuccess}
  strategy: {canary: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "web:1"}]`

func TestAnUpgradeOfTheDeploymentThatARolloutRefersTo(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	r.upgrade(workloadRef)
	r.awaitHealthy()
	harness.Eventually(t, cluster.Workload(t, "apps/v1", "Deployment", r.namespace, "web").Wants(0))
	r.evenkeel("set", "image", "web", "app=web:2")
	r.awaitApplicable(workloadRef)
	r.upgrade(workloadRef)
	if spec := fmt.Sprint(r.object("apps/v1", "Deployment", "web").Object["spec"]); !strings.Contains(spec, "image:web:1") {
		t.Errorf("the upgrade left the spec %s", spec)
	}
}

const unusedIngress = `
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: unused}
spec: {defaultBackend: {service: {name: active, port: {number: 80}}}}`

func TestTheNextProcessDisownsWhatAKilledOneWrote(t *testing.T) {
	r, manifests := newRelease(t), blueGreen+unusedIngress
	r.upgrade(manifests)
	r.awaitHealthy()
	r.awaitApplicable(manifests)
	operator.Kill()
	r.upgrade(manifests)

	// These stand for a process's last writes: a pin, a Rollout's size, and a route that it gave back.
	write := func(object client.Object, patch string) {
		must(t, cluster.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner(kube.FieldOwner)))
	}
	write(r.object("v1", "Service", "active"),
		fmt.Sprintf(`{"spec":{"selector":{%q:%q}}}`, v1alpha1.LabelPodTemplateHash, r.rollout().Status.StableRS))
	write(r.rollout(), `{"spec":{"replicas":3}}`)
	write(r.object("networking.k8s.io/v1", "Ingress", "unused"), `{"spec":{"defaultBackend":{"service":{"name":"preview"}}}}`)
	_, err := r.tryUpgrade(manifests)
	for _, field := range []string{".spec.selector", ".spec.replicas", ".spec.defaultBackend"} {
		if !strings.Contains(fmt.Sprint(err), field) {
			t.Errorf("got %v, want a conflict on %s", err, field)
		}
	}

	operator.Restart(t)
	r.awaitApplicable(manifests)
	r.upgrade(manifests)
	r.awaitPin("active", r.rollout().Status.StableRS)
	r.awaitHealthy()
	awaitRest(t, r.namespace)

	t.Log("With nothing left to give up, a restart costs no write.")
	mark := cluster.Mark()
	operator.Restart(t)
	time.Sleep(5 * time.Second)
	if sent := writes(t, r.namespace, mark); len(sent) > 0 {
		t.Errorf("the operator sent %v", sent)
	}
}

func TestWhatIsAppliedClientSideCostsNoFurtherWrite(t *testing.T) {
	t.Parallel()
	r, mark := newRelease(t), cluster.Mark()
	_, err := r.run(harness.Program(t, "kubectl"), "apply", "--filename", r.file(blueGreen))
	must(t, err)
	r.awaitHealthy()
	awaitRest(t, r.namespace)
	pins := slices.DeleteFunc(writes(t, r.namespace, mark), func(w harness.Write) bool { return w.Resource != "services" })
	if len(pins) != 2 {
		t.Errorf("the operator sent %v, want one write for each Service", pins)
	}
}
