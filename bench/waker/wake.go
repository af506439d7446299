package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/bench/measure"
)

// goalMillis is for both halves of a wake. The time that a pod takes to start lies between them.
const goalMillis = 100

func (b *bench) measureWakes(ctx context.Context) error {
	b.report.Title(fmt.Sprintf("%d sleeping workloads, each woken by one request", b.wakes))
	name := func(i int) string { return fmt.Sprintf("sleeper-%d", i) }
	if err := measure.Each(b.wakes, func(i int) error { return b.applyApp(ctx, name(i), 10*time.Second, "") }); err != nil {
		return err
	}
	addresses := make([]string, b.wakes)
	for i := range addresses {
		var err error
		if addresses[i], err = b.awaitSleep(ctx, name(i)); err != nil {
			return err
		}
	}
	var toScale, toByte []time.Duration
	for i, address := range addresses {
		took, err := b.wake(name(i), address)
		if err != nil {
			return fmt.Errorf("wake %s: %w\n%s", name(i), err, b.waker.Log())
		}
		toScale, toByte = append(toScale, took.toScale), append(toByte, took.toByte)
	}
	b.reportTimes("first connection to the scale write", toScale)
	b.reportTimes("pod's readiness to the first byte", toByte)
	return nil
}

// awaitSleep returns the waker's address for a workload, once that is at zero and its last pod has gone.
func (b *bench) awaitSleep(ctx context.Context, name string) (string, error) {
	err := measure.Until(ctx, name+" to fall asleep", func() (bool, error) {
		deployment, err := b.cluster.Clientset.AppsV1().Deployments(namespace).GetScale(ctx, name, metav1.GetOptions{})
		if err != nil || deployment.Spec.Replicas > 0 {
			return false, err
		}
		var pods corev1.PodList
		err = b.cluster.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{"app": name})
		return len(pods.Items) == 0, err
	})
	if err != nil {
		return "", err
	}
	return b.awaitDetour(ctx, name)
}

type wakeTimes struct{ toScale, toByte time.Duration }

// wake sends one request. The times of writes are those at which the API server received them, so the
// second half includes the work of Kubernetes' EndpointSlice controller.
func (b *bench) wake(name, address string) (wakeTimes, error) {
	mark, began := b.cluster.Mark(), time.Now()
	conn, err := request(address)
	if err != nil {
		return wakeTimes{}, err
	}
	defer conn.Close()
	answered, err := awaitAnswer(conn)
	if err != nil {
		return wakeTimes{}, err
	}
	writes, err := b.cluster.Writes(mark, "")
	if err != nil {
		return wakeTimes{}, err
	}
	var scaled, ready time.Time
	for _, write := range writes {
		switch {
		case write.Code != http.StatusOK || write.At.After(answered):
			continue
		case write.User == b.install.User && write.Subresource == "scale" && write.Name == name && scaled.IsZero():
			scaled = write.At
		case write.Resource == "pods" && write.Subresource == "status" && strings.HasPrefix(write.Name, name+"-"):
			ready = write.At // A simulated pod's status does not change again once it is ready.
		}
	}
	if scaled.IsZero() || ready.IsZero() {
		return wakeTimes{}, fmt.Errorf("the audit log lacks the scale write or the pod's status: %v", writes)
	}
	return wakeTimes{toScale: scaled.Sub(began), toByte: answered.Sub(ready)}, nil
}

func (b *bench) reportTimes(what string, times []time.Duration) {
	slices.Sort(times)
	b.report.Figure(what+", median", 1000*times[len(times)/2].Seconds(), "ms")
	b.report.AtMost(what+", slowest", 1000*times[len(times)-1].Seconds(), goalMillis, "ms")
}
