package node_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

const statefulSet = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web, annotations: {release.evenkeel.dev/steps: "50%, pause"}}
spec:
  replicas: 2
  serviceName: web
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: app:1
          imagePullPolicy: Never
          env: [{name: VERSION, value: "1"}]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /ready, port: http}, timeoutSeconds: 5}
`

// ordinalsAnswer checks what each pod answers at its own address, in the order of their names.
func (a *app) ordinalsAnswer(want ...string) func() error {
	return func() error {
		var got []string
		for _, pod := range a.pods() {
			if !harness.PodReady(&pod) {
				return fmt.Errorf("pod %s is not ready", pod.Name)
			}
			answer, err := get("http://" + pod.Status.PodIP + ":8080")
			if err != nil {
				return err
			}
			got = append(got, answer)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the pods answer %q, want %q", got, want)
		}
		return nil
	}
}

func TestAStatefulSetIsReleasedAndItsCrashLoopAborts(t *testing.T) {
	needEvenkeel(t)
	a := newApp(t)
	a.Kind = "StatefulSet"
	cluster.Apply(t, a.Namespace, statefulSet)
	a.run("evenkeel wait statefulset/web")
	eventually(t, a.ordinalsAnswer("version 1", "version 1"))

	a.release("VERSION=2")
	a.run("evenkeel wait statefulset/web --until paused")
	eventually(t, a.ordinalsAnswer("version 1", "version 2"))
	a.run("evenkeel promote web")
	a.run("evenkeel wait statefulset/web")
	eventually(t, a.ordinalsAnswer("version 2", "version 2"))

	// Kubernetes alone would leave the broken pod as it is, even after the template had been put back.
	first := a.pods()[0]
	a.release("VERSION=3 ERROR_RATE=unreadable")
	a.awaitAbort("container app is in a crash loop")
	aborted := time.Now()
	eventually(t, a.ordinalsAnswer("version 2", "version 2"))
	t.Logf("The broken ordinal served again %s later", time.Since(aborted).Round(time.Second))
	if a.pods()[0].UID != first.UID {
		t.Errorf("%s was replaced, and had no part in the release", first.Name)
	}
}
