package node_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/test/harness"
)

const query = "prometheus.load.evenkeel.dev/query"

func TestTheMetricsAPIOutlastsItsPods(t *testing.T) {
	needPrometheus(t)
	a := deploy(t, 1, harness.Keys{"evenkeel.dev/maxReplicas": "4", query: "vector(20)", "prometheus.load.evenkeel.dev/targetAverageValue": "10"})
	eventually(t, a.Wants(2))
	// This is the HPA controller's request. The API server passes it on to the Service's cluster IP.
	ask := func() (string, error) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		body, err := cluster.Clientset.RESTClient().Get().MaxRetries(0).
			AbsPath("/apis/external.metrics.k8s.io/v1beta1/namespaces", a.Namespace, "evenkeel-query").
			Param("labelSelector", "hpa=web,query-name=load").DoRaw(ctx)
		if err != nil || !strings.Contains(string(body), `"value":"20"`) {
			return "", fmt.Errorf("%s: %w", body, err)
		}
		return "20", nil
	}
	// during disturbs Evenkeel, and counts requests until two ready pods are left, of which another than before leads.
	during := func(t *testing.T, disturb func(leader string)) tally {
		eventually(t, func() error { return isSettled(t.Context(), "") })
		before, err := leader(t.Context())
		must(t, err)
		stop := keepAsking(t, 200*time.Millisecond, ask)
		disturb(before.pod)
		eventually(t, func() error { return isSettled(t.Context(), before.identity) })
		got := stop()
		t.Logf("%d requests were answered and %d failed", got.answers["20"], len(got.failures))
		return got
	}
	wantNoFailure := func(t *testing.T, got tally) {
		if len(got.failures) > 0 || got.answers["20"] == 0 {
			t.Errorf("failed: %v", got.failures)
		}
	}

	t.Run("a rolling upgrade", func(t *testing.T) {
		wantNoFailure(t, during(t, func(string) {
			helm(t, "upgrade evenkeel deploy/evenkeel --reuse-values --set podAnnotations.upgraded=again")
		}))
	})
	t.Run("the leader is deleted", func(t *testing.T) {
		wantNoFailure(t, during(t, func(leader string) {
			run(t, "kubectl delete pod --namespace "+ownNamespace+" "+leader)
		}))
	})
	// Until the kubelet has noticed, the Service still leads to the dead process, and nothing in Evenkeel can help that.
	t.Run("the leader is killed", func(t *testing.T) {
		got := during(t, func(leader string) { killInGuest(t, leader) })
		if n := len(got.failures); n > 0 {
			t.Logf("The failures span %s", got.failures[n-1].sent.Sub(got.failures[0].sent).Round(100*time.Millisecond))
		}
		if len(got.failures) >= got.answers["20"] {
			t.Errorf("most requests failed: %v", got.failures)
		}
		wantNoFailure(t, count(20, ask))
	})

	must(t, a.Wants(2)())
	a.Annotate(harness.Keys{query: "vector(30)"}) // Only a leader can carry this out.
	eventually(t, a.Wants(3))
}

type leaseHolder struct{ identity, pod string }

func leader(ctx context.Context) (leaseHolder, error) {
	lease, err := cluster.Clientset.CoordinationV1().Leases(ownNamespace).Get(ctx, "evenkeel", metav1.GetOptions{})
	if err != nil || lease.Spec.HolderIdentity == nil {
		return leaseHolder{}, err
	}
	pod, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	return leaseHolder{*lease.Spec.HolderIdentity, pod}, nil
}

// isSettled checks that the controller has just two pods, that both are ready, and that one leads under another identity than former.
func isSettled(ctx context.Context, former string) error {
	pods, err := cluster.Clientset.CoreV1().Pods(ownNamespace).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=evenkeel"})
	if err != nil {
		return err
	}
	var ready []string
	for _, pod := range pods.Items {
		if harness.PodReady(&pod) {
			ready = append(ready, pod.Name)
		}
	}
	holder, err := leader(ctx)
	if err == nil && (len(pods.Items) != 2 || len(ready) != 2 || !slices.Contains(ready, holder.pod) || holder.identity == former) {
		err = fmt.Errorf("of %d pods, %v are ready, and %q leads", len(pods.Items), ready, holder.identity)
	}
	return err
}

// killInGuest sends SIGKILL to the process of one of Evenkeel's pods, as the kernel does when memory runs out.
// It does so from a pod that sees the guest's processes, and finds that one by its container's cgroup.
func killInGuest(t *testing.T, name string) {
	pod, err := cluster.Clientset.CoreV1().Pods(ownNamespace).Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	namespace := cluster.Namespace(t)
	cluster.Apply(t, namespace, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: kill}
spec:
  hostPID: true
  restartPolicy: Never
  containers:
    - name: kill
      image: busybox:1
      imagePullPolicy: Never
      command: [/busybox, sh, -c]
      args:
        - for p in $(/busybox pidof evenkeel); do /busybox grep -q %s /proc/$p/cgroup && kill -9 $p && exit; done; exit 1
`, container))
	run(t, "kubectl wait pod/kill --for jsonpath='{.status.phase}'=Succeeded --timeout 3m --namespace "+namespace)
}
