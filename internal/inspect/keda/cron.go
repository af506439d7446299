package keda

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	minutesPerDay  = 24 * 60
	minutesPerWeek = 7 * minutesPerDay
	// maxWindows is how many schedules one trigger may become.
	maxWindows = 8
)

// weekdays are in cron's order.
var weekdays = []string{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"}

// cron writes a schedule for each span of hours. KEDA's desiredReplicas is a minimum, since the HPA follows its highest metric.
func (g *trigger) cron() {
	zone, desired := g.required("timezone"), g.required("desiredReplicas")
	starts, ends := g.moments("start"), g.moments("end")
	replicas, err := strconv.ParseInt(strings.TrimSpace(desired.value), 10, 32)
	if desired.value != "" && (err != nil || replicas < 1) {
		g.drop(desired.field, `is not a number above zero. To sleep for a window, give a schedule maxReplicas "0"`)
	}
	if g.MetricType != "" && g.MetricType != "AverageValue" {
		g.drop(g.field+".metricType", "has no equivalent in a schedule")
	}
	if g.unusable {
		return
	}
	windows, err := windowsOf(starts, ends)
	if err != nil {
		g.drop(g.field, "cannot be written as a schedule: %v", err)
		return
	}
	// A schedule replaces the workload's minimum, where KEDA keeps to both bounds.
	least := min(max(int32(replicas), g.spec.MinReplicaCount), g.spec.MaxReplicaCount)
	for _, w := range windows {
		subject := "schedule." + g.newName()
		g.set(zone.field, key(subject, "when"), w.String()+" "+zone.value)
		g.set(desired.field, key(subject, "minReplicas"), least)
	}
	g.scheduled = true
}

func (g *trigger) moments(name string) []int {
	p := g.required(name)
	moments, err := parseCron(p.value)
	if err != nil && p.value != "" {
		g.drop(p.field, "cannot be written as a schedule: %v", err)
	}
	return moments
}

// parseCron returns the minutes of the week, counted from Sunday 00:00, at which an expression fires.
func parseCron(text string) (moments []int, _ error) {
	fields := strings.Fields(text)
	if len(fields) != 5 {
		return nil, errors.New("it does not have five fields")
	}
	if !everything(fields[2]) || !everything(fields[3]) {
		return nil, errors.New("it names days of the month or months, and a schedule has only weekdays or dates with a year")
	}
	minutes, okMinutes := parseCronField(fields[0], 59, nil)
	hours, okHours := parseCronField(fields[1], 23, nil)
	days, okDays := parseCronField(fields[4], 6, weekdays)
	if !okMinutes || !okHours || !okDays {
		return nil, errors.New("its minutes, hours or weekdays are not numbers, ranges or lists of them")
	}
	for _, day := range days {
		for _, hour := range hours {
			for _, minute := range minutes {
				moments = append(moments, day*minutesPerDay+hour*60+minute)
			}
		}
	}
	return moments, nil
}

func everything(field string) bool { return field == "*" || field == "?" }

// parseCronField returns, in order, the numbers from zero to last that a field such as "1-5,*/10" names.
func parseCronField(field string, last int, names []string) (numbers []int, ok bool) {
	number := func(text string) int {
		if n, err := strconv.Atoi(text); err == nil {
			return n
		}
		return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, text) })
	}
	for entry := range strings.SplitSeq(field, ",") {
		span, stepText, stepped := strings.Cut(entry, "/")
		fromText, toText, ranged := strings.Cut(span, "-")
		from, to, step := number(fromText), number(fromText), 1
		switch {
		case everything(span):
			from, to = 0, last
		case ranged:
			to = number(toText)
		case stepped:
			to = last
		}
		if stepped {
			step, _ = strconv.Atoi(stepText) // What is no number is refused below.
		}
		if from < 0 || to < from || to > last || step < 1 || step > last+1 {
			return nil, false
		}
		for n := from; n <= to; n += step {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), true
}

// window is one span of hours on some weekdays. from and to are minutes after the midnight of the day on which it opens.
type window struct {
	from, to int
	days     [7]bool
}

// windowsOf pairs each start with the end that follows it.
func windowsOf(starts, ends []int) ([]window, error) {
	// KEDA's manual does not say what two starts or two ends in a row mean.
	errUnpaired := errors.New("its starts and ends do not take turns")
	if len(starts) != len(ends) {
		return nil, errUnpaired
	}
	if ends[0] < starts[0] {
		ends = append(slices.Clone(ends[1:]), ends[0]+minutesPerWeek)
	}
	var windows []window
	add := func(start, end int) {
		day := start / minutesPerDay
		from, to := start-day*minutesPerDay, end-day*minutesPerDay
		at := slices.IndexFunc(windows, func(w window) bool { return w.from == from && w.to == to })
		if at < 0 {
			at, windows = len(windows), append(windows, window{from: from, to: to})
		}
		windows[at].days[day%7] = true
	}
	for i, start := range starts {
		end, nextStart := ends[i], starts[0]+minutesPerWeek
		if i+1 < len(starts) {
			nextStart = starts[i+1]
		}
		if end <= start || end >= nextStart {
			return nil, errUnpaired
		}
		// A window cannot last more than a day, so a longer span is cut at midnight.
		for end-start >= minutesPerDay {
			midnight := (start/minutesPerDay + 1) * minutesPerDay
			add(start, midnight)
			start = midnight
		}
		if start < end {
			add(start, end)
		}
	}
	if len(windows) > maxWindows {
		return nil, fmt.Errorf("it has %d different spans of hours, and at most %d are written", len(windows), maxWindows)
	}
	return windows, nil
}

// String spells the window as a schedule does, but for the time zone.
func (w window) String() string {
	to := w.to
	if to > minutesPerDay {
		to -= minutesPerDay
	}
	hours := fmt.Sprintf("%02d:%02d-%02d:%02d", w.from/60, w.from%60, to/60, to%60)
	if !slices.Contains(w.days[:], false) {
		return hours
	}
	var runs []string
	for first := 1; first <= 7; first++ { // From Monday to Sunday.
		if !w.days[first%7] {
			continue
		}
		last, run := first, weekdays[first%7]
		for last < 7 && w.days[(last+1)%7] {
			last++
		}
		if last > first {
			run += "-" + weekdays[last%7]
		}
		runs, first = append(runs, run), last
	}
	return strings.Join(runs, ",") + " " + hours
}
