package simulation

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

var templates sync.Map

// noImage is a version whose pod template is invalid.
const noImage = "0"

func podTemplate(version string) *corev1.PodTemplateSpec {
	container, image := corev1.Container{Name: "web"}, podOf(version)
	if image != noImage {
		container.Image = "web:" + image
	}
	if valuesOf(version) != "" {
		container.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: settings.Name}}}}
	}
	return &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web", "version": image}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{container}},
	}
}

func templateOf(image string) revision.Template {
	if known, found := templates.Load(image); found {
		return known.(revision.Template)
	}
	digest := revision.Digest(podTemplate(image))
	templates.Store(image, digest)
	return digest
}

// newSim returns a cluster in which a Rollout with this spec has just been created, at version 1.
func newSim(spec v1alpha1.RolloutSpec, random *rand.Rand) *sim {
	spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	s := &sim{
		now: epoch, random: random, image: "1", versions: map[string]*version{}, images: map[string]string{},
		rollout:   &model.Rollout{Rollout: v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "web"}}},
		admission: admission{policies: map[policy]bool{}, repeats: map[string]int{}, quietSince: epoch},
		audit:     audit{sizedAt: map[string]int32{}, shown: map[string]int32{}, lastPins: map[string]string{}},
		approvals: approvals{attempts: map[string]*attempt{}},
	}
	s.version(s.image)
	s.edit(func(manifest *v1alpha1.RolloutSpec) { *manifest = spec })
	s.seen, s.queued = s.rollout, true
	for _, name := range serviceNames {
		s.setUnpinned(name, "")
	}
	s.readIntent()
	return s
}

// newScenario is newSim for a spec in YAML, with no disorder, once the first version is up. The field deployment
// starts it from a Deployment instead, which is annotated, plain (it has no keys yet) or new (nothing has run yet).
// The field config gives it that key.
func newScenario(t *testing.T, spec string) *sim {
	t.Helper()
	var parsed struct {
		v1alpha1.RolloutSpec
		Deployment string `json:"deployment"`
		Config     bool   `json:"config"`
	}
	if err := yaml.UnmarshalStrict([]byte(spec), &parsed); err != nil {
		t.Fatal(err)
	}
	s := newSim(parsed.RolloutSpec, nil)
	if parsed.Deployment != "" {
		s = newDeploymentSim(parsed.RolloutSpec, nil, parsed.Deployment != "plain")
	}
	if parsed.Config {
		s.trackConfig()
	}
	if parsed.Deployment == "new" {
		return s
	}
	s.runFor(time.Minute)
	if status := s.rollout.Status; !s.noRollout && status.Phase != v1alpha1.RolloutPhaseHealthy {
		t.Fatalf("the first version is %s: %s", status.Phase, status.Message)
	}
	s.transcript = nil
	return s
}

func specOf(t *testing.T, text string) (spec v1alpha1.RolloutSpec) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func (s *sim) update(change func(*model.Rollout)) {
	next := *s.rollout
	change(&next)
	s.rollout = &next
}

// do carries out one line of a scenario.
func (s *sim) do(line string) {
	s.transcript = append(s.transcript, "> "+line)
	verb, rest, _ := strings.Cut(line, " ")
	first, second, _ := strings.Cut(rest, " ")
	if verb != "wait" {
		s.resetRepeats()
	}
	if s.noRollout && slices.Contains([]string{"abort", "retry", "promote", "promote-full", "restart", "scale-rollout"}, verb) {
		s.note("there is no Rollout")
		return
	}
	if s.configure(verb, first) || s.setFreeze(verb, first) {
		return
	}
	s.commanded(verb, first)
	s.require(s.kubectl(verb, first) || s.command(verb, first) || s.mishap(verb, first, second) || s.capacity(verb, first, second) ||
		s.amend(verb, first, second) || s.accident(verb, first, second) || s.admit(verb, first) || s.setPlugin(verb, first, second), "no such line: %s", line)
}

func (s *sim) play(lines ...string) {
	for _, line := range lines {
		s.do(line)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// command is what users do.
func (s *sim) command(verb, arg string) bool {
	switch verb {
	case "wait":
		s.runFor(must(time.ParseDuration(arg)))
	case "explain":
		s.note("waiting for %s", s.waiting)
	case "get": // As kubectl shows the Deployment.
		d := s.deployment
		s.note("the Deployment is %s: %s, %d of %d pods updated, %d available, for %d replicas; paused: %t",
			cmp.Or(d.state, "unmarked"), d.status.Progressing, d.status.Updated, d.status.Replicas, d.status.Available, d.replicas, d.paused)
	case "release":
		s.image = arg
		s.version(arg)
		s.edit(func(*v1alpha1.RolloutSpec) {})
	case "scale":
		s.edit(func(spec *v1alpha1.RolloutSpec) { spec.Replicas = new(int32(must(strconv.Atoi(arg)))) })
	case "pause", "unpause":
		s.edit(func(spec *v1alpha1.RolloutSpec) { spec.Paused = verb == "pause" })
	case "restart":
		s.edit(func(spec *v1alpha1.RolloutSpec) { spec.RestartAt = new(metav1.NewTime(s.now)) })
	case "abort":
		s.update(func(ro *model.Rollout) {
			// On top of an earlier abort the kubectl plugin would write nothing, so this is Evenkeel's own command.
			if st := &ro.Status; st.Abort || st.AbortedAt != nil {
				if st.PromoteFull = false; s.images[st.CurrentPodHash] != s.image {
					st.AbortedAt = nil
				}
			}
			ro.Status.Abort = true
		})
	case "retry":
		s.update(func(ro *model.Rollout) { ro.Status.Abort = false })
	case "promote-full":
		s.update(func(ro *model.Rollout) { ro.Status.PromoteFull = ro.Status.CurrentPodHash != ro.Status.StableRS })
	case "promote":
		s.promote()
	case "drop-step":
		s.edit(func(spec *v1alpha1.RolloutSpec) {
			if canary := spec.Strategy.Canary.DeepCopy(); canary != nil && len(canary.Steps) > 0 {
				spec.Strategy.Canary, canary.Steps = canary, canary.Steps[:len(canary.Steps)-1]
				keepBackgroundInRange(canary)
			}
		})
	default:
		return false
	}
	return true
}

// keepBackgroundInRange keeps a canary valid after it has lost steps.
func keepBackgroundInRange(canary *v1alpha1.CanaryStrategy) {
	if background := canary.Analysis; background != nil && background.StartingStep != nil {
		background.StartingStep = new(min(*background.StartingStep, int32(len(canary.Steps))))
	}
}

// promote writes what the kubectl plugin does.
func (s *sim) promote() {
	s.update(func(ro *model.Rollout) {
		st := &ro.Status
		ref := st.Canary.CurrentStepAnalysisRunStatus
		inconclusive := ref != nil && ref.Status == v1alpha1.AnalysisPhaseInconclusive && st.ControllerPause
		if inconclusive {
			st.ControllerPause = false
		}
		if (inconclusive || len(st.PauseConditions) == 0) && st.CurrentStepIndex != nil && int(*st.CurrentStepIndex) < len(ro.CanarySteps()) {
			st.CurrentStepIndex = new(*st.CurrentStepIndex + 1)
		}
		if slices.ContainsFunc(st.PauseConditions, func(c v1alpha1.PauseCondition) bool { return c.Reason == v1alpha1.PauseReasonBlueGreenPause }) {
			s.approved = st.CurrentPodHash
		}
		st.PauseConditions = nil
	})
}

// mishap is what happens to a cluster.
func (s *sim) mishap(verb, subject, arg string) bool {
	switch verb {
	case "ready": // At most so many pods of a version.
		s.version(subject).limit = unlimited
		if arg != "all" {
			s.version(subject).limit = must(strconv.Atoi(arg))
		}
		for _, rs := range s.sets {
			if rs.image == subject {
				s.expose(rs)
			}
		}
	case "slow":
		s.version(subject).startsIn = must(time.ParseDuration(arg))
	case "quota": // A version gets no new pods.
		s.version(subject).overQuota = true
	case "verdict":
		s.version(subject).verdict = v1alpha1.AnalysisPhase(arg)
	case "template":
		s.analysisFault, s.queued = map[string]string{"missing": "AnalysisTemplate 'errors' not found"}[subject], true
	case "route":
		s.router.broken, s.queued = subject == "missing", true
	case "sync":
		s.syncRoute()
	case "delete": // A version's ReplicaSet, with its pods.
		doomed := s.set(hashOf(subject))
		if s.deployment != nil {
			doomed = s.setOf(subject)
		}
		s.sets, s.queued = slices.DeleteFunc(s.sets, func(rs *replicaSet) bool { return rs == doomed }), true
		s.loseReplicaSet(subject)
	case "lag": // The watch of a kind is held up, until the next such line.
		s.lagging = subject
	case "down":
		s.down = true
	case "up":
		s.down = false
		s.restartController()
	case "leaders": // Each lives for so long, or for ever with 0s.
		s.lifetime = must(time.ParseDuration(subject))
	case "kill":
		s.restartController()
	default:
		return false
	}
	return true
}

// syncRoute is a GitOps tool that puts the route's weights back as they are in Git.
func (s *sim) syncRoute() {
	if r := s.routeInForce(); r != nil && !s.router.broken && s.inForce.Canary.PingPong == nil {
		r.allToStable()
		s.router.version++
		s.router.changed, s.queued = s.now, true
	}
}
