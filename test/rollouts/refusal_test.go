package rollouts

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/test/harness"
)

func TestAWriteThatAPolicyRefusesIsToldOnce(t *testing.T) {
	a := healthyApp(t, services("active"), "replicas: 1, strategy: {blueGreen: {activeService: active}}")
	service := get(a, &corev1.Service{}, "active")
	a.must(cluster.Enforce(a.Context(), harness.Policy{Namespace: service.Namespace, Resource: "services", When: "true"}))
	told := func() (n int) {
		for _, event := range list(a, &corev1.EventList{}).Items {
			if event.Reason == "ReconciliationError" && strings.Contains(event.Message, "the test refuses this") {
				n++
			}
		}
		return n
	}
	a.release("2")
	await(a, "Events with the policy's words", 1, told)
	stays(a, "Events with the policy's words", 1, 2*time.Second, told)
	a.edit("replicas: 2")
	a.awaitSizes("1=2 2=2")
}
