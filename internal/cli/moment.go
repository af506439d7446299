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

	datePattern  = `\d{4}-\d\d-\d\d`
	clockPattern = `(?P<clock>\d{1,2}(?::\d\d){0,2}(?: ?[ap]m)?|noon|midnight)`
)

var (
	// lengthPart matches the start of a length of time, such as "2h" or "90 minutes".
	lengthPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]+) ?`)
	units      = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day,
	}
	// dayFirst and dayLast match a time of day and its day, which may be left out.
	dayFirst = regexp.MustCompile(`^(?:(?P<date>` + datePattern + `)[ t]|(?P<name>[a-z]+) )?` + clockPattern + `$`)
	dayLast  = regexp.MustCompile(`^` + clockPattern + ` (?:(?P<date>` + datePattern + `)|(?P<name>[a-z]+))$`)
	// zoneLike matches what people write for a time zone, such as CET, GMT+2 or +01:00.
	zoneLike = regexp.MustCompile(`^(?i:[a-z]{1,4}t|z|msk|(?:utc|gmt)?[+-]\d{1,2}(?::?\d\d)?)$`)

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
	at, err := parseDayAndClock(words, now)
	if err != nil {
		return time.Time{}, whyNoMoment(words, now)
	}
	return at, nil
}

func parseDayAndClock(words []string, now time.Time) (time.Time, error) {
	for _, form := range []*regexp.Regexp{dayFirst, dayLast} {
		match := form.FindStringSubmatch(strings.ToLower(strings.Join(words, " ")))
		if match == nil {
			continue
		}
		part := func(name string) string { return match[form.SubexpIndex(name)] }
		clock, err := parseClock(strings.ReplaceAll(part("clock"), " ", ""))
		if err != nil {
			return time.Time{}, err
		}
		return onDay(part("date")+part("name"), clock, now)
	}
	return time.Time{}, errNoMoment
}

// whyNoMoment names the fault in words that are nearly a time.
func whyNoMoment(words []string, now time.Time) error {
	if len(words) == 1 {
		if _, err := onDay(strings.ToLower(words[0]), 0, now); err == nil {
			return fmt.Errorf(`has no time of day; add one, like "%s 09:00"`, words[0])
		}
	}
	if last := len(words) - 1; last > 0 && zoneLike.MatchString(words[last]) {
		if _, err := parseDayAndClock(words[:last], now); err == nil {
			return fmt.Errorf(`has the time zone %q, but a zone must be a place or UTC; write it like "%s Europe/Berlin", or leave it out for your own`,
				words[last], strings.Join(words[:last], " "))
		}
	}
	return errNoMoment
}

// parseClock returns how far into its day a clock shows this time. Midnight is the end of the day, as in "until Friday midnight".
func parseClock(text string) (time.Duration, error) {
	if clock, named := map[string]time.Duration{"noon": day / 2, "midnight": day}[text]; named {
		return clock, nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return clock.Sub(clock.Truncate(day)), nil
		}
	}
	return 0, errNoMoment
}

// onDay returns a time of day on a date, today, tomorrow, the next such day of the week, or with no name its next occurrence.
func onDay(name string, clock time.Duration, now time.Time) (time.Time, error) {
	on := func(date time.Time, daysLater int) time.Time {
		return time.Date(date.Year(), date.Month(), date.Day()+daysLater, 0, 0, int(clock.Seconds()), 0, now.Location())
	}
	if date, err := time.Parse(time.DateOnly, name); err == nil {
		return on(date, 0), nil
	}
	if later, relative := map[string]int{"today": 0, "tomorrow": 1}[name]; relative {
		return on(now, later), nil
	}
	for later := range 8 {
		at, weekday := on(now, later), (now.Weekday()+time.Weekday(later))%7
		if at.After(now) && (name == "" || len(name) >= 3 && strings.HasPrefix(strings.ToLower(weekday.String()), name)) {
			return at, nil
		}
	}
	return time.Time{}, errNoMoment
}
