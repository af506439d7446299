package nights

import (
	"errors"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/test/harness"
)

// spiky deploys three pods under a load that needs three. Each new pod uses three times its request for 10 s.
func spiky(t *testing.T, keys harness.Keys) *harness.Workload {
	t.Helper()
	web := cluster.Deploy(t, nil)
	web.Scale(3)
	cluster.SetLoad(t, web.Namespace, "web", 19)
	harness.Eventually(t, rolledOut(t, web))
	keys["evenkeel.dev/minReplicas"], keys["evenkeel.dev/maxReplicas"], keys["cpu.evenkeel.dev/targetAverageUtilization"] = "3", "20", "70"
	web.Annotate(keys)
	web.AwaitBounds(3, 20)
	harness.Eventually(t, web.Scaling(true))
	must(t, web.Wants(3)())
	// Pods take long enough to start for a busy machine to keep up.
	web.Patch(`{"spec":{"template":{"metadata":{"annotations":{
		"sandbox.evenkeel.test/startupCPU":"300m","sandbox.evenkeel.test/startupFor":"10s","sandbox.evenkeel.test/startDelay":"4s"}}}}}`)
	return web
}

func deployment(t *testing.T, w *harness.Workload) (d appsv1.Deployment) {
	t.Helper()
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: w.Namespace, Name: w.Name}, &d))
	return d
}

func rolledOut(t *testing.T, w *harness.Workload) func() error {
	return func() error {
		d := deployment(t, w)
		if s, size := d.Status, *d.Spec.Replicas; s.ObservedGeneration != d.Generation || s.Replicas != size || s.UpdatedReplicas != size || s.ReadyReplicas != size {
			return fmt.Errorf("it has not rolled out: %+v", s)
		}
		return nil
	}
}

// untilWarm fails the test if the workload has more than some replicas before a warm-up has come and gone.
func untilWarm(t *testing.T, web *harness.Workload, most int32, done func() error) {
	t.Helper()
	harness.Eventually(t, func() error {
		if size := *deployment(t, web).Spec.Replicas; size > most {
			t.Fatalf("%d replicas, where the load needs %d: %q", size, most, web.Events(""))
		}
		hpa, err := web.HPA()
		if err == nil && hpa.Spec.MaxReplicas != 20 {
			err = errors.New("it is still warming up")
		}
		return errors.Join(done(), rolledOut(t, web)(), err)
	})
}

func TestStartUpCPURunsAwayWithoutTheKey(t *testing.T) {
	t.Parallel()
	web := spiky(t, harness.Keys{})
	harness.Eventually(t, func() error {
		if size := *deployment(t, web).Spec.Replicas; size < 10 {
			return fmt.Errorf("%d replicas", size)
		}
		return nil
	})
	web.Delete()
}

func TestWarmUpKeepsARollingUpdateFlat(t *testing.T) {
	t.Parallel()
	web := spiky(t, harness.Keys{"evenkeel.dev/warmUp": "18s"})
	untilWarm(t, web, 3, rolledOut(t, web))
	harness.Consistently(t, 5*time.Second, web.Wants(3))

	// The pods of a real rise have their start-up CPU too.
	cluster.SetLoad(t, web.Namespace, "web", 40)
	untilWarm(t, web, 6, web.Wants(6))
}

func TestARiseScalesInTheMidstOfAWarmUp(t *testing.T) {
	t.Parallel()
	web := spiky(t, harness.Keys{"evenkeel.dev/warmUp": "18s"})
	untilWarm(t, web, 3, rolledOut(t, web))
	// One more pod, which starts late, keeps the warm-up going.
	web.Annotate(harness.Keys{"evenkeel.dev/minReplicas": "4"})
	web.AwaitBounds(4, 4)
	cluster.SetLoad(t, web.Namespace, "web", 55)
	harness.Eventually(t, func() error {
		hpa, err := web.HPA()
		if err == nil && hpa.Spec.MaxReplicas == 20 {
			t.Fatalf("the warm-up ended before the rise had its pods: %q", web.Events(""))
		}
		return web.Wants(8)()
	})
}
