package keda

import (
	"slices"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
)

// The windows must be open at just those minutes at which the last thing to have fired was a start.
func TestWindowsAreOpenFromEachStartToItsEnd(t *testing.T) {
	sunday := time.Date(2027, time.January, 3, 0, 0, 0, 0, time.UTC)
	times := []string{"0 0", "30 6", "0 18", "59 23", "0 4,16"}
	days := []string{"*", "1-5", "2-6", "0", "1", "5", "6", "0,6", "*/2"}
	var expressions []string
	for _, at := range times {
		for _, on := range days {
			expressions = append(expressions, at+" * * "+on)
		}
	}
	translated := 0
	for _, start := range expressions {
		for _, end := range expressions {
			starts, _ := parseCron(start)
			ends, _ := parseCron(end)
			windows, err := windowsOf(starts, ends)
			if err != nil {
				continue
			}
			translated++
			var parsed []schedule.Window
			for _, w := range windows {
				window, err := schedule.ParseWindow(w.String() + " UTC")
				if err != nil {
					t.Fatalf("%s to %s: %q %v", start, end, w, err)
				}
				parsed = append(parsed, window)
			}
			open := slices.Max(starts) > slices.Max(ends)
			for minute := range minutesPerWeek {
				open = slices.Contains(starts, minute) || (open && !slices.Contains(ends, minute))
				if minute%30 != 0 && minute%30 != 29 {
					continue // Nothing above fires in between.
				}
				at := sunday.Add(time.Duration(minute) * time.Minute)
				if slices.ContainsFunc(parsed, func(w schedule.Window) bool { return w.Open(at) }) != open {
					t.Fatalf("%s to %s: %v should have open=%t on %s", start, end, windows, open, at.Format("Mon 15:04"))
				}
			}
		}
	}
	if translated < 200 {
		t.Errorf("only %d pairs were translated", translated)
	}
}

func TestCronFields(t *testing.T) {
	for field, want := range map[string][]int{
		"*": {0, 1, 2, 3, 4, 5, 6}, "?": {0, 1, 2, 3, 4, 5, 6}, "mon-WED,5": {1, 2, 3, 5}, "*/3": {0, 3, 6}, "1/2": {1, 3, 5}, "1-4/3,1": {1, 4},
		"7": nil, "5-1": nil, "*/0": nil, "1/9223372036854775807": nil, "": nil, "1,": nil, "-1": nil, "5L": nil, "1#2": nil,
	} {
		if got, ok := parseCronField(field, 6, weekdays); !slices.Equal(got, want) || ok != (want != nil) {
			t.Errorf("%q: got %v, %t, want %v", field, got, ok, want)
		}
	}
}
