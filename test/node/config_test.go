package node_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/test/harness"
)

// refreshPeriod is the longest that a kubelet takes to refresh a mounted file: it syncs each pod once a minute, plus up to half of that.
const refreshPeriod = 90 * time.Second

// configured is a Deployment whose configuration is released. It takes its pod spec.
const configured = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {release.evenkeel.dev/steps: "50%%, pause", release.evenkeel.dev/config: all}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: %s`

// idlePod is the spec of a pod that does nothing, with further fields of its container and with its volumes.
func idlePod(container, volumes string) string {
	return fmt.Sprintf(`{terminationGracePeriodSeconds: 1, volumes: [%s],
      containers: [{name: app, image: "busybox:1", imagePullPolicy: Never, command: [/busybox, sleep, 1000d], %s}]}`, volumes, container)
}

// everyWay reads the ConfigMap and the Secret named settings, each from the environment and from a file. readEveryWay prints all four.
var everyWay = idlePod(`
      envFrom: [{configMapRef: {name: settings}}], env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: settings, key: TOKEN}}}],
      volumeMounts: [{name: config, mountPath: /config}, {name: secret, mountPath: /secret}]`,
	`{name: config, configMap: {name: settings}}, {name: secret, projected: {sources: [{secret: {name: settings}}]}}`)

const readEveryWay = `echo $COLOR $(/busybox cat /config/COLOR) $TOKEN $(/busybox cat /secret/TOKEN)`

// configure gives the ConfigMap and the Secret new values, as one apply would.
func (a *app) configure(color string) {
	a.t.Helper()
	cluster.Apply(a.t, a.Namespace, fmt.Sprintf(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {COLOR: %s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: settings}, stringData: {TOKEN: sesame-%[1]s}}`, color))
}

// all is what readEveryWay prints in a container that has only the values of one color.
func all(color string) string { return fmt.Sprintf("%s %[1]s sesame-%[1]s sesame-%[1]s", color) }

func (a *app) pods() []corev1.Pod {
	a.t.Helper()
	var pods corev1.PodList
	must(a.t, cluster.Client.List(a.t.Context(), &pods, client.InNamespace(a.Namespace), client.MatchingLabels{"app": "web"}))
	return pods.Items
}

// exec returns what a script prints in a pod's container.
func (a *app) exec(pod, script string) (string, error) {
	output, err := shell(a.t.Context(), `kubectl exec --namespace "$NAMESPACE" "$POD" -- /busybox sh -c "$SCRIPT"`,
		"NAMESPACE="+a.Namespace, "POD="+pod, "SCRIPT="+script)
	return strings.TrimSpace(output), err
}

// reads checks that all pods are ready, and in how many of them a script prints each text.
func (a *app) reads(script string, want map[string]int) func() error {
	return func() error {
		pods, got := a.pods(), map[string]int{}
		if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return !harness.PodReady(&pod) }) {
			return errors.New("a pod is not ready")
		}
		for _, pod := range pods {
			output, err := a.exec(pod.Name, script)
			if err != nil {
				return err
			}
			got[output]++
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the containers read %v, want %v", got, want)
		}
		return nil
	}
}

// onCopies checks that the first revision, which Kubernetes makes, has given way to one with copies.
func (a *app) onCopies() error {
	for _, pod := range a.pods() {
		if pod.Annotations[podconfig.KeyCopies] == "" {
			return fmt.Errorf("pod %s reads the user's own objects", pod.Name)
		}
	}
	return nil
}

// awaitPause is for a change to configuration alone, which evenkeel wait may be too early for.
func (a *app) awaitPause() {
	a.t.Helper()
	eventually(a.t, func() error {
		if status := a.rollout().Status; len(status.PauseConditions) == 0 {
			return fmt.Errorf("the Rollout is %s: %s", status.Phase, status.Message)
		}
		return nil
	})
}

func TestContainersReadTheirRevisionsConfiguration(t *testing.T) {
	needEvenkeel(t)
	helm(t, "upgrade evenkeel deploy/evenkeel --reuse-values --set rollouts.copySecrets=true")
	a := newApp(t)
	reads := func(want map[string]int) func() error { return a.reads(readEveryWay, want) }
	a.configure("red")
	cluster.Apply(t, a.Namespace, fmt.Sprintf(configured, everyWay))
	// This pod shows what would become of the others without copies.
	cluster.Apply(t, a.Namespace, "{apiVersion: v1, kind: Pod, metadata: {name: plain}, spec: "+everyWay+"}")
	a.run("evenkeel wait deployment/web")
	eventually(t, a.onCopies)
	eventually(t, reads(map[string]int{all("red"): 2}))
	red := a.rollout().Annotations["rollout.argoproj.io/revision"]

	t.Log("A good release.")
	a.configure("green")
	a.awaitPause()
	eventually(t, reads(map[string]int{all("red"): 1, all("green"): 1}))
	a.run("evenkeel promote web")
	a.run("evenkeel wait deployment/web")
	eventually(t, reads(map[string]int{all("green"): 2}))

	t.Log("An aborted release.")
	a.configure("blue")
	changed := time.Now()
	a.awaitPause()
	eventually(t, reads(map[string]int{all("green"): 1, all("blue"): 1}))
	a.run("evenkeel abort web")
	onlyGreen := reads(map[string]int{all("green"): 2})
	eventually(t, onlyGreen)

	t.Log("The kubelet brings the rejected values to a pod without copies, and to no other.")
	eventually(t, func() error {
		const want = "red blue sesame-red sesame-blue"
		if got, err := a.exec("plain", readEveryWay); got != want {
			return errors.Join(err, fmt.Errorf("the plain pod reads %q, want %q", got, want))
		}
		return nil
	})
	t.Logf("The plain pod had them within %s", time.Since(changed).Round(time.Second))
	time.Sleep(time.Until(changed.Add(refreshPeriod)))
	must(t, onlyGreen())

	t.Log("Stable pods that start after the abort.")
	a.run("kubectl delete pods --selector app=web --wait")
	eventually(t, onlyGreen)

	t.Log("An undo to the stable revision, and one to the revision before.")
	a.run("evenkeel undo web")
	a.run("evenkeel wait deployment/web")
	eventually(t, onlyGreen)
	a.run("evenkeel undo web --to-revision " + red)
	a.run("evenkeel wait deployment/web")
	eventually(t, reads(map[string]int{all("red"): 2}))

	if own := a.run("kubectl get configmap settings --output jsonpath={.data.COLOR}"); own != "blue" {
		t.Errorf("the user's ConfigMap has %q, want blue as the user left it", own)
	}
	stored := a.run("kubectl get deployments,replicasets,pods,rollouts,configmaps,events --output yaml")
	if strings.Contains(stored+evenkeelLogs(t), "sesame") {
		t.Errorf("the Secret is in a log, or in one of these objects:\n%s", stored)
	}
}

// waits checks that this many pods have a container that the kubelet holds back for this reason.
func (a *app) waits(want int, reason string) func() error {
	return func() error {
		got := 0
		for _, pod := range a.pods() {
			if states := pod.Status.ContainerStatuses; len(states) > 0 && states[0].State.Waiting != nil && states[0].State.Waiting.Reason == reason {
				got++
			}
		}
		if got != want {
			return fmt.Errorf("%d pods wait with %s, want %d", got, reason, want)
		}
		return nil
	}
}

func TestPodsWaitForARequiredObjectAndNotForAnOptionalOne(t *testing.T) {
	needEvenkeel(t)
	const (
		fromEnvironment = "envFrom: [{configMapRef: {name: required}}, {configMapRef: {name: optional, optional: true}}]"
		optionalMount   = "{name: optional, mountPath: /optional}"
		optionalVolume  = "{name: optional, configMap: {name: optional, optional: true}}"
		// It prints two variables, and the names of the mounted files.
		read = `echo ${required:-none} ${optional:-none} $(/busybox ls /optional) $(/busybox ls /later 2>&-)`
	)
	a := newApp(t)
	create := func(name string) { a.run(fmt.Sprintf("kubectl create configmap %s --from-literal %[1]s=set", name)) }

	t.Log("A first install waits for the required object alone.")
	cluster.Apply(t, a.Namespace, fmt.Sprintf(configured, idlePod(fromEnvironment+", volumeMounts: ["+optionalMount+"]", optionalVolume)))
	eventually(t, a.waits(2, "CreateContainerConfigError"))
	create("required")
	eventually(t, a.onCopies)
	a.run("evenkeel wait deployment/web")
	eventually(t, a.reads(read, map[string]int{"set none": 2}))

	t.Log("The optional object is a change like any other when it appears.")
	create("optional")
	a.awaitPause()
	eventually(t, a.reads(read, map[string]int{"set none": 1, "set set optional": 1}))
	a.run("evenkeel promote web")
	a.run("evenkeel wait deployment/web")

	t.Log("A canary waits for an object that its pod template is the first to name.")
	cluster.Apply(t, a.Namespace, fmt.Sprintf(configured, idlePod(
		fromEnvironment+", volumeMounts: ["+optionalMount+", {name: later, mountPath: /later}]", optionalVolume+", {name: later, configMap: {name: later}}")))
	eventually(t, func() error {
		if events := a.run("kubectl events"); !strings.Contains(events, `configmap "later" not found`) {
			return fmt.Errorf("the kubelet has not missed the ConfigMap:\n%s", events)
		}
		return a.waits(1, "ContainerCreating")()
	})
	create("later")
	a.awaitPause()
	eventually(t, a.reads(read, map[string]int{"set set optional": 1, "set set optional later": 1}))
}
