package keda

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/client-go/util/cert"

	"evenkeel.dev/evenkeel/internal/source/redis/redistest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
	"evenkeel.dev/evenkeel/test/harness"
)

const scaledObject = `
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web, annotations: {%s}}
spec:
  scaleTargetRef: {name: web}
  maxReplicaCount: 8
  pollingInterval: 1
  cooldownPeriod: 2
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 1, policies: [{type: Pods, value: 8, periodSeconds: 1}]}}}}
  triggers: [{type: redis, metadata: {address: %q, listName: %q}}]
`

// TestMove takes the manual's steps beside KEDA's real operator. KEDA's metrics server does not run,
// so KEDA moves workloads between zero and one, and its HPAs hold any other size.
func TestMove(t *testing.T) {
	if os.Getenv("KEDA_OPERATOR") == "" || os.Getenv("KEDA_CRDS") == "" {
		t.Skip("set KEDA_OPERATOR and KEDA_CRDS to run this test")
	}
	harness.Program(t, "redis-server")
	cluster := start(t, harness.Options{CRDs: []string{os.Getenv("KEDA_CRDS")}, HPASyncPeriod: time.Second})
	redis, err := redistest.Start(sourcetest.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(redis.Kill)
	startKEDA(t, cluster)
	setList := func(w *harness.Workload, length int) {
		t.Helper()
		if err := redis.SetList(w.Namespace, length); err != nil {
			t.Fatal(err)
		}
	}

	busy, idle, paused := cluster.Deploy(t, nil), cluster.Deploy(t, nil), cluster.Deploy(t, nil)
	setList(busy, 15)
	busy.Scale(3)
	pause := map[*harness.Workload]string{paused: `autoscaling.keda.sh/paused-replicas: "2"`}
	workloads := map[string]*harness.Workload{}
	for _, w := range []*harness.Workload{busy, idle, paused} {
		cluster.Apply(t, w.Namespace, fmt.Sprintf(scaledObject, pause[w], redis.Address(), w.Namespace))
		workloads[w.Namespace] = w
	}
	theirs := busy.AwaitBounds(1, 8)
	harness.Eventually(t, idle.Wants(0))
	harness.Eventually(t, paused.Wants(2))

	// Add the sources, and then the annotations. KEDA stays in charge.
	found := findings(t, cluster)
	for _, finding := range found {
		if finding.Values == "" {
			continue
		}
		operator, err := cluster.Run(t.Context(), harness.Install{Values: finding.Values + "prometheus: {interval: 1s}"})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { operator.Kill() })
	}
	for _, finding := range found {
		if finding.Annotations != nil {
			workloads[finding.Namespace].Annotate(finding.Annotations)
		}
	}
	busy.AwaitEvent("ForeignHPA", theirs.Name)
	idle.AwaitEvent("ForeignHPA")
	if still := busy.AwaitBounds(1, 8); still.UID != theirs.UID {
		t.Fatalf("KEDA's HPA was replaced by %s", still.Name)
	}

	// Delete the ScaledObjects.
	for _, w := range workloads {
		cluster.Workload(t, "keda.sh/v1alpha1", "ScaledObject", w.Namespace, "web").Delete()
	}
	busy.AwaitEvent("HPACreated")
	harness.Eventually(t, busy.Scaling(true))
	harness.Consistently(t, 3*time.Second, busy.Wants(3))
	if diff := cmp.Diff(rulesOf(theirs), rulesOf(busy.AwaitBounds(1, 8))); diff != "" {
		t.Errorf("(-KEDA's HPA +Evenkeel's):\n%s", diff)
	}
	setList(busy, 30)
	harness.Eventually(t, busy.Wants(6))
	paused.AwaitBounds(2, 2)

	// What KEDA left at zero stays there until it is scaled up. From then on it sleeps and wakes.
	idle.AwaitEvent("LeftAtZero")
	setList(idle, 10)
	harness.Consistently(t, 4*time.Second, idle.Wants(0))
	setList(idle, 0)
	idle.Scale(1)
	idle.AwaitEvent("Slept")
	setList(idle, 10)
	harness.Eventually(t, idle.Wants(2))
}

// rulesOf returns the target of an HPA's one metric, and its behavior.
func rulesOf(hpa *autoscalingv2.HorizontalPodAutoscaler) []any {
	return []any{hpa.Spec.Metrics[0].External.Target, hpa.Spec.Behavior}
}

func startKEDA(t *testing.T, cluster *harness.Cluster) {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	certs := t.TempDir()
	for name, content := range map[string][]byte{"ca.crt": certificate, "tls.crt": certificate, "tls.key": key} {
		if err := os.WriteFile(filepath.Join(certs, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	peer, err := cluster.StartPeer("keda", []string{"WATCH_NAMESPACE=", "POD_NAMESPACE=default", "KEDA_CLUSTER_OBJECT_NAMESPACE=default"},
		os.Getenv("KEDA_OPERATOR"), "--kubeconfig="+cluster.Kubeconfig, "--cert-dir="+certs)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(peer.Kill)
}
