package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/annotation"
	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
	"evenkeel.dev/evenkeel/internal/workload"
)

// scaling is what the autoscaling planner and the HPA say of a workload.
type scaling struct {
	Autoscaling
	*facts
	desired int32
	// hpa is nil until there is one. plan.Settings is nil unless annotations are in force.
	hpa      *scaleplan.HPA
	plan     scaleplan.Plan
	readings []reading
}

func newScaling(f *facts, desired int32, released bool) *scaling {
	scaled := f.autoscaled()
	// A client does not read the profiles, and this one may have only release keys.
	if scaled.Keys.OnlyProfile() {
		scaled.TemplateIgnored = false
		if released && !slices.ContainsFunc(f.hpas, scaleplan.Managed) {
			scaled.Keys = nil
		}
	}
	if f.hpasUnknown || f.scaledAs != "" && len(f.hpas) == 0 || len(scaled.Keys)+len(f.hpas) == 0 {
		return nil
	}
	s := &scaling{facts: f, desired: desired}
	if len(f.hpas) > 0 {
		s.hpa = f.hpas[max(0, slices.IndexFunc(f.hpas, scaleplan.Managed))]
		s.HPA, s.Managed = s.hpa.Name, scaleplan.Managed(s.hpa)
	}
	s.consult(scaled)
	switch settings := s.plan.Settings; {
	case s.hpa != nil:
		s.Min, s.Max = ptr.Deref(s.hpa.Spec.MinReplicas, 1), s.hpa.Spec.MaxReplicas
		if s.Managed && settings != nil && !s.paused() && !scaleplan.InFallback(s.hpa) && (settings.HasMetric() || s.plan.Bounds.Min == 0) {
			s.Min, s.Max = s.plan.Bounds.Min, s.plan.Bounds.Max // An HPA cannot hold a zero.
		}
		if !s.Managed || settings == nil || settings.HasMetric() {
			s.readings = read(s.hpa, desired, s.measured())
		}
	case settings != nil:
		s.Min, s.Max = s.plan.Bounds.Min, s.plan.Bounds.Max
	}
	for _, r := range s.readings {
		s.Metrics = append(s.Metrics, r.Metric)
	}
	return s
}

// autoscaled returns the workload whose keys size this one. For a Rollout with none of its own, that may be its Deployment.
func (f *facts) autoscaled() scaleplan.Workload {
	own := scaleplan.WorkloadOf(f.self.Object)
	if f.lender == nil || f.self.WorkloadRef == nil || len(own.Keys) > 0 {
		return own
	}
	if deployment := scaleplan.WorkloadAmong(f.lender.Object, []*workload.Object{f.self.Object}, f.hpas); deployment.Rollout == f.self.Name {
		return deployment
	}
	return own
}

// scaledAs returns the name of the Rollout that has taken over a Deployment with autoscaling keys, or "".
func (w *watches) scaledAs(id ID, deployment *object) string {
	var rollouts []*workload.Object
	var hpas []*scaleplan.HPA
	for _, ro := range w.byReference.List(id.ref()) {
		rollouts = append(rollouts, ro.Object)
		hpas = append(hpas, w.scalers.List(NewID(kindRollout, ro.Namespace, ro.Name).ref())...)
	}
	if scaled := scaleplan.WorkloadAmong(deployment.Object, rollouts, hpas); len(scaled.Keys) > 0 {
		return scaled.Rollout
	}
	return ""
}

// consult runs the planner. What only the controller may read, which is the
// namespace's schedules and the profiles, comes from the record on the HPA.
func (s *scaling) consult(scaled scaleplan.Workload) {
	world := scaleplan.World{
		Now: s.now, Workload: scaled, HPAs: s.hpas, Replicas: &s.desired,
		NamespaceUnknown: true, Sources: annotation.Sources{Unknown: true}, API: scaleplan.ViaExternal,
	}
	if name := scaled.Keys.Profile(); name != "" {
		if !s.Managed || scaleplan.Recorded(s.hpa) == nil {
			return
		}
		keys, _ := json.Marshal(scaleplan.Recorded(s.hpa).Resolved) // Maps of strings always encode.
		world.Profiles = annotation.Profiles{name: string(keys)}
	}
	s.plan = scaleplan.Next(world)
}

// measured counts the ready pods that the workload's scale selects.
func (s *scaling) measured() (ready int32) {
	if s.release == nil || len(s.replicaSets) == 0 {
		return s.self.ready
	}
	selector, err := labels.Parse(s.release.rollout.Status.Selector)
	if targetOf(s.hpa).is(kindDeployment) {
		selector, err = labels.Everything(), nil
	}
	for _, rs := range s.replicaSets {
		if err == nil && selector.Matches(rs.Labels) {
			ready += rs.Ready
		}
	}
	return ready
}

func (s *scaling) paused() bool { return s.plan.Settings != nil && s.plan.Settings.Pause.Holds(s.now) }

func (s *scaling) asleep() bool { return s.desired == 0 && scaleplan.Asleep(s.hpa) }

// busiest returns the metric that calls for the most pods, or nil if none is known.
func (s *scaling) busiest() (most *reading) {
	for i, r := range s.readings {
		if r.Current != nil && (most == nil || r.wants > most.wants) {
			most = &s.readings[i]
		}
	}
	return most
}

func (s *scaling) capped() bool {
	most := s.busiest()
	return most != nil && most.wants > s.Max && s.desired >= s.Max && s.Min < s.Max
}

func (s *scaling) condition(kind autoscalingv2.HorizontalPodAutoscalerConditionType) autoscalingv2.HorizontalPodAutoscalerCondition {
	for _, c := range s.hpa.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return autoscalingv2.HorizontalPodAutoscalerCondition{}
}

// failure is why an HPA that the planner does not look after has been unable to work, if it has.
func (s *scaling) failure() string {
	if s.hpa == nil || s.plan.Settings != nil {
		return ""
	}
	c := s.condition(autoscalingv2.ScalingActive)
	if c.Status != "False" || c.Reason == "ScalingDisabled" || s.now.Sub(c.LastTransitionTime.Time) < patience {
		return ""
	}
	return fmt.Sprintf("HPA %s cannot work: %s", s.HPA, c.Message)
}

func (s *scaling) judge() verdict {
	var warning string
	for _, notice := range s.plan.Standing {
		switch {
		case notice.Reason == scaleplan.ReasonCannotScale, notice.Warning && s.plan.Settings == nil && notice.Reason != scaleplan.ReasonSuspect:
			return verdict{state: Degraded, headline: notice.Message}
		case notice.Warning:
			warning = cmp.Or(warning, notice.Message)
		}
	}
	v := s.judgeLoad()
	if warning != "" && !v.problem {
		v.problem, v.headline = true, warning
	}
	return v
}

func (s *scaling) judgeLoad() verdict {
	v, unknown := verdict{state: Healthy}, slices.IndexFunc(s.readings, func(r reading) bool { return r.Current == nil })
	switch most := s.busiest(); {
	case s.failure() != "":
		return verdict{state: Degraded, headline: s.failure()}
	case s.hpa == nil:
		v.problem, v.headline = s.now.Sub(s.self.created) > patience, "no HPA yet"
	case s.asleep() && s.Max == 0:
		v.state, v.headline = Asleep, "asleep by "+scheduleNames(s.plan.Bounds.Open)
	case s.asleep() && len(s.readings) == 0:
		v.state, v.headline = Asleep, "asleep until a schedule begins"
	case s.asleep():
		v.state, v.headline = Asleep, "asleep until there is load"
	case s.desired == 0:
		v.state, v.headline = Asleep, "scaled to zero by hand, so autoscaling is off"
	case s.paused():
		v.headline = "autoscaling is paused"
	case scaleplan.InFallback(s.hpa):
		v.problem, v.headline = true, "at fallbackReplicas or more while a metric is unknown"
	case s.capped():
		v.problem, v.headline = true, fmt.Sprintf("at its maximum; %s calls for %d", most.Name, most.wants)
	case len(s.plan.Bounds.Open) > 0 && (most == nil || most.wants < s.Min):
		v.headline = fmt.Sprintf("held at %d by %s", s.Min, scheduleNames(s.plan.Bounds.Open))
	case len(s.readings) == 0:
		v.headline = "at its minimum; no schedule is open"
	case most == nil:
		v.headline = "no metric has a value yet"
	case most.wants < s.Min && s.desired <= s.Min:
		v.headline = "at its minimum"
	case most.wants < s.desired && unknown >= 0:
		v.problem, v.headline = true, "cannot shrink while "+s.readings[unknown].Name+" has no value"
	case most.wants < s.desired:
		v.headline = "shrinks once the load stays low"
	default:
		v.headline = "sized by " + most.Name
	}
	return v
}

func scheduleNames(names []string) string {
	return verb(int32(len(names)), "schedule ", "schedules ") + list(names)
}

func (s *scaling) schedules() (all []Schedule) {
	if s.plan.Settings == nil {
		return nil
	}
	for _, one := range s.plan.Settings.Schedules {
		all = append(all, Schedule{Name: one.Name, Min: one.Min, Max: one.Max, Open: one.Window.Open(s.now), Next: one.Window.Next(s.now)})
	}
	return all
}

func (s *scaling) week() (spans []Span) {
	settings := s.plan.Settings
	if settings == nil || len(settings.Schedules) == 0 {
		return nil
	}
	start := s.now.Truncate(time.Hour).Add(-day)
	for from, end := start, start.Add(8*day+time.Hour); from.Before(end); {
		bounds := schedule.At(from, settings.Min, settings.Max, settings.Schedules)
		if !settings.HasMetric() {
			bounds.Max = bounds.Min
		}
		to := bounds.Next
		if to.IsZero() || to.After(end) {
			to = end
		}
		spans, from = append(spans, Span{From: from, To: to, Min: bounds.Min, Max: bounds.Max, Open: bounds.Open}), to
	}
	return spans
}

// nextBounds returns when the schedules next change the bounds, and to what. It is the zero time if they do not.
func (s *scaling) nextBounds() (time.Time, schedule.Bounds) {
	const maxEdges = 200
	settings, bounds := s.plan.Settings, s.plan.Bounds
	for range maxEdges {
		at := bounds.Next
		if at.IsZero() {
			break
		}
		if bounds = schedule.At(at, settings.Min, settings.Max, settings.Schedules); bounds.Min != s.plan.Bounds.Min || bounds.Max != s.plan.Bounds.Max {
			return at, bounds
		}
	}
	return time.Time{}, bounds
}
