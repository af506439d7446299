package replay

import (
	"math"
	"time"

	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/inspect/replay/load"
)

// simulation is one run. It goes from one moment at which something may change to the next: a step of the load begins,
// pods become ready, the planner's timer ends, or the HPA is evaluated. Times count from the start of the load.
type simulation struct {
	*Scenario
	load load.Load
	// series has the values of each of the scenario's metrics, and values those of the present step.
	series [][]float64
	values []float64

	now        time.Duration
	pods       pods
	operator   operator
	autoscaler autoscaler
	score      *scorer
	trace      bool

	// thorough turns off every shortcut, for the test that shows that they change nothing.
	thorough bool
}

func newSimulation(s *Scenario, l load.Load, options RunOptions) (*simulation, error) {
	if err := checkLoad(s, l); err != nil {
		return nil, err
	}
	series, err := valuesOf(l, s.metrics)
	if err != nil {
		return nil, err
	}
	if options.Yardstick == nil {
		options.Yardstick = new(s.Yardstick())
	}
	score, err := newScorer(*options.Yardstick, l)
	if err != nil {
		return nil, err
	}
	sim := &simulation{
		Scenario: s, load: l, series: series, values: make([]float64, len(series)),
		pods: pods{startUp: s.options.StartUp}, score: score, trace: options.Trace,
	}
	sim.pods.resize(longAgo, sim.firstSize())
	sim.pods.advance(0)
	sim.operator, sim.autoscaler = newOperator(sim), newAutoscaler(sim)
	return sim, nil
}

// firstSize returns the size of the workload when the load begins. It is running, and is put to sleep only by the planner.
func (s *simulation) firstSize() int32 {
	if s.options.FromReplicas || s.settings.KeepsSize || s.settings.Pause.Holds(s.load.Start) {
		return s.replicas()
	}
	var size int32
	for _, t := range s.targets {
		for _, value := range s.series[t.metric] {
			if known(value) {
				size = max(size, hpa.Pods(value/s.metrics[t.metric].PerPod))
				break
			}
		}
	}
	bounds := s.settings.BoundsAt(s.load.Start)
	return max(min(size, bounds.Max), bounds.Min, 1)
}

func (s *simulation) run() (r Result) {
	if s.trace {
		r.Trace = make([]Step, 0, s.load.Len())
	}
	for step := range s.load.Len() {
		s.begin(step)
		for end := s.now + s.load.Step; s.now < end; {
			s.act()
			next := min(end, s.pods.nextReady(), s.operator.due, s.autoscaler.due)
			s.score.hold(s.now, next-s.now, s.pods.count, s.pods.ready, s.operator.most)
			s.now = next
		}
		if s.trace {
			r.Trace = append(r.Trace, Step{
				Pods: s.pods.count, Ready: s.pods.ready, Min: s.operator.least, Max: s.operator.most, Open: s.operator.decision.Bounds.Open,
				Share: s.score.share, Needed: s.score.demand.pods, MinutesOverloaded: s.score.overload.Minutes(),
			})
		}
	}
	r.Totals = s.score.sum()
	return r
}

// begin turns to a step of the load.
func (s *simulation) begin(step int) {
	s.score.begin(step)
	changed := step == 0
	for i, series := range s.series {
		changed = changed || math.Float64bits(series[step]) != math.Float64bits(s.values[i])
		s.values[i] = series[step]
	}
	if changed || s.thorough {
		s.autoscaler.disturb()
		s.operator.readLoad()
	}
}

// act does all that is due at this moment.
func (s *simulation) act() {
	if s.pods.nextReady() <= s.now {
		s.pods.advance(s.now)
		s.podsChanged()
	}
	if s.operator.due <= s.now || s.thorough {
		s.operator.settle()
	}
	if s.autoscaler.due <= s.now {
		s.autoscaler.sync()
		if s.operator.due <= s.now || s.thorough {
			s.operator.settle()
		}
	}
}

// resize scales the workload. What the planner does at the very start is how the replay finds the workload, and no change.
func (s *simulation) resize(count int32) {
	if count == s.pods.count {
		return
	}
	if s.now > 0 {
		s.score.resized(s.pods.count)
	}
	s.pods.resize(s.now, count)
	s.podsChanged()
}

func (s *simulation) podsChanged() {
	s.autoscaler.disturb()
	if s.operator.followsPods {
		s.operator.due = s.now
	}
}

// clock returns a moment as a time of day.
func (s *simulation) clock(at time.Duration) time.Time { return s.load.Start.Add(at) }
