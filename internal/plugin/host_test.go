package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/plugin/plugintest"
	"evenkeel.dev/evenkeel/internal/plugin/plugintest/wire"
)

// testHost is a Host that is handed its ConfigMap's data directly.
type testHost struct {
	*Host
	t *testing.T
}

func newTestHost(t *testing.T, timeout time.Duration) testHost {
	h := newHost(newFetcher(nil, "system"), "system", Options{Dir: t.TempDir(), Timeout: timeout})
	t.Cleanup(h.running.Wait)
	return testHost{h, t}
}

func (h testHost) list(kind Kind, entries ...map[string]any) {
	text, err := json.Marshal(entries)
	if err != nil {
		h.t.Fatal(err)
	}
	h.configure(h.t.Context(), map[string]string{kind.Key(): string(text)})
}

// await waits until a plugin is down for a reason that has these words, or is running if there are none.
func (h testHost) await(kind Kind, name, words string) {
	h.t.Helper()
	eventually(h.t, func() error {
		err := h.Check(kind, name)
		if words == "" {
			return err
		}
		if err == nil || !strings.Contains(err.Error(), words) {
			return errors.Join(errors.New("want "+words), err)
		}
		return nil
	})
}

func (h testHost) start(kind Kind, handle plugintest.Handler) *plugintest.Plugin {
	h.t.Helper()
	p := plugintest.Serve(h.t, "test/plugin", handle)
	h.list(kind, p.Entry)
	h.await(kind, p.Name, "")
	return p
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func succeed(context.Context, wire.Call) wire.Reply { return wire.Reply{} }

func sampleRollout() *v1alpha1.Rollout {
	ro := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", CreationTimestamp: metav1.Now()}}
	ro.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app", Image: "web:2"}}
	ro.Status.Abort = true
	return ro
}

func TestRouterCalls(t *testing.T) {
	t.Parallel()
	h, ctx, ro := newTestHost(t, time.Minute), t.Context(), sampleRollout()
	p := h.start(KindRouter, func(_ context.Context, call wire.Call) wire.Reply {
		if call.DesiredWeight == 99 {
			return wire.Reply{Verified: 1, Error: "no such route"}
		}
		return wire.Reply{Verified: call.DesiredWeight}
	})
	router, extra := h.Router(p.Name), []v1alpha1.WeightDestination{{Weight: 5, ServiceName: "trial", PodTemplateHash: "c"}}
	err := errors.Join(
		router.UpdateHash(ctx, ro, "new", "old", extra),
		router.SetWeight(ctx, ro, 20, extra),
		router.SetHeaderRoute(ctx, ro, v1alpha1.SetHeaderRoute{Name: "h", Match: []v1alpha1.HeaderMatch{{HeaderName: "x", HeaderValue: &v1alpha1.StringMatch{Exact: "y"}}}}),
		router.SetMirrorRoute(ctx, ro, v1alpha1.SetMirrorRoute{Name: "m", Percentage: new(int32(30))}),
		router.RemoveManagedRoutes(ctx, ro))
	if err != nil {
		t.Fatal(err)
	}
	calls := p.Calls()[1:]
	got := []any{
		calls[0].CanaryHash, calls[0].StableHash, calls[1].DesiredWeight, calls[1].AdditionalDestinations,
		calls[2].SetHeaderRoute.Match[0].HeaderValue.Exact, *calls[3].SetMirrorRoute.Percentage,
	}
	want := []any{"new", "old", int32(20), []wire.Destination{{Weight: 5, ServiceName: "trial", PodTemplateHash: "c"}}, "y", int32(30)}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, call := range calls {
		if ro := call.Rollout; ro.ObjectMeta.Name != "web" || !ro.Status.Abort || ro.Spec.Template.Spec.Containers[0].Image != "web:2" {
			t.Errorf("%s got the Rollout %+v", call.Method, ro)
		}
	}
	for answer, want := range map[int32]Verification{0: NotVerified, 1: Verified, 2: CannotVerify, 7: NotVerified, 99: NotVerified} {
		if got, err := router.VerifyWeight(ctx, ro, answer, nil); got != want || (err != nil) != (answer == 99) {
			t.Errorf("the answer %d became %d, %v", answer, got, err)
		}
	}
	if err := router.SetWeight(ctx, ro, 99, nil); err == nil || err.Error() != "router plugin test/plugin: SetWeight: no such route" {
		t.Errorf("a refusal became %v", err)
	}
}

func TestCrashedPluginIsStartedAgain(t *testing.T) {
	t.Parallel()
	h := newTestHost(t, time.Minute)
	p := h.start(KindStep, func(_ context.Context, call wire.Call) wire.Reply { return wire.Reply{Crash: call.Method == "Abort"} })
	_, err := h.Step(p.Name).Abort(t.Context(), sampleRollout(), nil, nil)
	if failure, ok := errors.AsType[*Error](err); !ok || !failure.Sent || Later(err) {
		t.Fatalf("a crash became %v", err)
	}
	eventually(t, func() error {
		_, err := h.Step(p.Name).Run(t.Context(), sampleRollout(), nil, nil)
		return err
	})
	if starts := p.Calls("InitPlugin"); len(starts) != 2 || starts[0].PID == starts[1].PID {
		t.Errorf("it was started as %+v", starts)
	}
}

func TestHungPluginHoldsFewCallersAndIsKilled(t *testing.T) {
	t.Parallel()
	h := newTestHost(t, 5*time.Second)
	var killed atomic.Int32
	p := h.start(KindRouter, func(ctx context.Context, call wire.Call) wire.Reply {
		if call.Method == "SetWeight" {
			<-ctx.Done()
			killed.Add(1)
		}
		return wire.Reply{}
	})
	var busy, timedOut atomic.Int32
	var callers sync.WaitGroup
	for range 100 {
		callers.Go(func() {
			switch err := h.Router(p.Name).SetWeight(t.Context(), sampleRollout(), 10, nil); {
			case errors.Is(err, ErrBusy):
				busy.Add(1)
			case err != nil && strings.Contains(err.Error(), "did not answer SetWeight within 5s"):
				timedOut.Add(1)
			}
		})
	}
	callers.Wait()
	if busy.Load() != 96 || timedOut.Load() != 4 {
		t.Errorf("%d callers were turned away and %d waited, want 96 and 4", busy.Load(), timedOut.Load())
	}
	eventually(t, func() error {
		if killed.Load() != 4 {
			return errors.New("the hung process still lives")
		}
		return h.Router(p.Name).RemoveManagedRoutes(t.Context(), sampleRollout())
	})
}

func TestOneBadEntryDisablesOnlyItself(t *testing.T) {
	t.Parallel()
	h := newTestHost(t, time.Minute)
	good := plugintest.Serve(t, "test/good", succeed)
	unwilling := plugintest.Serve(t, "test/unwilling", func(context.Context, wire.Call) wire.Reply { return wire.Reply{Error: "no token"} })
	text, script := t.TempDir()+"/text", t.TempDir()+"/script"
	if err := errors.Join(os.WriteFile(text, []byte("<html>"), 0o600), os.WriteFile(script, []byte("#!/bin/sh\necho hello\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	h.list(KindStep, good.Entry, unwilling.Entry,
		map[string]any{"name": "test/ftp", "location": "ftp://localhost/plugin"},
		map[string]any{"name": "test/missing", "location": "file://" + text + ".gone"},
		map[string]any{"name": "test/text", "location": "file://" + text},
		map[string]any{"name": "test/script", "location": "file://" + script},
		map[string]any{"name": "test/altered", "location": "file://" + text, "sha256": strings.Repeat("ab", 32)},
		map[string]any{"name": "test/disabled", "location": "file://" + text, "disabled": true})
	for name, words := range map[string]string{
		"test/good":      "",
		"test/unwilling": "cannot start it: InitPlugin: no token",
		"test/ftp":       "its location must be a URL",
		"test/missing":   "no such file",
		"test/text":      "not a statically linked program",
		"test/script":    "did not announce itself",
		"test/altered":   "but its entry says abab",
		"test/disabled":  "it is disabled",
		"test/other":     "step plugin test/other: it is not listed; add it to stepPlugins in ConfigMap system/argo-rollouts-config",
	} {
		h.await(KindStep, name, words)
	}
	if _, err := h.Step(unwilling.Name).Run(t.Context(), sampleRollout(), nil, nil); err == nil || len(unwilling.Calls("Run")) > 0 {
		t.Errorf("a plugin that failed to initialize was called: %v", err)
	}
}

func TestEditsApplyWithoutDisturbingOthers(t *testing.T) {
	t.Parallel()
	h := newTestHost(t, time.Minute)
	kept, first, second := plugintest.Serve(t, "test/kept", succeed), plugintest.Serve(t, "test/edited", succeed), plugintest.Serve(t, "test/edited", succeed)
	h.list(KindRouter, kept.Entry, first.Entry)
	h.await(KindRouter, kept.Name, "")
	h.await(KindRouter, first.Name, "")

	h.list(KindRouter, kept.Entry, second.Entry)
	h.await(KindRouter, second.Name, "")
	if err := h.Router(second.Name).RemoveManagedRoutes(t.Context(), sampleRollout()); err != nil || len(second.Calls("RemoveManagedRoutes")) != 1 {
		t.Errorf("the edited entry is not in force: %v", err)
	}

	h.configure(t.Context(), map[string]string{KindRouter.Key(): "- name: [oops"})
	h.await(KindRouter, second.Name, "")
	h.await(KindRouter, "test/new", "trafficRouterPlugins is not a YAML list")

	h.list(KindRouter, kept.Entry)
	h.await(KindRouter, second.Name, "it is not listed")
	if starts := len(kept.Calls("InitPlugin")); starts != 1 {
		t.Errorf("the unchanged plugin was started %d times", starts)
	}
	eventually(t, func() error {
		if files, err := os.ReadDir(h.options.Dir + "/router"); len(files) != 1 {
			return errors.Join(errors.New("former binaries are left"), err)
		}
		return nil
	})
}

// grantedLock is a Lease that can always be renewed.
type grantedLock struct{ resourcelock.Interface }

func (grantedLock) Identity() string                                                { return "leader" }
func (grantedLock) Update(context.Context, resourcelock.LeaderElectionRecord) error { return nil }

func TestFormerLeaderCallsNothing(t *testing.T) {
	t.Parallel()
	h := newTestHost(t, time.Minute)
	p := h.start(KindRouter, succeed)
	for valid, want := range map[time.Duration]error{time.Hour: nil, time.Nanosecond: kube.ErrFenced} {
		fence := kube.NewFence(grantedLock{}, valid)
		if err := fence.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "leader"}); err != nil {
			t.Fatal(err)
		}
		if err := h.Router(p.Name).SetWeight(fence.Guard(t.Context()), sampleRollout(), 10, nil); !errors.Is(err, want) {
			t.Errorf("with a renewal that lasts %s, got %v", valid, err)
		}
	}
	if calls := len(p.Calls("SetWeight")); calls != 1 {
		t.Errorf("the plugin got %d calls, want only the leader's", calls)
	}
}

func TestNilHostSaysHowToTurnPluginsOn(t *testing.T) {
	var h *Host
	h.Run(t.Context())
	if _, err := h.Metric("test/plugin").Run(t.Context(), nil, v1alpha1.Metric{}); !errors.Is(err, ErrOff) || !strings.Contains(err.Error(), "test/plugin") {
		t.Errorf("got %v", err)
	}
}
