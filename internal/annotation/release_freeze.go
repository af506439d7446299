package annotation

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
	"evenkeel.dev/evenkeel/internal/freeze"
)

const (
	fieldReleaseWindow = "window"
	fieldFreeze        = "freeze"
	fieldFreezeReason  = "freezeReason"
)

// The keys that say when a release may move forward. They stand on a Namespace too.
const (
	KeyWindow       = releasePrefix + fieldReleaseWindow
	KeyFreeze       = releasePrefix + fieldFreeze
	KeyFreezeReason = releasePrefix + fieldFreezeReason
)

const (
	maxWindows = 20
	// maxReason is how much of a freeze's reason is shown.
	maxReason = 200
)

var freezeFields = []string{fieldReleaseWindow, fieldFreeze, fieldFreezeReason}

// isFreeze also holds for a misspelling of freeze or window, which must hold releases as the real key would.
func (k key) isFreeze() bool {
	const edits = 2
	near := func(text, meant string) bool {
		return len(text) <= len(meant)+edits && distance(strings.ToLower(text), meant) <= edits
	}
	underRelease := near(k.kind, kindRelease) || k.kind == "" && !k.legacy
	return underRelease && (near(k.field, fieldFreeze) || near(k.field, fieldReleaseWindow) ||
		strings.EqualFold(k.field, "frozen") || strings.EqualFold(k.field, fieldFreezeReason))
}

// Freeze returns the keys among ks that say when a release may move forward, or nil.
func (ks Keys) Freeze() Keys { return ks.filter(key.isFreeze) }

// ParseFreeze reads the freeze and the windows of one object, which place names. Where several layers give a key, the last wins.
func ParseFreeze(place string, layers ...Keys) (freeze.Rules, Faults) {
	var r releaseReader
	for _, keys := range layers {
		r.addRelease(keys.Freeze(), "")
	}
	rules := r.freezeRules()
	rules.Place, rules.Fault = place, r.faults.FirstFatal()
	return rules, r.faults
}

func (r *releaseReader) freezeRules() (rules freeze.Rules) {
	g := r.group(releaseSubject)
	rules.Freeze, _ = read(r, g[fieldFreeze], parseFreeze)
	rules.Windows, _ = read(r, g[fieldReleaseWindow], parseWindows)
	rules.Reason = printable(g[fieldFreezeReason].value, maxReason)
	for _, s := range []setting{g[fieldFreeze], g[fieldReleaseWindow]} {
		for _, text := range windowTexts(s.value) {
			for _, warning := range schedule.Warnings(text) {
				r.warn(s, "%s", warning)
			}
		}
	}
	if s := g[fieldFreezeReason]; s.given() && !g[fieldFreeze].given() {
		r.warn(s, `freezes nothing by itself; add %s: "true", or remove this key`, KeyFreeze)
	}
	return rules
}

// windowTexts does not split at commas, since a window may have some.
func windowTexts(text string) []string { return split(text, ";\n") }

func parseWindows(text string) ([]schedule.Window, error) {
	list := windowTexts(text)
	switch {
	case len(list) == 0:
		return nil, errors.New(`is empty; write it like "Mon-Thu 09:00-16:00 Europe/Berlin", or remove this key`)
	case len(list) > maxWindows:
		return nil, fmt.Errorf("has %d windows; use at most %d", len(list), maxWindows)
	}
	windows := make([]schedule.Window, len(list))
	for i, item := range list {
		var err error
		if windows[i], err = schedule.ParseWindow(item); err != nil && len(list) > 1 {
			return nil, fmt.Errorf("has %q as window %d, which %w", shorten(item, 40), i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	return windows, nil
}

func parseFreeze(text string) (freeze.Freeze, error) {
	if pause, err := parsePause(text); err == nil {
		return freeze.Freeze{Endless: pause.On && pause.Until.IsZero(), Until: pause.Until}, nil
	}
	during, err := parseWindows(text)
	// The faults of a window help only where one was meant: in several words, which are no date and time of day.
	_, notTime := time.Parse("2006-01-02 15:04", text[:min(len(text), len("2006-01-02 15:04"))])
	if err != nil && (!strings.Contains(text, " ") || notTime == nil && !strings.Contains(text, ";")) {
		err = errors.New(`is not a freeze; write "true", an end time with its zone, like "2027-01-04T09:00:00+01:00", ` +
			`or dates with a zone, like "2026-12-24..2027-01-03 Europe/Berlin"`)
	}
	return freeze.Freeze{During: during}, err
}
