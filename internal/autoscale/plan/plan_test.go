package plan

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/event"
)

var (
	onCPU   = []string{"maxReplicas=10", "cpu/targetAverageUtilization=70"}
	sleeper = []string{"minReplicas=0", "maxReplicas=10", "prometheus.load/query=q", "prometheus.load/targetAverageValue=10"}
)

func TestTranscripts(t *testing.T) {
	for name, c := range map[string]struct {
		keys []string
		play func(*sim)
		want string
	}{
		"it sleeps only from one pod, and wakes straight to size": {sleeper, func(s *sim) {
			s.scale(4)
			s.load(0)
			s.wait(10 * time.Minute)
			s.scale(1)
			s.wait(time.Hour)
			s.load(55)
			s.load(0)
			s.scale(1)
			s.wait(time.Hour)
		}, `
07:00:00 Created HPA web: 1 to 10 replicas on load at 10 a pod
07:10:00 Scaled to zero, because it has been idle for 5m0s
08:10:00 Scaled from zero to 6, because metric load shows load
08:15:00 Scaled to zero, because it has been idle for 5m0s`},

		"a restart or a gap starts the idle time again": {sleeper, func(s *sim) {
			s.load(0)
			s.wait(4 * time.Minute)
			s.restart()
			s.wait(4 * time.Minute)
			s.load(-1)
			s.load(0)
			s.wait(time.Hour)
		}, `
07:00:00 Created HPA web: 1 to 10 replicas on load at 10 a pod
07:08:00 Metric load is unknown, so it will not shrink the workload: it failed
07:13:00 Scaled to zero, because it has been idle for 5m0s`},

		"a minute of unknown wakes it to the fallback": {append([]string{"fallbackReplicas=3"}, sleeper...), func(s *sim) {
			s.load(0)
			s.wait(10 * time.Minute)
			s.load(-1)
			s.wait(10 * time.Minute)
			s.restart()
			s.load(5)
		}, `
07:00:00 Created HPA web: 1 to 10 replicas on load at 10 a pod
07:05:00 Scaled to zero, because it has been idle for 5m0s
07:10:00 Metric load is unknown, so it will not shrink the workload: it failed
07:11:00 Updated HPA web: 3 to 10 replicas (fallback while load is unknown) on load at 10 a pod
07:11:00 Scaled from zero to 3, because metric load has been unknown for a minute
07:20:00 Updated HPA web: 1 to 10 replicas on load at 10 a pod`},

		"schedules alone size it, even after a typo": {[]string{"minReplicas=0", "maxReplicas=10", "schedule.day/when=08:00-18:00 UTC", "schedule.day/minReplicas=4"}, func(s *sim) {
			s.annotate("maxReplicas=ten")
			s.restart()
			s.wait(12 * time.Hour)
		}, `
07:00:00 Created HPA web: fixed at 1
07:00:00 Scaled to zero, because no schedule asks for pods now
07:00:00 evenkeel.dev/maxReplicas: "ten" is not a number of replicas; write a whole number like "3"
08:00:00 Updated HPA web: fixed at 4 (schedule day)
08:00:00 Scaled from zero to 4, because its minimum is now 4
18:00:00 Updated HPA web: fixed at 1
18:00:00 Scaled to zero, because no schedule asks for pods now`},

		"a pause follows a manual scale, and ends": {onCPU, func(s *sim) {
			s.scale(3)
			s.annotate("paused=2027-01-04T09:00:00Z")
			s.scale(12)
			s.wait(3 * time.Hour)
		}, `
07:00:00 Created HPA web: 1 to 10 replicas on cpu at 70%
07:00:00 Updated HPA web: fixed at 3 (paused until 2027-01-04T09:00:00Z) on cpu at 70%
07:00:00 Updated HPA web: fixed at 12 (paused until 2027-01-04T09:00:00Z) on cpu at 70%
09:00:00 Updated HPA web: 1 to 10 replicas on cpu at 70%`},

		"a foreign HPA that comes later gets the workload, awake": {sleeper, func(s *sim) {
			s.load(0)
			s.wait(time.Hour)
			s.world.HPAs = append(s.world.HPAs, newHPA("keda", "Deployment", nil))
			s.settle()
		}, `
07:00:00 Created HPA web: 1 to 10 replicas on load at 10 a pod
07:05:00 Scaled to zero, because it has been idle for 5m0s
08:00:00 Scaled from zero to 1, because Evenkeel no longer scales it
08:00:00 Deleted HPA web, because it would fight HPA keda
08:00:00 HPA keda, which Evenkeel does not own, already scales this workload, so the annotations have no effect; delete that HPA or remove the annotations`},
	} {
		s := newSim(c.keys...)
		s.settle()
		c.play(s)
		if diff := cmp.Diff(strings.Split(strings.TrimSpace(c.want), "\n"), s.transcript); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func newHPA(name, targetKind string, edit func(*HPA)) *HPA {
	h := &HPA{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: targetKind, Name: "web"},
	}}
	if edit != nil {
		edit(h)
	}
	return h
}

func ownedBy(apiVersion, kind string) func(*HPA) {
	return func(h *HPA) {
		h.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: "web", Controller: new(true)}}
	}
}

func TestWhoseHPAIsIt(t *testing.T) {
	for want, hpas := range map[string][]*HPA{
		"Adopted HPA web:":                  {newHPA("web", "Deployment", ownedBy("extensions/v1beta1", "Deployment"))},
		"HPA web, which Evenkeel does not":  {newHPA("web", "Deployment", nil)},
		"HPA keda, which Evenkeel does not": {newHPA("keda", "Deployment", ownedBy("keda.sh/v1alpha1", "ScaledObject"))},
		"Created HPA web-deployment:":       {newHPA("web", "StatefulSet", ownedBy("apps/v1", "StatefulSet"))},
		"No HPA can be made":                {newHPA("web", "StatefulSet", nil), newHPA("web-deployment", "StatefulSet", nil)},
		// hpa-operator made this second one beside a foreign HPA.
		"Deleted HPA web, because it would fight HPA theirs": {newHPA("theirs", "Deployment", nil), newHPA("web", "Deployment", ownedBy("apps/v1", "Deployment"))},
	} {
		s := newSim(onCPU...)
		s.world.HPAs = hpas
		if s.settle(); !strings.Contains(s.transcript[0], want) {
			t.Errorf("got %q, want %q", s.transcript, want)
		}
	}
}

func TestServerThatDropsTolerance(t *testing.T) {
	w := newSim(append([]string{"scaleUp/tolerance=5%"}, onCPU...)...).world
	writes := 0
	for pass := range 6 {
		p := Next(w)
		for _, action := range p.Actions {
			stored := action.To.DeepCopy()
			stored.Spec.Behavior.ScaleUp.Tolerance = nil
			w.HPAs, writes = []*HPA{stored}, writes+1
			p.Done(w.Now, action, Outcome{HPA: stored})
		}
		if w.Memory = p.Memory; pass == 3 {
			w.Memory = Memory{}
		}
		if warned := slices.ContainsFunc(p.Standing, func(n event.Event) bool { return n.Reason == ReasonToleranceDropped }); warned != (pass > 0) {
			t.Errorf("pass %d: warned is %t", pass, warned)
		}
	}
	if writes != 2 {
		t.Errorf("%d writes, want the HPA and one mark on it", writes)
	}
}

// This is what a released version stored. Every later one must read it.
func TestReadsStoredState(t *testing.T) {
	s := newSim("maxReplicas=broken")
	s.world.NamespaceUnknown = true // So both halves of the record count.
	s.replicas, s.world.HPAs = 0, []*HPA{newHPA("web", "Deployment", func(h *HPA) {
		h.Labels = map[string]string{"app.kubernetes.io/managed-by": "evenkeel"}
		h.Annotations = map[string]string{
			"status.evenkeel.dev/asleep": "2026-12-24T18:00:00Z",
			"status.evenkeel.dev/settings": `{"keys":{"evenkeel.dev/maxReplicas":"8","evenkeel.dev/minReplicas":"0",` +
				`"prometheus.load.evenkeel.dev/query":"q","prometheus.load.evenkeel.dev/targetAverageValue":"10"},` +
				`"namespace":{"schedule.day.evenkeel.dev/minReplicas":"2","schedule.day.evenkeel.dev/when":"Mon UTC"}}`,
		}
	})}
	if s.settle(); s.replicas != 2 || s.world.HPAs[0].Spec.MaxReplicas != 8 {
		t.Errorf("got %d replicas: %q", s.replicas, s.transcript)
	}
}

func TestPromisesUnderDisorder(t *testing.T) {
	edits := []string{
		"minReplicas=0", "minReplicas=2", "maxReplicas=10", "maxReplicas=bad", "paused=true", "paused=", "fallbackReplicas=3", "idleAfter=1m",
		"schedule.s/maxReplicas=0", "schedule.s/maxReplicas=20",
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newSim(append([]string{"schedule.s/when=08:00-09:00 UTC", "schedule.s/maxReplicas=20"}, sleeper...)...)
		fail := func(what string) { t.Fatalf("seed %d: %s\n%s", seed, what, strings.Join(s.transcript, "\n")) }
		manualZero := false
		s.dies = func() bool { return random.IntN(4) == 0 }
		s.check = func(p Plan, a Action) {
			switch {
			case a.To != nil && (*a.To.Spec.MinReplicas < 1 || *a.To.Spec.MinReplicas > a.To.Spec.MaxReplicas):
				fail("the server would refuse these bounds")
			case a.Verb != Scale:
			case manualZero:
				fail("someone else's zero was changed")
			case a.Replicas == 0 && !Asleep(s.world.HPAs[0]):
				fail("the zero is not recorded as ours first")
			case a.Replicas == 0 && p.Bounds.Max > 0 && (s.replicas != 1 || s.reading.Level != Idle || s.world.Now.Sub(s.reading.Since) < p.Settings.IdleAfter):
				fail("it slept without a full idle time at one pod")
			}
		}
		s.settle()
		for range 60 {
			switch random.IntN(6) {
			case 0:
				s.annotate(edits[random.IntN(len(edits))])
			case 1:
				s.load(float64(random.IntN(3)-1) * 35)
			case 2:
				size := random.Int32N(3)
				manualZero = size == 0 && (manualZero || s.replicas > 0)
				s.scale(size)
			case 3:
				s.restart()
			default:
				s.wait(time.Duration(random.IntN(900)) * time.Second)
			}
		}

		s.load(35)
		s.annotate("paused=", "maxReplicas=10", "schedule.s/maxReplicas=20")
		writes := s.writes
		if s.restart(); s.writes != writes || len(s.world.HPAs) != 1 || (s.replicas == 0) != manualZero {
			fail("under load it must be awake, with one HPA and no more writes")
		}
		s.load(0)
		s.wait(time.Hour)
		s.world.Workload.Keys = nil
		if s.settle(); len(s.world.HPAs) != 0 || (s.replicas == 0) != manualZero {
			fail("without annotations it must be awake, with no HPA")
		}
	}
}
