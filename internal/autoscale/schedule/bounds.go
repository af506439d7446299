package schedule

import "time"

// Schedule replaces one or both of a workload's bounds while its window is open.
type Schedule struct {
	Name     string
	Window   Window
	Min, Max *int32
}

// Sleeps reports whether the schedule puts a workload to sleep, whatever its load.
func (s Schedule) Sleeps() bool { return s.Max != nil && *s.Max == 0 }

// Bounds are the least and most replicas at one moment. A Max of zero means sleep.
type Bounds struct {
	Min, Max int32
	// Open names the schedules whose windows are open.
	Open []string
	// Next is when a window next opens or closes. It is zero if none does within a year.
	Next time.Time
}

// At applies the open schedules to a workload's own bounds. Where windows
// overlap, the highest value given for each bound wins.
func At(now time.Time, baseMin, baseMax int32, schedules []Schedule) Bounds {
	const unset = -1
	b := Bounds{Min: unset, Max: unset}
	for _, s := range schedules {
		if next := s.Window.Next(now); !next.IsZero() && (b.Next.IsZero() || next.Before(b.Next)) {
			b.Next = next
		}
		if !s.Window.Open(now) {
			continue
		}
		b.Open = append(b.Open, s.Name)
		if s.Max != nil {
			b.Max = max(b.Max, *s.Max)
		}
		if s.Min != nil {
			b.Min = max(b.Min, *s.Min)
		}
	}
	// One window's minimum overrules another's lower maximum, sleep included.
	if b.Max == unset || b.Max < b.Min {
		b.Max = max(b.Max, baseMax)
	}
	if b.Min == unset {
		b.Min = baseMin
	}
	b.Min = min(b.Min, b.Max)
	return b
}
