package annotation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/freeze"
)

func FuzzParseFreeze(f *testing.F) {
	f.Add("true", "", "stocktaking", int32(1_800_000_000))
	f.Add("2027-01-16T09:00:00+01:00", "Mon-Thu 09:00-16:00 Europe/Berlin; Fri 09:00-12:00 UTC", "", int32(1_800_000_000))
	f.Add("2026-12-24..2027-01-20 Europe/Berlin\nSat,Sun UTC", "22:00-06:00 America/New_York", "a\nb", int32(1_800_000_000))
	f.Add("2027-01-04 09:00", "", "", int32(0))
	f.Fuzz(func(t *testing.T, frozen, window, reason string, seconds int32) {
		keys := Keys{}
		for key, value := range map[string]string{KeyFreeze: frozen, KeyWindow: window, KeyFreezeReason: reason} {
			if value != "" {
				keys[key] = value
			}
		}
		rules, faults := ParseFreeze("Namespace shop", keys)
		now := time.Unix(int64(seconds), 0)
		verdict := freeze.At(now, rules)
		if faults.Fatal() && verdict.Cause != freeze.Unreadable {
			t.Errorf("got %+v in spite of %v", verdict, faults)
		}
		if text := verdict.Describe(time.Time.String); strings.ContainsAny(text, "\r\n") || len(text) > 2000 {
			t.Errorf("%q is not one short line", text)
		}
		if !verdict.Next.IsZero() && !verdict.Next.After(now) {
			t.Errorf("at %s, it is to be asked again at %s", now, verdict.Next)
		}
		if until := verdict.Until; !until.IsZero() && (!until.After(now) || freeze.At(until, rules).Holds()) {
			t.Errorf("at %s, releases are wrongly said to go on at %s", now, until)
		}
	})
}

func FuzzParseDestinations(f *testing.F) {
	f.Add("slack:deploys, pagerduty:shop,hook")
	f.Add("None")
	f.Add("email:a@shop.test\nteams:https://hook.test")
	f.Fuzz(func(t *testing.T, text string) {
		destinations, err := ParseDestinations(text)
		if err != nil || len(destinations) == 0 {
			return
		}
		var written []string
		for _, d := range destinations {
			written = append(written, d.Service+":"+d.Recipient)
		}
		if again, err := ParseDestinations(strings.Join(written, ", ")); err != nil || !slices.Equal(destinations, again) {
			t.Errorf("%q reads back as %q, %v", destinations, again, err)
		}
	})
}
