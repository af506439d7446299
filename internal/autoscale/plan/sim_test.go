package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/source"
)

// monday is where each simulation starts.
var monday = time.Date(2027, 1, 4, 7, 0, 0, 0, time.UTC)

// keys reads lines of "subject/field=value", where the subject is followed by our domain.
func keys(lines ...string) annotation.Keys {
	ks := annotation.Keys{}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		if strings.Contains(key, "/") {
			ks[strings.Replace(key, "/", ".evenkeel.dev/", 1)] = value
		} else {
			ks["evenkeel.dev/"+key] = value
		}
	}
	return ks
}

// sim is a cluster with one workload, and a controller that may die between any two writes.
// Kubernetes' own HPA controller is left out: a test sets the replicas itself.
type sim struct {
	world    World
	replicas int32
	reading  Reading
	// pods makes a sample of them, and mode is what the last plan asked of the detour.
	pods func() Sample
	mode DetourMode
	// wake is the timer that the last plan asked for.
	wake time.Time
	// dies reports whether to kill the controller before a write.
	dies func() bool
	// check sees each write before it is made.
	check func(Plan, Action)
	// admit may change a write before it is stored, and meddle the cluster just after it.
	admit  func(*Outcome)
	meddle func()

	told       []event.Event
	transcript []string
	writes     int
}

func newSim(lines ...string) *sim {
	return &sim{
		world: World{
			Now: monday, API: ViaExternal, Sources: annotation.PrometheusSources("default"),
			Workload: Workload{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web", UID: "1", Keys: keys(lines...)},
		},
		replicas: 1, reading: Reading{Question: source.Question{Text: "q"}, Since: monday},
		dies: func() bool { return false }, check: func(Plan, Action) {}, admit: func(*Outcome) {}, meddle: func() {},
	}
}

// annotate sets keys, and removes those with no value.
func (s *sim) annotate(lines ...string) {
	maps.Copy(s.world.Workload.Keys, keys(lines...))
	maps.DeleteFunc(s.world.Workload.Keys, func(_, value string) bool { return value == "" })
	s.settle()
}

// load sets the query's value. A negative one stands for a failure.
func (s *sim) load(value float64) {
	r := Reading{Question: source.Question{Text: "q"}, Level: Idle, Value: value, At: s.world.Now, Since: s.reading.Since}
	if value > 0 {
		r.Level = Busy
	} else if value < 0 {
		r.Level, r.Value, r.Problem = Unknown, 0, "it failed"
	}
	r.EverKnown = s.reading.EverKnown || r.Level != Unknown
	changed := r.Level != s.reading.Level
	if changed {
		r.Since = s.world.Now
	}
	if s.reading = r; changed {
		s.settle()
	}
}

func (s *sim) scale(replicas int32) {
	s.replicas = replicas
	s.settle()
}

func (s *sim) restart() {
	s.forget()
	s.settle()
}

// forget drops what only the controller's process knew.
func (s *sim) forget() {
	s.world.Memory, s.reading.Since, s.reading.EverKnown = Memory{}, s.world.Now, s.reading.Level != Unknown
}

// wait plans only when a timer says so, which shows a timer that is missing.
func (s *sim) wait(d time.Duration) {
	end := s.world.Now.Add(d)
	for !s.wake.IsZero() && !s.wake.After(end) {
		s.world.Now = s.wake
		s.settle()
	}
	s.world.Now = end
}

func (s *sim) settle() {
	for range 50 {
		if !s.pass() {
			return
		}
	}
	panic("the plan never settles:\n" + strings.Join(s.transcript, "\n"))
}

// pass reports whether another is due at once.
func (s *sim) pass() bool {
	w := s.world
	s.reading.At = w.Now
	w.Readings = map[string]Reading{"load": s.reading}
	p := Next(w)
	if p.NeedsReplicas {
		w.Replicas = new(s.replicas)
		p = Next(w)
	}
	news := s.delegate(p)
	for _, action := range p.Actions {
		if s.dies() {
			s.forget()
			return true
		}
		s.check(p, action)
		if told := p.Done(w.Now, action, s.apply(action)); told.Reason != "" {
			s.note(told)
		}
		s.meddle()
	}
	for _, notice := range p.Standing {
		if !slices.Contains(s.told, notice) {
			s.note(notice)
		}
	}
	s.told, s.world.Memory, s.wake = p.Standing, p.Memory, p.Wake
	return news || !p.Wake.IsZero() && !p.Wake.After(w.Now)
}

// delegate stands in for the sampler and for the keeper of detours, and reports whether either has news.
func (s *sim) delegate(p Plan) (news bool) {
	if p.NeedsSample {
		sample := s.pods()
		sample.At, news = s.world.Now, true
		s.world.Pods = &sample
	}
	if p.Detour != nil {
		s.mode = p.Detour.Mode
	}
	detour := &s.world.Detour
	if open := s.mode == DetourOn && detour.Known && detour.Problem == ""; open == detour.InPlaceSince.IsZero() {
		if detour.InPlaceSince, news = s.world.Now, true; !open {
			detour.InPlaceSince = time.Time{}
		}
	}
	return news
}

// story returns the transcript as tests spell it.
func (s *sim) story() string { return "\n" + strings.Join(s.transcript, "\n") }

func (s *sim) apply(action Action) Outcome {
	s.writes++
	stored := Outcome{HPA: action.To.DeepCopy(), Replicas: action.Replicas}
	s.admit(&stored)
	s.world.HPAs = slices.DeleteFunc(slices.Clone(s.world.HPAs), func(hpa *HPA) bool { return hpa == action.From })
	if stored.HPA != nil {
		s.world.HPAs = append(s.world.HPAs, Trim(stored.HPA))
	}
	if action.Verb == Scale {
		s.replicas = stored.Replicas
	}
	return stored
}

func (s *sim) note(n event.Event) {
	s.transcript = append(s.transcript, fmt.Sprintf("%s %s", s.world.Now.Format("15:04:05"), n.Message))
}
