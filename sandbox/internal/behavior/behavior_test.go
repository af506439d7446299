package behavior

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	var object T
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "~/", Prefix)), &object); err != nil {
		t.Fatal(err)
	}
	return &object
}

func TestOfPod(t *testing.T) {
	for _, test := range []struct {
		name, pod, fault string
		change           func(*Pod)
	}{
		{name: "a server", pod: `spec: {containers: [{command: [nginx]}]}`, change: func(*Pod) {}},
		{name: "a job", pod: `spec: {restartPolicy: Never, containers: [{command: [migrate]}]}`, change: func(b *Pod) { b.RunFor = time.Second }},
		{
			name:   "a shell script",
			pod:    `spec: {containers: [{command: [sh, -c, -x], args: ["echo hi; sleep 2 && sleep 1m && exit 3"]}]}`,
			change: func(b *Pod) { b.RunFor, b.ExitCode = 62*time.Second, 3 },
		},
		{name: "a script that starts a server", pod: `spec: {containers: [{command: [sh, -c, "sleep 1; nginx"]}]}`, change: func(*Pod) {}},
		{name: "an endless job", pod: `spec: {restartPolicy: Never, containers: [{command: [sleep, infinity]}]}`, change: func(*Pod) {}},
		{
			name:   "probes and hooks",
			pod:    `spec: {containers: [{readinessProbe: {initialDelaySeconds: 7}, lifecycle: {preStop: {exec: {command: [/bin/sleep, "5"]}}}}]}`,
			change: func(b *Pod) { b.StartDelay, b.ReadyAfter, b.StopDelay = 7*time.Second, 6*time.Second, 5*time.Second },
		},
		{name: "a failing probe", pod: `spec: {containers: [{readinessProbe: {exec: {command: ["false"]}}}]}`, change: func(b *Pod) { b.Fail = Unready }},
		{name: "a missing image", pod: `spec: {containers: [{image: "web:does-not-exist"}]}`, change: func(b *Pod) { b.Fail = Pull }},
		{
			name: "annotations win",
			pod:  `{metadata: {annotations: {~/startDelay: 2s, ~/errorRate: 25%, ~/memory: 1Gi}}, spec: {containers: [{readinessProbe: {initialDelaySeconds: 7}}]}}`,
			change: func(b *Pod) {
				b.StartDelay, b.ReadyAfter, b.ErrorRate, b.Memory = 2*time.Second, time.Second, 0.25, 1<<30
			},
		},
		{name: "a bad value", pod: `metadata: {annotations: {~/errorRate: "20"}}`, fault: `errorRate: "20": want a share`, change: func(*Pod) {}},
		{name: "a misspelt key", pod: `metadata: {annotations: {~/startdelay: 1s}}`, fault: "no such setting", change: func(*Pod) {}},
	} {
		t.Run(test.name, func(t *testing.T) {
			want, _ := OfPod(&corev1.Pod{}, time.Second)
			test.change(&want)
			got, err := OfPod(decode[corev1.Pod](t, test.pod), time.Second)
			if (err == nil) != (test.fault == "") || err != nil && !strings.Contains(err.Error(), test.fault) {
				t.Errorf("fault is %v, want %q", err, test.fault)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestOfService(t *testing.T) {
	got, err := OfService(decode[corev1.Service](t, `metadata: {annotations: {~/requestsPerSecond: "2.5", gauge.~/queue: "40", other: x}}`))
	if diff := cmp.Diff(Service{RequestsPerSecond: 2.5, Gauges: map[string]float64{"queue": 40}}, got); diff != "" || err != nil {
		t.Errorf("fault %v; (-want +got):\n%s", err, diff)
	}
	for _, value := range []string{"-1", "NaN", "Inf", "many"} {
		got, err := OfService(decode[corev1.Service](t, `metadata: {annotations: {~/requestsPerSecond: "`+value+`"}}`))
		if err == nil || got.RequestsPerSecond != 0 {
			t.Errorf("%q gives %v and fault %v, want no load and a fault", value, got.RequestsPerSecond, err)
		}
	}
}
