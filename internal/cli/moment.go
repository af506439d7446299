package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// farthest is how far ahead a time may be. Anything later is more likely a typo than a wish.
	farthest = 366 * day
)

var (
	// lengthPart matches the start of a length of time, such as "2h" or "90 minutes".
	lengthPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]+) ?`)
	units      = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day,
	}
	// clockTime matches a day, which may be left out, and a time of day.
	clockTime = regexp.MustCompile(`^(?:(\d{4}-\d\d-\d\d)[ t]|([a-z]+) )?(\d{1,2}(?::\d\d){0,2}) ?([ap]m)?$`)

	errNoLength = errors.New(`is not a length of time; write it like 90m, 2h or 3d`)
	errNoMoment = errors.New(`is not a time; write it like 18:00, "Mon 9am", "2027-01-02 09:00 Europe/Berlin" or 2h`)
)

// parseLength reads a length of time as people type it. Lengths past farthest are cut to just over that.
func parseLength(text string) (time.Duration, error) {
	rest, total := strings.Join(strings.Fields(strings.ToLower(text)), " "), 0.0
	if rest == "" {
		return 0, errNoLength
	}
	for rest != "" {
		match := lengthPart.FindStringSubmatch(rest)
		if match == nil {
			return 0, errNoLength
		}
		unit, known := units[match[2]]
		if singular := strings.TrimSuffix(match[2], "s"); !known && len(singular) > 1 { // "ms" is no plural.
			unit, known = units[singular]
		}
		if !known {
			return 0, errNoLength
		}
		count, _ := strconv.ParseFloat(match[1], 64) // The pattern admits only numbers, and one that is too large is infinite.
		total, rest = total+count*float64(unit), rest[len(match[0]):]
	}
	return time.Duration(min(total, float64(farthest+day))), nil
}

// parseMoment reads a time as people type it, in the zone of now unless it names another.
// A time of day with no date is the next such time, and a length of time counts from now.
func parseMoment(text string, now time.Time) (time.Time, error) {
	words := strings.Fields(text)
	if at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Join(words, "T"))); err == nil {
		return at, nil
	}
	if length, err := parseLength(text); err == nil {
		return now.Add(length), nil
	}
	if last := len(words) - 1; last > 0 && (strings.Contains(words[last], "/") || strings.EqualFold(words[last], "UTC")) {
		zone, err := time.LoadLocation(words[last])
		if strings.EqualFold(words[last], "UTC") {
			zone = time.UTC
		} else if err != nil {
			return time.Time{}, fmt.Errorf("has the unknown time zone %.60q; write it like Europe/Berlin, or UTC", words[last])
		}
		now, words = now.In(zone), words[:last]
	}
	match := clockTime.FindStringSubmatch(strings.ToLower(strings.Join(words, " ")))
	if match == nil {
		return time.Time{}, errNoMoment
	}
	clock, err := parseClock(match[3] + match[4])
	if err != nil {
		return time.Time{}, err
	}
	return onDay(match[1]+match[2], clock, now)
}

func parseClock(text string) (time.Time, error) {
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return clock, nil
		}
	}
	return time.Time{}, errNoMoment
}

// onDay returns a time of day on a date, today, tomorrow, the next such day of the week, or with no name its next occurrence.
func onDay(name string, clock, now time.Time) (time.Time, error) {
	on := func(date time.Time, daysLater int) time.Time {
		return time.Date(date.Year(), date.Month(), date.Day()+daysLater, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
	}
	if date, err := time.Parse(time.DateOnly, name); err == nil {
		return on(date, 0), nil
	}
	if later, relative := map[string]int{"today": 0, "tomorrow": 1}[name]; relative {
		return on(now, later), nil
	}
	for later := range 8 {
		at := on(now, later)
		if at.After(now) && (name == "" || len(name) >= 3 && strings.HasPrefix(strings.ToLower(at.Weekday().String()), name)) {
			return at, nil
		}
	}
	return time.Time{}, errNoMoment
}
