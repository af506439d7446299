package cli

import (
	"testing"
	"time"
)

func FuzzParseMoment(f *testing.F) {
	for _, seed := range []string{"18:00", "Mon 9am", "midnight fri", "2027-01-02 09:00 Europe/Berlin", "1h 30 minutes", "9:30pm CET", "2027-01-02t09:00:00z"} {
		f.Add(seed)
	}
	now := time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		at, err := parseMoment(text, now)
		if err != nil && !at.IsZero() {
			t.Errorf("got %s with %v", at, err)
		}
		if length, lengthErr := parseLength(text); lengthErr == nil && (length < 0 || length > farthest+day || !at.Equal(now.Add(length))) {
			t.Errorf("got the length %s, and the time %s, %v", length, at, err)
		}
	})
}
