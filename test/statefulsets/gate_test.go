package statefulsets

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	halfThenPause = steps + ": '50%, pause'"
	spelledOut    = "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}"
)

func (a *app) kubectl(input string, args ...string) {
	a.t.Helper()
	_, err := a.run("kubectl", input, args...)
	must(a.t, err)
}

func TestKeysThatComeWithAnImageGateIt(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	a.apply(manifest(halfThenPause, 2, "2"))
	a.await(a.runs("1 2"), a.is(paused))

	// A replace has no partition and none of the marks.
	a.kubectl(manifest(halfThenPause, 2, "3"), "replace", "-f", "-")
	a.await(a.runs("1 3"), a.is(paused), a.closed)
	if own := inplace.OwnPartition(a.statefulSet()); own != 0 {
		t.Errorf("the user's own partition is recorded as %d", own)
	}
	output, err := a.run("kubectl", "", "rollout", "status", "statefulset/db")
	if err != nil || !strings.Contains(output, "partitioned roll out complete") {
		t.Errorf("at a pause, kubectl rollout status says %q, %v", output, err)
	}
}

func TestAChartThatSpellsThePartitionOut(t *testing.T) {
	t.Parallel()
	a, chart := newApp(t), t.TempDir()
	must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	must(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: db, version: 1.0.0}"), 0o600))
	must(t, os.WriteFile(filepath.Join(chart, "templates", "db.yaml"), []byte(manifest(halfThenPause, 2, "{{ .Values.tag }}", spelledOut)), 0o600))
	upgrade := func(tag string, flags ...string) {
		t.Helper()
		_, err := a.run("helm", "", append([]string{"upgrade", "--install", "db", chart, "--set", "tag=" + tag}, flags...)...)
		must(t, err)
	}
	// Evenkeel gives up the partition a moment after it has written it.
	disowned := func() error {
		for _, entry := range a.statefulSet().ManagedFields {
			if entry.Manager == "evenkeel" && strings.Contains(entry.FieldsV1.String(), "f:spec") {
				return fmt.Errorf("Evenkeel owns %s", entry.FieldsV1)
			}
		}
		return nil
	}
	upgrade("1")
	a.await(a.runs("1 1"), a.atRest, disowned)
	upgrade("2", "--wait") // This ends with no promotion, so Helm does not wait for the release.
	a.await(a.runs("1 2"), a.is(paused), disowned)
	upgrade("3", "--force-replace", "--server-side=false")
	a.await(a.runs("1 3"), a.is(paused))
}

func TestTheGateHoldsWhileEvenkeelIsDown(t *testing.T) {
	resting, releasing, updated, asleep, unseen := declare(t, 2, "1"), declare(t, 2, "1"), declare(t, 1, "1"), declare(t, 0, "1"), declare(t, 1, "1")
	for _, a := range []*app{resting, releasing, updated, asleep} {
		a.release(harness.Keys{steps: "50%, pause"})
	}
	releasing.setTag("2")
	updated.setTag("2")
	releasing.await(releasing.runs("1 2"), releasing.is(paused), releasing.closed, updated.runs("2"), updated.is(paused), updated.closed)

	operator.Kill()
	defer func() {
		if t.Failed() {
			operator.Restart(t)
		}
	}()
	for _, try := range []struct {
		*app
		manifest string
		args     []string
	}{
		{resting, manifest(halfThenPause, 2, "2"), []string{"replace"}},
		{resting, manifest("", 2, "2"), []string{"replace"}},
		{resting, manifest(halfThenPause, 2, "2", "updateStrategy: {type: OnDelete}"), []string{"replace"}},
		{releasing, manifest(halfThenPause, 2, "2", spelledOut), []string{"apply", "--server-side", "--force-conflicts"}},
		{unseen, manifest(halfThenPause, 1, "2"), []string{"apply", "--server-side", "--force-conflicts"}},
	} {
		if _, err := try.run("kubectl", try.manifest, append(try.args, "-f", "-")...); err == nil || !strings.Contains(err.Error(), "would let its pods skip them") {
			t.Errorf("kubectl %s of%s\ngives %v, want the policy's refusal", try.args, try.manifest, err)
		}
	}
	resting.setTag("2")
	asleep.setTag("2")
	for _, a := range []*app{resting, releasing, updated, asleep} {
		a.Scale(3)
	}
	checks := []func() error{resting.runs("1 1 1"), releasing.runs("1 2 1"), updated.runs("2 1 1"), asleep.runs("1 1 1"), unseen.runs("1")}
	resting.await(checks...)
	for _, check := range checks {
		harness.Consistently(t, 300*time.Millisecond, check)
	}

	operator.Restart(t)
	resting.await(resting.runs("1 2 2"), resting.is(paused), releasing.runs("1 2 2"), updated.runs("2 1 2"), asleep.runs("1 2 2"), asleep.is(paused))
}
