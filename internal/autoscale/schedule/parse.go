package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The image has no zone files.
	"unicode"
)

const example = `write it like "Mon-Fri 08:00-18:00 Europe/Berlin"`

var (
	spacedJoint = regexp.MustCompile(`\s*(,|\.\.|-)\s*`)
	longDashes  = strings.NewReplacer("–", "-", "—", "-")
	// cron matches "0 8 * * 1-5", "@daily" and "CRON_TZ=UTC 0 8 * * *".
	cron         = regexp.MustCompile(`^\s*(@[a-z]+|(CRON_)?TZ=|([\d*][\d*/,-]*\s+){2}[\d*?/,LW-]+\s+\S+\s+\S*)`)
	abbreviation = regexp.MustCompile(`^[A-Z]{1,4}T$|^(UTC|GMT)?[+-]\d`)
)

// ParseWindow reads days, dates and a span of hours, at least one of them and
// in any order, followed by a time zone.
func ParseWindow(text string) (Window, error) {
	w, err := parseWindow(text)
	if err != nil && cron.MatchString(text) {
		return Window{}, errors.New("is a cron expression, which names moments and not a span of time; " + example)
	}
	return w, err
}

func parseWindow(text string) (Window, error) {
	text = meridiem.ReplaceAllString(text, "${1}${2}m")
	parts := regroup(split(text))
	if len(parts) < 2 {
		return Window{}, errors.New("needs days, dates or hours, and then a time zone; " + example)
	}
	w := Window{to: minutesPerDay}
	var err error
	if w.zone, err = loadZone(parts[len(parts)-1]); err != nil {
		return Window{}, err
	}
	seen := map[string]bool{}
	for _, part := range parts[:len(parts)-1] {
		kind := kindOf(part)
		switch kind {
		case kindHours:
			w.from, w.to, err = parseHours(part)
		case kindDates:
			w.dates, err = ParseDates(part)
		default:
			w.weekdays, err = parseWeekdays(part)
		}
		if err != nil {
			return Window{}, err
		}
		if seen[kind] {
			return Window{}, fmt.Errorf("gives %s twice; join days or dates with commas, and give other hours a window of their own", kind)
		}
		seen[kind] = true
	}
	return w, nil
}

// split cuts text at spaces, except those around a comma or the dash or dots of a range.
func split(text string) []string {
	return strings.Fields(spacedJoint.ReplaceAllString(longDashes.Replace(text), "$1"))
}

// The parts of a window.
const (
	kindDays  = "days"
	kindDates = "dates"
	kindHours = "hours"
)

func kindOf(part string) string {
	switch {
	case strings.Contains(part, ":") || hasMeridiem(part):
		return kindHours
	case unicode.IsDigit(rune(part[0])):
		return kindDates
	}
	return kindDays
}

// regroup also cuts at the commas that join no list, as in "Mon-Fri, 08:00-18:00, UTC".
func regroup(fields []string) (parts []string) {
	for f, field := range fields {
		entries := strings.FieldsFunc(field, isComma)
		for i, entry := range entries {
			isZone := f == len(fields)-1 && i == len(entries)-1
			if i > 0 && !isZone && kindOf(entry) == kindOf(entries[i-1]) && kindOf(entry) != kindHours {
				parts[len(parts)-1] += "," + entry
			} else {
				parts = append(parts, entry)
			}
		}
	}
	return parts
}

func isComma(r rune) bool { return r == ',' }

// ParseDates reads dates and ranges of dates, such as "2027-01-01, 2027-12-24..2027-12-26".
func ParseDates(text string) (Dates, error) {
	var dates Dates
	for entry := range strings.FieldsFuncSeq(strings.Join(split(text), ","), isComma) {
		from, to, isRange := strings.Cut(entry, "..")
		if !isRange {
			to = from
		}
		first, errFirst := time.Parse(time.DateOnly, from)
		last, errLast := time.Parse(time.DateOnly, to)
		if errFirst != nil || errLast != nil {
			return nil, fmt.Errorf("has %q, which is no date; write 2027-11-26, a range like 2027-11-26..2027-11-29, "+
				"or hours on the 24-hour clock like 08:00-18:00", entry)
		}
		if last.Before(first) {
			return nil, fmt.Errorf("has the range %q, which ends before it starts; put the earlier date first", entry)
		}
		dates = append(dates, dateRange{dayOf(first), dayOf(last)})
	}
	if len(dates) == 0 {
		return nil, errors.New("has no date; write one like 2027-11-26")
	}
	return dates, nil
}

func parseWeekdays(text string) (set uint8, err error) {
	for entry := range strings.FieldsFuncSeq(strings.ReplaceAll(text, "..", "-"), isComma) {
		from, to, isRange := strings.Cut(entry, "-")
		if !isRange {
			to = from
		}
		first, okFirst := parseWeekday(from)
		last, okLast := parseWeekday(to)
		if !okFirst || !okLast {
			return 0, fmt.Errorf("has %q, which is no weekday; write Mon, Sat,Sun or Mon-Fri", entry)
		}
		for set |= 1 << last; first != last; first = (first + 1) % 7 {
			set |= 1 << first
		}
	}
	return set, nil
}

func parseWeekday(text string) (time.Weekday, bool) {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), strings.ToLower(text)) {
			return d, true
		}
	}
	return 0, false
}

// zones holds each loaded zone once, as a zone takes kilobytes and many
// workloads share a few.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	lower := strings.ToLower(name)
	spellings := []string{name, strings.ToUpper(name), titleCase(lower)}
	for _, spelling := range spellings {
		if zone, found := zones.Load(spelling); found {
			return zone.(*time.Location), nil
		}
	}
	// These would mean different things on different machines.
	if lower != "local" && lower != "localtime" {
		for _, spelling := range spellings {
			if zone, err := time.LoadLocation(spelling); err == nil {
				zones.Store(spelling, zone)
				return zone, nil
			}
		}
	}
	if abbreviation.MatchString(name) {
		return nil, fmt.Errorf("ends in %q, which is no time zone but an abbreviation or offset; name a city, like America/Los_Angeles", name)
	}
	return nil, fmt.Errorf("ends in %q, which is no time zone; end it with a name like UTC or Europe/Berlin", name)
}

func titleCase(lower string) string {
	letters := []rune(lower)
	for i, r := range letters {
		if i == 0 || !unicode.IsLetter(letters[i-1]) {
			letters[i] = unicode.ToUpper(r)
		}
	}
	return string(letters)
}
