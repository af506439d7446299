package cli

import (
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
