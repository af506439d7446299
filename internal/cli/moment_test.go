package cli

import (
	"strings"
	"testing"
	"time"
)

func TestParseMoment(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	// It is the Saturday before the clocks go forward.
	now := time.Date(2027, 3, 27, 14, 30, 0, 0, berlin)
	const refused = ""
	for text, want := range map[string]string{
		"18:00":                             "2027-03-27T18:00:00+01:00",
		" 6 PM ":                            "2027-03-27T18:00:00+01:00",
		"6:15pm":                            "2027-03-27T18:15:00+01:00",
		"9:00":                              "2027-03-28T09:00:00+02:00",
		"14:30":                             "2027-03-28T14:30:00+02:00",
		"today 09:00":                       "2027-03-27T09:00:00+01:00",
		"Tomorrow 12am":                     "2027-03-28T00:00:00+01:00",
		"Mon 9am":                           "2027-03-29T09:00:00+02:00",
		"saturday 14:00":                    "2027-04-03T14:00:00+02:00",
		"18:00 utc":                         "2027-03-27T18:00:00Z",
		"2027-04-02 09:00":                  "2027-04-02T09:00:00+02:00",
		"2027-04-02T09:00:30":               "2027-04-02T09:00:30+02:00",
		"2027-04-02 09:00 America/New_York": "2027-04-02T09:00:00-04:00",
		"2027-04-02t09:00:00z":              "2027-04-02T09:00:00Z",
		"2027-04-02 09:00:00+05:30":         "2027-04-02T09:00:00+05:30",
		"noon":                              "2027-03-28T12:00:00+02:00",
		"Midnight":                          "2027-03-28T00:00:00+01:00",
		"today midnight":                    "2027-03-28T00:00:00+01:00",
		"midnight sat":                      "2027-03-28T00:00:00+01:00",
		"Mon midnight":                      "2027-03-30T00:00:00+02:00",
		"tomorrow noon UTC":                 "2027-03-28T12:00:00Z",
		"9am tomorrow":                      "2027-03-28T09:00:00+02:00",
		"9 am Monday Europe/London":         "2027-03-29T09:00:00+01:00",
		"09:00 2027-04-02":                  "2027-04-02T09:00:00+02:00",
		"mon 9am tomorrow":                  refused,
		"2h":                                "2027-03-27T16:30:00+01:00",
		"1h30m":                             "2027-03-27T16:00:00+01:00",
		"1.5 Hours":                         "2027-03-27T16:00:00+01:00",
		"1d 12h":                            "2027-03-29T03:30:00+02:00",
		"99999999999999999999999d":          "2028-03-28T15:30:00+02:00",
		"":                                  refused,
		"18":                                refused,
		"25:00":                             refused,
		"13pm":                              refused,
		"-2h":                               refused,
		"5ms":                               refused,
		"2027-04-02":                        refused,
		"2027-02-30 09:00":                  refused,
		"someday 09:00":                     refused,
		"18:00 EST":                         refused,
		"18:00 Europe/Atlantis":             refused,
	} {
		var got string
		at, err := parseMoment(text, now)
		if err == nil {
			got = at.Format(time.RFC3339)
		}
		if got != want {
			t.Errorf("%q: got %q (%v), want %q", text, got, err, want)
		}
	}
}

func TestARefusedMomentNamesItsFault(t *testing.T) {
	now := time.Date(2027, 3, 27, 14, 30, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"tomorrow":      `has no time of day; add one, like "tomorrow 09:00"`,
		"Monday":        "has no time of day",
		"2027-01-02":    "has no time of day",
		"tomorrow UTC":  "has no time of day",
		"18:00 CET":     `has the time zone "CET", but a zone must be a place or UTC; write it like "18:00 Europe/Berlin"`,
		"6pm EST":       `has the time zone "EST"`,
		"Mon 9am GMT+2": `has the time zone "GMT+2"`,
		"someday":       "is not a time",
		"9am someday":   "is not a time",
		"25:00 CET":     "is not a time",
	} {
		if _, err := parseMoment(text, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q in it", text, err, want)
		}
	}
}
