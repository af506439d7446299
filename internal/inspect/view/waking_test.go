package view

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

// The keys that the cases below are put together from. They are read on a Monday at 09:00 UTC.
var keysOf = map[string]string{
	"bounds":  `evenkeel.dev/minReplicas: "0", evenkeel.dev/maxReplicas: "20"`,
	"cpu":     `cpu.evenkeel.dev/targetAverageUtilization: "70"`,
	"query":   `prometheus.rps.evenkeel.dev/query: sum(rps), prometheus.rps.evenkeel.dev/targetAverageValue: "30"`,
	"queue":   `queue.mail.evenkeel.dev/source: broker, queue.mail.evenkeel.dev/targetAverageValue: "30"`,
	"request": `evenkeel.dev/wakeOnRequest: web`,
	// Its Service does not exist.
	"broken":      `evenkeel.dev/wakeOnRequest: gone`,
	"night":       `schedule.night.evenkeel.dev/when: 20:00-10:00 UTC, schedule.night.evenkeel.dev/maxReplicas: "0"`,
	"office":      `schedule.office.evenkeel.dev/when: Tue-Fri 12:00-18:00 UTC, schedule.office.evenkeel.dev/minReplicas: "3"`,
	"holidays":    `schedule.holidays.evenkeel.dev/when: 2027-02-20..2027-03-14 UTC, schedule.holidays.evenkeel.dev/maxReplicas: "0"`,
	"next-year":   `schedule.sale.evenkeel.dev/when: 2028-01-10..2028-01-12 UTC, schedule.sale.evenkeel.dev/minReplicas: "5"`,
	"over":        `schedule.sale.evenkeel.dev/when: 2027-01-10..2027-01-12 UTC, schedule.sale.evenkeel.dev/minReplicas: "5"`,
	"paused":      `evenkeel.dev/paused: "true"`,
	"paused-2d":   `evenkeel.dev/paused: "2027-03-03T13:00:00Z"`,
	"kept-awake":  `evenkeel.dev/awakeUntil: "2027-03-02T08:00:00Z"`,
	"no-shrink":   `scaleDown.evenkeel.dev/selectPolicy: Disabled`,
	"never-idles": `evenkeel.dev/minReplicas: "2", evenkeel.dev/maxReplicas: "20"`,
}

// sleeperWith returns the facts of a Deployment with some of those keys. It is asleep, at zero by hand, or awake with 1 pod.
func sleeperWith(t testing.TB, state string, names []string) *facts {
	t.Helper()
	var keys []string
	for _, name := range names {
		keys = append(keys, keysOf[name])
	}
	replicas, hpa := 0, `metadata: {annotations: {status.evenkeel.dev/asleep: ""}}`
	switch state {
	case "asleep":
		hpa = `metadata: {annotations: {status.evenkeel.dev/asleep: "2027-03-01T07:30:00Z"}}`
	case "awake":
		replicas = 1
	}
	files := []txtar.File{
		{Name: "deployment", Data: fmt.Appendf(nil, `{metadata: {name: web, annotations: {%s}},
			spec: {replicas: %d, selector: {matchLabels: {app: web}}}, status: {readyReplicas: %[2]d}}`, strings.Join(keys, ", "), replicas)},
		{Name: "service", Data: []byte(`{metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, protocol: TCP}]}}`)},
		{Name: "detour"},
	}
	// One with no bounds has an HPA only while it sleeps.
	switch bounded := strings.Contains(strings.Join(keys, ""), "evenkeel.dev/maxReplicas: \"20\""); {
	case bounded:
		files = append(files, txtar.File{Name: "hpa", Data: []byte(hpa)})
	case state == "asleep":
		files = append(files, txtar.File{Name: "hpa", Data: []byte(`{metadata: {name: web, labels: {app.kubernetes.io/managed-by: evenkeel}, annotations: {
			status.evenkeel.dev/asleep: "2027-03-01T07:30:00Z", status.evenkeel.dev/settings: '{"keys":{"evenkeel.dev/wakeOnRequest":"web"},"size":3}'}},
			spec: {minReplicas: 3, maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)})
	}
	return factsIn(t, files)
}

// TestSleepers has a section for each case, whose name is the workload's state and its keys.
func TestSleepers(t *testing.T) {
	const path = "testdata/sleepers.txt"
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for i, file := range archive.Files {
		words := strings.Fields(file.Name)
		got := transcript(build(sleeperWith(t, words[0], words[1:])).detail())
		if *update {
			archive.Files[i].Data = []byte(got)
		} else if diff := cmp.Diff(string(file.Data), got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", file.Name, diff)
		}
	}
	if *update {
		if err := os.WriteFile(path, txtar.Format(archive), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// BenchmarkSleeperWithNoFloor explains a sleeper that has a window each day, and no minimum in any. It shows what hasFloor saves.
func BenchmarkSleeperWithNoFloor(b *testing.B) {
	f := sleeperWith(b, "asleep", []string{"bounds", "query", "night"})
	for b.Loop() {
		build(f)
	}
}
