package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/history/record"
	"evenkeel.dev/evenkeel/internal/inspect/view"
)

// historyFlags choose among the entries of a history.
type historyFlags struct {
	since, until, zone string
	only               []string
	last               int
}

func (f *historyFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.since, "since", "", `leave out what is older: a length of time like 12h or 7d, or a date like "2027-01-02 03:00"`)
	flags.StringVar(&f.until, "until", "", "leave out what is newer, written like --since")
	flags.StringSliceVar(&f.only, "only", nil, "show only releases, commands or sizes")
	flags.IntVar(&f.last, "last", 0, "show only this many of the newest entries (default: all)")
	flags.StringVar(&f.zone, "time-zone", "", "time zone to show and read times in, like Europe/Berlin or UTC (default: this computer's)")
	completeFlag(cmd, "only", "releases", "commands", "sizes")
}

// historyFilter is what historyFlags mean. A time is zero if its flag is not given.
type historyFilter struct {
	since, until time.Time
	zone         *time.Location
	kinds        []record.Kind
	last         int
}

func (f *historyFlags) filter(now time.Time) (filter historyFilter, err error) {
	filter = historyFilter{zone: time.Local, last: f.last}
	if f.last < 0 {
		return filter, misusef("--last %d: use 1 or more", f.last)
	}
	if name := strings.TrimSpace(f.zone); strings.EqualFold(name, "UTC") {
		filter.zone = time.UTC
	} else if name != "" {
		if filter.zone, err = time.LoadLocation(name); err != nil {
			return filter, misusef("--time-zone %.60q is unknown; write it like Europe/Berlin, or UTC", name)
		}
	}
	for _, word := range f.only {
		kind := record.Kind(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(word)), "s"))
		if kind != record.KindRelease && kind != record.KindCommand && kind != record.KindSize {
			return filter, misusef("--only %.60q: use releases, commands or sizes", word)
		}
		filter.kinds = append(filter.kinds, kind)
	}
	if filter.since, err = parsePast("--since", f.since, now.In(filter.zone)); err != nil {
		return filter, err
	}
	if filter.until, err = parsePast("--until", f.until, now.In(filter.zone)); err != nil {
		return filter, err
	}
	if !filter.until.IsZero() && filter.until.Before(filter.since) {
		return filter, misusef("--until %.60q is before --since %.60q; swap them", f.until, f.since)
	}
	return filter, nil
}

// parsePast reads a length of time before now, or a date in the zone of now.
func parsePast(flag, text string, now time.Time) (time.Time, error) {
	spaced := strings.ToUpper(strings.Join(strings.Fields(text), "T"))
	if spaced == "" {
		return time.Time{}, nil
	}
	if length, err := parseLength(text); err == nil && length > farthest {
		return time.Time{}, misusef("%s %.60q is over a year; give a date, like 2025-01-31", flag, text)
	} else if err == nil {
		return now.Add(-length), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05TMST", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		at, err := time.ParseInLocation(layout, spaced, now.Location())
		// Go takes the abbreviation of any other zone for UTC.
		if err == nil && (!strings.HasSuffix(layout, "MST") || at.Location() == now.Location() || at.Location() == time.UTC) {
			return at, nil
		}
	}
	return time.Time{}, misusef(`%s %.60q is not a time; write it like 12h, 7d, 2027-01-02 or "2027-01-02 03:00"`, flag, text)
}

func (f historyFilter) wants(kind record.Kind) bool {
	return len(f.kinds) == 0 || slices.Contains(f.kinds, kind)
}

func (f historyFilter) apply(id view.ID, stored record.History) shownHistory {
	shown := shownHistory{Workload: id, Items: []shownEntry{}, Dropped: map[record.Kind]time.Time{}}
	for _, entry := range stored.Entries {
		// A release counts for as long as it lasted.
		lasted := entry.Release != nil && (entry.Release.Outcome == record.UnderWay || !entry.Release.Ended.Before(f.since))
		if f.wants(entry.Kind()) && (lasted || !entry.At.Before(f.since)) && (f.until.IsZero() || !entry.At.After(f.until)) {
			shown.Items = append(shown.Items, shownEntry{entry.Kind(), entry, entry.Words(f.zone)})
		}
	}
	from := f.since
	if f.last > 0 && len(shown.Items) > f.last {
		shown.Items = shown.Items[len(shown.Items)-f.last:]
		from = shown.Items[0].At
	}
	for kind, until := range stored.Dropped {
		if f.wants(kind) && !until.Before(from) {
			shown.Dropped[kind] = until
		}
	}
	return shown
}
