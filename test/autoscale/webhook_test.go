package autoscale_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"evenkeel.dev/evenkeel/test/harness"
)

type warnings struct{ strings.Builder }

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	fmt.Fprintln(w, text)
}

// patch returns the warnings that kubectl would print.
func patch(t *testing.T, w *harness.Workload, body string) (string, error) {
	var heard warnings
	config := rest.CopyConfig(cluster.Config)
	config.WarningHandlerWithContext = &heard
	path := fmt.Sprintf("/apis/apps/v1/namespaces/%s/deployments/%s", w.Namespace, w.Name)
	if w.Kind == "Namespace" {
		path = "/api/v1/namespaces/" + w.Name
	}
	err := kubernetes.NewForConfigOrDie(config).RESTClient().Patch(types.MergePatchType).AbsPath(path).Body([]byte(body)).Do(t.Context()).Error()
	return heard.String(), err
}

func awaitWarning(t *testing.T, w *harness.Workload, body, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got, err := patch(t, w, body); err != nil || !strings.Contains(got, want) {
			return fmt.Errorf("got warnings %q and error %v, want a warning with %q", got, err, want) //nolint:errorlint // It may be nil.
		}
		return nil
	})
}

const typo = `{"metadata":{"annotations":{"evenkeel.dev/maxReplica":"3"}}}`

func TestFaultsAreWarnedOfAtOnce(t *testing.T) {
	t.Parallel()
	web := cluster.Deploy(t, nil)
	awaitWarning(t, web, `{"spec":{"template":{"metadata":{"annotations":{"memory.hpa.autoscaling.banzaicloud.io/targetAverageValue":"60m","evenkeel.dev/maxReplicas":"3"}}}}}`, `did you mean "60Mi"?`)
	awaitWarning(t, web, typo, `did you mean "maxReplicas"?`)
	awaitWarning(t, cluster.Workload(t, "v1", "Namespace", "", web.Namespace), `{"metadata":{"annotations":{"schedule.day.evenkeel.dev/when":"Mon-Fri"}}}`, "time zone")
}

func TestReplicaGuard(t *testing.T) {
	t.Parallel()
	// It keeps the HPA controller from moving the count itself.
	web := cluster.Deploy(t, harness.Keys{keyMax: "9", keyCPU: "50", "scaleDown.evenkeel.dev/selectPolicy": "Disabled"})
	web.AwaitBounds(1, 9)
	harness.Eventually(t, func() error {
		web.Scale(5)
		web.Patch(`{"spec":{"replicas":2}}`)
		return web.Wants(5)()
	})
	awaitWarning(t, web, `{"spec":{"replicas":null}}`, "spec.replicas stays at 5")
	must(t, web.Wants(5)())

	web.Scale(4)
	must(t, web.Wants(4)())
	web.Patch(`{"spec":{"replicas":7}}`)
	must(t, web.Wants(7)())
	web.Patch(`{"spec":{"replicas":0}}`)
	must(t, web.Wants(0)())
}

func TestReplicaGuardHoldsWhenAutoscalingIsTurnedOn(t *testing.T) {
	t.Parallel()
	faulty := cluster.Deploy(t, nil)
	awaitWarning(t, faulty, typo, "did you mean")
	faulty.Annotate(harness.Keys{"evenkeel.dev/maxReplica": ""})

	const turnOn = `{"metadata":{"annotations":{%q:%q,%q:"50","scaleDown.evenkeel.dev/selectPolicy":"Disabled"}},"spec":{"replicas":null}}`
	web := cluster.Deploy(t, nil)
	harness.Eventually(t, func() error { // The webhook fails open on a busy machine.
		web.Annotate(harness.Keys{keyMax: "", keyCPU: "", "scaleDown.evenkeel.dev/selectPolicy": ""})
		if err := web.HasNoHPA(); err != nil {
			return err
		}
		web.Scale(5)
		web.Patch(fmt.Sprintf(turnOn, keyMax, "9", keyCPU))
		return web.Wants(5)()
	})

	// No HPA will come of this one.
	faulty.Scale(5)
	faulty.Patch(fmt.Sprintf(turnOn, keyMax, "lots", keyCPU))
	must(t, faulty.Wants(1)())
}

func TestDenyModeWithoutTheGuard(t *testing.T) {
	web := cluster.Deploy(t, harness.Keys{keyMax: "9", keyCPU: "50", "scaleDown.evenkeel.dev/selectPolicy": "Disabled"})
	web.AwaitBounds(1, 9)
	broken := cluster.Deploy(t, harness.Keys{keyMax: "lots"})
	restart(t, "--annotation-faults=deny", "--replica-guard=false")

	harness.Eventually(t, func() error {
		web.Annotate(harness.Keys{"evenkeel.dev/maxReplica": ""})
		if _, err := patch(t, web, typo); err == nil || !strings.Contains(err.Error(), `did you mean "maxReplicas"?`) {
			return fmt.Errorf("got %v, want a refusal", err) //nolint:errorlint // It may be nil.
		}
		return nil
	})
	// A fault that is already there does not stand in the way of other changes.
	awaitWarning(t, broken, `{"spec":{"minReadySeconds":1}}`, "lots")
	harness.Eventually(t, func() error {
		web.Scale(5)
		web.Patch(`{"spec":{"replicas":2}}`)
		return web.Wants(2)()
	})
}

// calls returns the API server's counts of its calls to the webhooks whose names end so.
func calls(t *testing.T, suffix string) (lines string) {
	page, err := cluster.Clientset.RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	must(t, err)
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "apiserver_admission_webhook_request_total") && strings.Contains(line, suffix+`"`) {
			lines += line
		}
	}
	return lines
}

func TestWebhooksAreNotCalledInVain(t *testing.T) {
	web := cluster.Deploy(t, harness.Keys{keyMax: "9", keyCPU: "50", "scaleDown.evenkeel.dev/selectPolicy": "Disabled"})
	web.AwaitBounds(1, 9)
	web.Scale(3)
	awaitWarning(t, web, `{"spec":{"replicas":2}}`, "spec.replicas stays at 3")

	before := calls(t, "replicas.evenkeel.dev")
	web.Patch(`{"spec":{"minReadySeconds":1}}`)
	web.Patch(`{"spec":{"replicas":4}}`)
	if after := calls(t, "replicas.evenkeel.dev"); before == "" || after != before {
		t.Errorf("the guard was called for updates that lower no count:\n%s\nthen:\n%s", before, after)
	}

	sets := cluster.Clientset.AppsV1().ReplicaSets(web.Namespace)
	list, err := sets.List(t.Context(), metav1.ListOptions{})
	if err != nil || len(list.Items) != 1 || list.Items[0].Annotations[keyMax] == "" {
		t.Fatalf("got %v and error %v, want one ReplicaSet with copies of the keys", list, err)
	}
	before = calls(t, "evenkeel.dev")
	_, err = sets.Patch(t.Context(), list.Items[0].Name, types.MergePatchType, []byte(`{"spec":{"replicas":1}}`), metav1.PatchOptions{})
	must(t, err)
	if after := calls(t, "evenkeel.dev"); after != before {
		t.Errorf("the webhooks were called for a Deployment's ReplicaSet:\n%s\nthen:\n%s", before, after)
	}
}

func TestWebhooksSeeOnlyOurObjectsAndFailOpen(t *testing.T) {
	web := cluster.Deploy(t, nil)
	awaitWarning(t, web, typo, "did you mean")
	before := calls(t, "evenkeel.dev")
	other := cluster.Deploy(t, harness.Keys{"notevenkeel.dev/maxReplicas": "x", "evenkeel.dev.example.test/maxReplicas": "x"})
	other.Patch(`{"spec":{"replicas":2}}`)
	if after := calls(t, "evenkeel.dev"); before == "" || after != before {
		t.Errorf("the webhooks were called for an object without our keys:\n%s\nthen:\n%s", before, after)
	}

	must(t, replica.Stop())
	defer restart(t)
	if heard, err := patch(t, web, `{"spec":{"replicas":3}}`); heard != "" || err != nil {
		t.Errorf("with the operator down, got warnings %q and error %v", heard, err)
	}
}
