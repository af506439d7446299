package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	corev1 "k8s.io/api/core/v1"
)

func factsOf(t *testing.T, archive string) *facts {
	t.Helper()
	return factsIn(t, txtar.Parse([]byte(archive)).Files)
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// revisionOf is a ReplicaSet of the Rollout u, whose hash and image are named after its number.
func revisionOf(number, pods int) string {
	return fmt.Sprintf(`
-- replicaset --
metadata:
  name: web-h%[1]d
  uid: rs%[1]d
  creationTimestamp: "2027-03-01T08:0%[1]d:00Z"
  labels: {app: web, rollouts-pod-template-hash: h%[1]d}
  annotations: {rollout.argoproj.io/revision: "%[1]d"}
  ownerReferences: [{kind: Rollout, uid: u, controller: true}]
spec: {replicas: %[2]d, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:%[1]d"}]}}}
status: {replicas: %[2]d, readyReplicas: %[2]d, availableReplicas: %[2]d}`, number, pods)
}

// rolloutAt is a Rollout whose pod template is that of revisionOf(number).
func rolloutAt(number int, strategy, status string) string {
	return fmt.Sprintf(`-- rollout --
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web, namespace: shop, uid: u, generation: 1, annotations: {rollout.argoproj.io/revision: "%[1]d"}}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:%[1]d"}]}}
  strategy: {%[2]s}
status: {observedGeneration: "1", currentPodHash: h%[1]d, %[3]s}`, number, strategy, status)
}

const twoSteps = "canary: {steps: [{setWeight: 50}, {pause: {}}]}"

func TestAHiddenReleaseIsUnknown(t *testing.T) {
	const deployment = `-- deployment --
metadata: {name: web, annotations: {release.evenkeel.dev/steps: "50%%, pause"}}
spec: {replicas: 4, selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, image: "web:4"}]}}}
status: {replicas: 4, readyReplicas: 4, updatedReplicas: %d}`
	for name, archive := range map[string]string{
		"half way":             fmt.Sprintf(deployment, 2),
		"at rest":              fmt.Sprintf(deployment, 4),
		"with its ReplicaSets": fmt.Sprintf(deployment, 2) + revisionOf(3, 2) + revisionOf(4, 2),
	} {
		t.Run(name, func(t *testing.T) {
			f := factsOf(t, archive)
			f.rolloutsUnknown = true
			d := build(f).detail()
			says(t, transcript(d), "Unknown, problem=false: its release is unknown", "which revision has the traffic, is unknown")
			if len(d.Revisions) != max(1, len(f.replicaSets)) {
				t.Fatalf("got the revisions %+v", d.Revisions)
			}
			for _, r := range d.Revisions {
				if r.Role != UnknownRole || r.Weight != 0 || len(f.replicaSets) == 0 && len(r.Images) > 0 {
					t.Errorf("more is said than is known: %+v", r)
				}
			}
		})
	}
}

func TestAHiddenCanaryHasNoKnownWeight(t *testing.T) {
	f := factsOf(t, rolloutAt(4, twoSteps, "stableRS: h3, phase: Paused, currentStepIndex: 1"))
	f.revisionsUnknown = true
	b := build(f)
	if !b.Release.WeightUnknown {
		t.Errorf("the weight is given as %d", b.Release.Weight)
	}
	says(t, forecaster{b}.forecast(Abort).inFull(), "All traffic returns")
}

func TestAnEarlierImageIsForecastAsARollback(t *testing.T) {
	f := factsOf(t, rolloutAt(7, "blueGreen: {activeService: web, autoPromotionEnabled: false}", "stableRS: h7, phase: Healthy, blueGreen: {activeSelector: h7}")+
		revisionOf(6, 4)+revisionOf(7, 4))
	f.partsUnknown, f.replicaSets[0].Deadline = false, monday.Add(patience)
	active := decode[corev1.Service](t, []byte("{metadata: {name: web, namespace: shop}, spec: {selector: {app: web, rollouts-pod-template-hash: h7}}}"))
	f.services = append(f.services, trimService(active).forRelease)
	for _, offer := range build(f).detail().Offers {
		if offer.Action != SetImage {
			continue
		}
		says(t, offer.Forecast, "does not switch", "going back to an earlier image (web:6)", "move all traffic at once")
		if len(offer.Returns) != 1 || fmt.Sprint(offer.Returns[0].Images) != "[web:6]" {
			t.Fatalf("got the returns %+v", offer.Returns)
		}
		says(t, offer.Returns[0].Forecast, "Revision 6 has these images", "are skipped", "The active Service switches")
		says(t, offer.Returns[0].Otherwise, "it is a new release", "waits for someone to promote it")
		return
	}
	t.Error("Set image is not offered")
}

func TestStepsAreOfTheRightRelease(t *testing.T) {
	const (
		aborted = "phase: Degraded, abort: true, currentStepIndex: 0, conditions: [{type: Progressing, reason: RolloutAborted}]"
		skipped = "phase: Healthy, currentStepIndex: 2, conditions: [{type: StepOutcomes, reason: h%d_SS}]"
	)
	for _, c := range []struct {
		revision     int
		status, note string
		state        StepState
	}{
		{7, "stableRS: h7, " + aborted, "The release of the new pod template was aborted before it began. A retry starts at step 1", StepPending},
		{8, "stableRS: h7, " + aborted, "Revision 8 was aborted. A retry starts at step 1", StepPending},
		{1, "stableRS: h1, " + fmt.Sprintf(skipped, 1), "A first revision takes no steps. These are for the next release", StepPending},
		{2, "stableRS: h2, " + fmt.Sprintf(skipped, 2), "No release is under way. These were the steps of revision 2", StepSkipped},
	} {
		f := factsOf(t, rolloutAt(c.revision, twoSteps, c.status)+revisionOf(c.revision, 4))
		f.release.rollout.Status.CurrentStepHash = f.release.rollout.Steps.Current
		d := build(f).detail()
		if d.StepsNote != c.note || d.Steps[0].State != c.state || d.Steps[1].State != c.state {
			t.Errorf("got %q and %+v, want %q and %s", d.StepsNote, d.Steps, c.note, c.state)
		}
	}
}

func TestADeploymentThatIsTakenUpHasSkippedNothing(t *testing.T) {
	// Revision 6 was made later, so with that one a release has been undone.
	for other, want := range map[int]StepState{4: StepPending, 6: StepSkipped} {
		f := factsOf(t, "-- deployment --\nmetadata: {name: web}\n"+
			rolloutAt(5, twoSteps, "stableRS: h5, phase: Healthy, currentStepIndex: 2, conditions: [{type: StepOutcomes, reason: h5_SS}]")+
			revisionOf(other, 0)+revisionOf(5, 4))
		f.release.created = monday
		f.release.rollout.Status.CurrentStepHash = f.release.rollout.Steps.Current
		if got := build(f).detail().Steps[0].State; got != want {
			t.Errorf("beside revision %d, step 1 is %s, want %s", other, got, want)
		}
	}
}
