package plan

import (
	"testing"
	"time"
)

func FuzzNotified(f *testing.F) {
	f.Add(`{"on-degraded:[0].a:slack:deploys":1800000000,"2:on-done:[0].b:hook:":-1}`)
	f.Add(`null`)
	findings := []Finding{{Trigger: "on-degraded", Condition: "[0].a", Holds: true}}
	f.Fuzz(func(t *testing.T, text string) {
		now := time.Unix(1_800_000_000, 0)
		next, _ := ParseNotified(text).Next(findings, now)
		if again, due := ParseNotified(next.String()).Next(findings, now); len(due) > 0 || again.String() != next.String() || len(next) > maxNotified {
			t.Errorf("%s becomes %s, with %v due again", next, again, due)
		}
	})
}
