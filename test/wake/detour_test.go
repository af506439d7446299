package wake_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/waker/wire"
	"evenkeel.dev/evenkeel/test/harness"
)

// wakesByARequest does as a proxy would: it sends a request to the detour's first endpoint, which must wake the app and be answered.
func (a *app) wakesByARequest() {
	a.t.Helper()
	detour, answered := a.detours()[0], make(chan error, 1)
	go func() {
		visitor := &http.Client{Timeout: 3 * time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
		response, err := visitor.Get("http://" + net.JoinHostPort(detour.Endpoints[0].Addresses[0], strconv.Itoa(int(*detour.Ports[0].Port))))
		if err == nil {
			body, _ := io.ReadAll(response.Body) // One that is cut short fails below.
			if _ = response.Body.Close(); !strings.Contains(string(body), `"image":"web:1"`) {
				err = fmt.Errorf("the answer is %s %q", response.Status, body)
			}
		}
		answered <- err
	}()
	harness.Eventually(a.t, a.holds(1))
	a.letPodsBeReady()
	must(a.t, <-answered)
}

// isListenedFor checks that both wakers listen on the ports that the detour has now.
func (a *app) isListenedFor() error {
	if err := a.leadsTo(wakers[:]...)(); err != nil {
		return err
	}
	for _, waker := range wakers {
		ports := a.statusAt(waker).Ports
		for _, port := range a.detours()[0].Ports {
			if !slices.Contains(ports, *port.Port) {
				return fmt.Errorf("waker %s listens on %v, and not on %d", waker.IP, ports, *port.Port)
			}
		}
	}
	return nil
}

func TestANewLeaderWritesNothingAndStillWakes(t *testing.T) {
	a, gone := sleeper(t), newApp(t)
	gone.apply(webService)
	gone.deploy(harness.Keys{wakeOnRequest: "web"}, pods{})
	harness.Eventually(t, gone.hasADetour)
	a.awaitRest()

	must(t, operator.Stop())
	gone.Annotate(harness.Keys{wakeOnRequest: ""})
	mark := cluster.Mark()
	operator.Restart(t)
	harness.Eventually(t, gone.hasNoDetour) // So the new leader is at work.
	harness.Consistently(t, 2*time.Second, a.Wants(0))
	if writes := a.writes(mark, ""); len(writes) > 0 {
		t.Errorf("the new leader wrote %v", writes)
	}
	a.wakesByARequest()
}

func (a *app) hasADetour() error {
	if len(a.detours()) == 0 {
		return fmt.Errorf("there is no detour; Events: %q", a.Events(""))
	}
	return nil
}

// awaitRest waits until a second has passed with no write to the app.
func (a *app) awaitRest() {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		mark := cluster.Mark()
		if time.Sleep(time.Second); len(a.writes(mark, "")) > 0 {
			return fmt.Errorf("the operator still writes: %v", a.writes(mark, ""))
		}
		return nil
	})
}

// It would sleep after the default idleAfter, which is too long to wait for.
func TestTheKeyAloneIsEnough(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.apply(webService)
	a.deploy(harness.Keys{wakeOnRequest: "web"}, pods{gated: true})
	harness.Eventually(t, a.leadsTo(wakers[:]...))
	a.wakesByARequest()
	harness.Eventually(t, a.leadsTo())

	a.Annotate(harness.Keys{idleAfter: "1s"})
	a.awaitSleep()
	a.wakesByARequest()
	for _, reason := range []string{"InvalidAnnotation", "SuspectAnnotation", cannotWake} {
		if told := a.Events(reason); len(told) > 0 {
			t.Errorf("%s: %q", reason, told)
		}
	}
}

func TestAWindowWithAMaximumOfZeroIsNotWoken(t *testing.T) {
	t.Parallel()
	a := sleeper(t)
	port := *a.detours()[0].Ports[0].Port
	now := time.Now().UTC()
	a.Annotate(harness.Keys{
		"schedule.closed.evenkeel.dev/when":        now.Add(-time.Hour).Format("15:04") + "-" + now.Add(time.Hour).Format("15:04") + " UTC",
		"schedule.closed.evenkeel.dev/maxReplicas": "0",
	})
	harness.Eventually(t, a.leadsTo())

	// This comes from a proxy that has yet to see the detour close.
	late, err := net.Dial("tcp", net.JoinHostPort(wakers[0].IP, strconv.Itoa(int(port))))
	must(t, err)
	defer func() { _ = late.Close() }()
	harness.Consistently(t, 3*time.Second, a.Wants(0))

	a.Annotate(harness.Keys{"schedule.closed.evenkeel.dev/when": "", "schedule.closed.evenkeel.dev/maxReplicas": ""})
	harness.Eventually(t, a.leadsTo(wakers[:]...))
}

func TestRemovingTheKeyWakesItAndLeavesNothing(t *testing.T) {
	t.Parallel()
	a := sleeper(t)
	a.Annotate(harness.Keys{wakeOnRequest: "", idleAfter: ""})
	harness.Eventually(t, a.Wants(1))
	harness.Eventually(t, a.hasNoDetour)
}

func TestASleeperIsWokenWhenItsServiceGoes(t *testing.T) {
	t.Parallel()
	a := sleeper(t)
	must(t, cluster.Clientset.CoreV1().Services(a.Namespace).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	a.AwaitEvent(cannotWake, "Service web does not exist")
	harness.Eventually(t, a.hasNoDetour)
	harness.Eventually(t, a.Wants(1))
}

func TestItDoesNotSleepBehindAServiceThatCannotBeHeld(t *testing.T) {
	t.Parallel()
	for problem, spec := range map[string]string{
		"does not exist":                  "",
		"is headless":                     "clusterIP: None, selector: {app: web}",
		"selects none of this workload's": "selector: {app: web, tier: back}",
	} {
		t.Run(problem, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			if spec != "" {
				a.apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}], " + spec + "}}")
			}
			a.deploy(sleepy(nil), pods{})
			a.AwaitEvent(cannotWake, "Service web "+problem)
			harness.Consistently(t, 15*time.Second, a.Wants(1))
			if told := a.Events(cannotWake); len(told) != 1 {
				t.Errorf("it was told %q", told)
			}

			// Only the pods show that this Service selects them.
			a.apply("{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {ports: [{name: http, port: 80}, {name: dns, port: 53, protocol: UDP}], selector: {tier: front}}}")
			a.Annotate(harness.Keys{wakeOnRequest: "front"})
			a.AwaitEvent("SuspectAnnotation", "Port 53 of Service front is UDP")
			a.awaitSleep()
		})
	}
}

func TestADetourIsRepaired(t *testing.T) {
	t.Parallel()
	a := sleeper(t)
	for _, patch := range []string{`{"endpoints": null, "metadata": {"ownerReferences": null}}`, `{"metadata": {"labels": null}}`} {
		must(t, cluster.Client.Patch(t.Context(), &a.detours()[0], client.RawPatch(types.MergePatchType, []byte(patch))))
		harness.Eventually(t, a.leadsTo(wakers[:]...))
	}
	if owners := a.detours()[0].OwnerReferences; len(owners) != 1 || owners[0].Kind != "Deployment" {
		t.Errorf("its owners are %v", owners)
	}
	must(t, cluster.Client.Delete(t.Context(), &a.detours()[0]))
	harness.Eventually(t, a.isListenedFor)
	a.wakesByARequest()

	a.Delete()
	harness.Eventually(t, a.hasNoDetour)
}

func TestADetourLeavesAPortThatAnotherClaims(t *testing.T) {
	t.Parallel()
	a := sleeper(t)
	taken := a.detours()[0]
	rival := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: cluster.Namespace(t), Name: "copy", Labels: taken.Labels, Annotations: taken.Annotations},
		AddressType: taken.AddressType, Ports: taken.Ports,
	}
	must(t, cluster.Client.Create(t.Context(), rival))
	harness.Eventually(t, func() error {
		if port := *a.detours()[0].Ports[0].Port; port == *taken.Ports[0].Port {
			return fmt.Errorf("it is still on port %d", port)
		}
		return a.isListenedFor()
	})
	a.wakesByARequest()
}

func TestARefusalIsToldOnceAndKeepsItAwake(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	policy := harness.Policy{Namespace: a.Namespace, Resource: "endpointslices", When: fmt.Sprintf(
		"request.userInfo.username == %q && has(object.endpoints) && object.endpoints != null && size(object.endpoints) > 0", install.User)}
	must(t, cluster.Enforce(t.Context(), policy))
	mark, began := cluster.Mark(), time.Now()
	a.apply(webService)
	a.deploy(sleepy(nil), pods{})
	a.AwaitEvent(cannotWake, "The cluster refuses EndpointSlice")
	harness.Consistently(t, 12*time.Second, a.Wants(1))
	// It is made, and refused for one waker and for both. Later tries are at least 10 s apart.
	if writes, most := a.writes(mark, "endpointslices"), 3+int(time.Since(began)/(10*time.Second)); len(writes) > most {
		t.Errorf("it wrote %v", writes)
	}
	if told := a.Events(cannotWake); len(told) != 1 {
		t.Errorf("it was told %q", told)
	}
	must(t, cluster.Lift(t.Context(), policy))
	a.awaitSleep()
}

func TestTwoSleepersShareAService(t *testing.T) {
	t.Parallel()
	a := sleeper(t)
	twin := cluster.Workload(t, "apps/v1", "Deployment", a.Namespace, "twin")
	a.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: twin, annotations: {` + wakeOnRequest + `: web, ` + idleAfter + `: 1s}}, spec: {
		selector: {matchLabels: {app: web, tier: twin}}, template: {metadata: {labels: {app: web, tier: twin}}, spec: {containers: [{name: app, image: twin}]}}}}`)
	harness.Eventually(t, twin.Wants(0))
	twin.Annotate(harness.Keys{idleAfter: "1h"})
	for _, detour := range a.detours() {
		if detour.OwnerReferences[0].Name == twin.Name {
			caller, err := net.Dial("tcp", net.JoinHostPort(wakers[0].IP, strconv.Itoa(int(*detour.Ports[0].Port))))
			must(t, err)
			t.Cleanup(func() { _ = caller.Close() })
		}
	}
	twin.AwaitEvent("Woke", "a request arrived")
	must(t, a.Wants(0)())

	twin.Delete()
	harness.Eventually(t, a.leadsTo(wakers[:]...))
}

func TestAnInstallDeletesItsOwnDetoursOnceAutoscalingIsOff(t *testing.T) {
	a := sleeper(t)
	off := harness.Install{Name: "evenkeel-off", Namespace: "evenkeel-off", Values: "{autoscaling: {enabled: false}, rollouts: {instanceID: another}}"}
	other, err := cluster.Install(t.Context(), off)
	must(t, err)
	kept := a.detours()[0]
	if got, want := kept.Annotations[wire.AnnotationInstall], install.Namespace+"/"+install.Name; got != want {
		t.Fatalf("the detour names the install %q, want %q", got, want)
	}
	left := &discoveryv1.EndpointSlice{AddressType: kept.AddressType, ObjectMeta: metav1.ObjectMeta{
		Namespace: kept.Namespace, Name: "left-behind", Labels: map[string]string{discoveryv1.LabelManagedBy: wire.Manager},
		Annotations: map[string]string{wire.AnnotationInstall: other.Namespace + "/" + other.Name},
	}}
	must(t, cluster.Client.Create(t.Context(), left))

	replica, err := other.Start(t.Context(), "--enable-leader-election=false")
	must(t, err)
	defer replica.Kill()
	harness.Eventually(t, func() error {
		if err := cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(left), left); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("its own detour is still there"), err)
		}
		return nil
	})
	if slices.ContainsFunc(a.detours(), func(now discoveryv1.EndpointSlice) bool { return now.UID != kept.UID }) || len(a.detours()) != 1 {
		t.Errorf("the other install's detour was replaced")
	}
	a.wakesByARequest()
}
