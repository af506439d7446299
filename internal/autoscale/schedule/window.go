// Package schedule parses time windows and derives replica bounds from the
// clock. Nothing is remembered between calls, so a restart loses nothing.
package schedule

import (
	"slices"
	"time"
)

const (
	minutesPerDay = 24 * 60
	secondsPerDay = minutesPerDay * 60
	// horizon is how many days ahead Next looks.
	horizon = 400
)

// day is a calendar date, counted from 1970-01-01.
type day int64

func dayOf(t time.Time) day {
	year, month, date := t.Date()
	return day(time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

func (d day) weekday() time.Weekday { return time.Unix(int64(d)*secondsPerDay, 0).UTC().Weekday() }

// Dates is a set of calendar dates.
type Dates []dateRange

type dateRange struct{ first, last day }

func (ds Dates) has(d day) bool {
	return slices.ContainsFunc(ds, func(r dateRange) bool { return r.first <= d && d <= r.last })
}

// Window is a span of wall-clock time that opens on certain days. A span that
// runs past midnight belongs to the day on which it opens.
type Window struct {
	weekdays      uint8 // One bit for each time.Weekday; none set means every day.
	dates, except Dates
	from, to      int // Minutes after the opening day's midnight.
	zone          *time.Location
}

// Except returns the window without its openings on the given dates.
func (w Window) Except(dates Dates) Window {
	w.except = dates
	return w
}

// Open reports whether t is inside the window.
func (w Window) Open(t time.Time) bool {
	today := dayOf(t.In(w.zone))
	// Tomorrow counts where clocks are set back across midnight.
	for d := today - 1; d <= today+1; d++ {
		if w.opensOn(d) && !t.Before(w.instant(d, w.from)) && t.Before(w.instant(d, w.to)) {
			return true
		}
	}
	return false
}

// Next returns when the window next opens or closes after t, or the zero time
// if it does neither for more than a year.
func (w Window) Next(t time.Time) time.Time {
	open, today := w.Open(t), dayOf(t.In(w.zone))
	for d := today - 1; d <= today+horizon; d++ {
		if !w.opensOn(d) {
			continue
		}
		for _, minute := range []int{w.from, w.to} {
			if edge := w.instant(d, minute); edge.After(t) && w.Open(edge) != open {
				return edge
			}
		}
	}
	return time.Time{}
}

// Over reports whether the window is closed at t, and none of its dates will open it again.
func (w Window) Over(t time.Time) bool {
	lastSeen := dayOf(t.In(w.zone)) + horizon
	return len(w.dates) > 0 && !slices.ContainsFunc(w.dates, func(r dateRange) bool { return r.last >= lastSeen }) && !w.Open(t) && w.Next(t).IsZero()
}

func (w Window) opensOn(d day) bool {
	return (len(w.dates) == 0 || w.dates.has(d)) && !w.except.has(d) && (w.weekdays == 0 || w.weekdays&(1<<d.weekday()) != 0)
}

// instant returns the first moment at which the zone's clocks show the given
// time or a later one. So a time that daylight saving skips falls on the jump,
// and one that it repeats counts once. time.Date promises neither.
func (w Window) instant(d day, minute int) time.Time {
	wall := int64(d)*secondsPerDay + int64(minute)*60
	for at := time.Unix(wall-secondsPerDay, 0).In(w.zone); ; {
		_, offset := at.Zone()
		_, end := at.ZoneBounds()
		candidate := time.Unix(max(wall-int64(offset), at.Unix()), 0).UTC()
		if !end.After(at) || candidate.Before(end) {
			return candidate
		}
		at = end
	}
}
