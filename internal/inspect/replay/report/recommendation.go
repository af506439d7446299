package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inspect/replay"
	"evenkeel.dev/evenkeel/internal/inspect/replay/recommend"
	"evenkeel.dev/evenkeel/internal/inspect/view"
)

// Recommendation is the outcome of a search for better settings. Their figures are among the variants.
type Recommendation struct {
	// Budget is the share of the time that may be overloaded, such as 0.01.
	Budget float64 `json:"budget"`
	// Variant names the one that is recommended, or that came closest.
	Variant string `json:"variant"`
	// Found is true if that is within the budget on the fitted days, and Confirmed if it is on the held-out days too.
	Found     bool `json:"found"`
	Confirmed bool `json:"confirmed"`
	// DailyShape is true if the load's days are alike enough for schedules.
	DailyShape  bool     `json:"dailyShape"`
	FittedDays  []string `json:"fittedDays"`
	HeldOutDays []string `json:"heldOutDays"`
	// Proposals has the keys of the recommended variant unless they are the manifest's, and then those of any alternative.
	Proposals []Proposal `json:"proposals"`

	heldOut []time.Time
	// heldOutUnknown is the share of the held-out time that has a gap.
	heldOutUnknown float64
	zoneGiven      bool
}

// Search is what a report needs to know of how a search was asked for.
type Search struct {
	Budget recommend.Budget
	// Manifest is the workload before any flag changed it, and LeftOut names the keys that the replay went without.
	Manifest replay.Workload
	LeftOut  []string
	// ZoneGiven is false if the days are UTC's only because no zone was named.
	ZoneGiven bool
}

// Proposal is all the autoscaling keys that a workload needs for one variant.
type Proposal struct {
	Variant     string            `json:"variant"`
	Annotations map[string]string `json:"annotations"`
	// Also says what else it takes to get the variant's figures.
	Also []string `json:"also,omitempty"`
}

// Score is how a variant did on some of the days.
type Score struct {
	PodHours          float64 `json:"podHours"`
	MinutesOverloaded float64 `json:"minutesOverloaded"`
	MinutesAllowed    float64 `json:"minutesAllowed"`
	WorstShare        float64 `json:"worstShare"`
	SizeChanges       int     `json:"sizeChanges"`
}

func scoreOf(s recommend.Score) *Score {
	return &Score{round(s.PodHours), round(s.MinutesOverloaded), round(s.MinutesAllowed), round(s.Worst.Share), s.SizeChanges}
}

// Yardstick returns what every variant is measured against.
func (r *Report) Yardstick() replay.Yardstick { return r.yardstick }

// OverloadFrom sets the share of the target above which load is an overload. Call it before Add.
func (r *Report) OverloadFrom(share float64) { r.OverloadAbove, r.yardstick.Tolerance = share, share-1 }

// Recommend adds what a search found. It must have started from the last variant.
func (r *Report) Recommend(found *recommend.Recommendation, search Search) error {
	start := &r.Variants[len(r.Variants)-1]
	start.Fitted, start.HeldOut = scoreOf(found.Present.Fitted), scoreOf(found.Present.HeldOut)
	best, earlier := found.Best, start.Changes
	rec := &Recommendation{
		Budget: float64(search.Budget), Variant: start.Name, DailyShape: found.DailyShape, Proposals: []Proposal{}, heldOut: found.HeldOutDays,
		Found: best.Fitted.WithinBudget(), Confirmed: best.Fitted.WithinBudget() && best.HeldOut.WithinBudget(),
		FittedDays: dates(found.FittedDays, time.DateOnly), HeldOutDays: dates(found.HeldOutDays, time.DateOnly),
		heldOutUnknown: best.HeldOut.MinutesUnknown / best.HeldOut.Minutes, zoneGiven: search.ZoneGiven,
	}
	r.Recommendation = rec
	propose := func(name string, c recommend.Candidate) error {
		rec.Proposals = append(rec.Proposals, search.proposal(name, c.Scenario.Workload()))
		if len(c.Changes) == 0 {
			return nil
		}
		if err := r.Add(name, c.Scenario, annotation.Keys(c.Changes).With(earlier)); err != nil {
			return err
		}
		added := &r.Variants[len(r.Variants)-1]
		added.Fitted, added.HeldOut = scoreOf(c.Fitted), scoreOf(c.HeldOut)
		return nil
	}
	if len(best.Changes) > 0 {
		rec.Variant = "Closest"
		if rec.Found {
			rec.Variant = "Recommended"
		}
	}
	if len(best.Changes)+len(earlier) > 0 {
		if err := propose(rec.Variant, best); err != nil {
			return err
		}
	}
	if found.Scheduled != nil && found.Scheduled.Fitted.WithinBudget() {
		return propose("With schedules", *found.Scheduled)
	}
	return nil
}

func (s Search) proposal(name string, w replay.Workload) Proposal {
	p := Proposal{Variant: name, Annotations: w.OwnKeys()}
	for _, leftOut := range s.LeftOut {
		p.Also = append(p.Also, fmt.Sprintf("Keep the keys of %s, which the replay left out.", leftOut))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Manifest.NamespaceAnnotations)) {
		if _, still := w.NamespaceAnnotations[key]; !still {
			p.Also = append(p.Also, fmt.Sprintf("The figures are without the Namespace's %s, which these keys do not switch off.", key))
		}
	}
	if profile := s.Manifest.OwnKeys().Profile(); profile != "" && w.OwnKeys().Profile() == "" {
		p.Also = append(p.Also, fmt.Sprintf("Remove %s/profile, and copy any release keys of the profile %s to the workload.", annotation.Domain, profile))
	}
	return p
}

func dates(days []time.Time, layout string) (texts []string) {
	for _, day := range days {
		texts = append(texts, day.Format(layout))
	}
	return texts
}

// budgetFacts say what a search was asked, if there was one.
func (r *Report) budgetFacts() []Fact {
	rec := r.Recommendation
	if rec == nil {
		return nil
	}
	heldOut := strings.Join(dates(rec.heldOut, "Mon 2 Jan"), ", ")
	if len(rec.heldOut) > 7 {
		heldOut = view.Count(len(rec.heldOut), "day") + " from " + rec.heldOut[0].Format("Mon 2 Jan") + " on"
	}
	return []Fact{
		{"Budget", fmt.Sprintf("overloaded for at most %s of the time, or %s minutes a day", percent(rec.Budget), number(rec.Budget*24*60))},
		{"Held out", fmt.Sprintf("%s. The search saw only the other %s", heldOut, view.Count(len(rec.FittedDays), "day"))},
	}
}

// heldOutRows are the figures of the days that a search did not see, if there was one.
func (r *Report) heldOutRows() []Row {
	if r.Recommendation == nil {
		return nil
	}
	// Changes count from the first variant, as in the other rows. With --set that has no score, and none are shown.
	first := cmp.Or(r.Variants[0].HeldOut, &Score{})
	row := func(label string, part bool, cell func(*Score) string) Row {
		row := Row{Label: label, Part: part}
		for _, v := range r.Variants {
			if v.HeldOut == nil {
				row.Cells = append(row.Cells, "-")
			} else {
				row.Cells = append(row.Cells, cell(v.HeldOut))
			}
		}
		return row
	}
	return []Row{
		row("On the held-out days", false, func(s *Score) string {
			if s.MinutesOverloaded > s.MinutesAllowed {
				return "over budget"
			}
			return "within budget"
		}),
		row("pod-hours", true, func(s *Score) string { return number(s.PodHours) + change(first.PodHours, s.PodHours) }),
		row("minutes overloaded", true, func(s *Score) string { return number(s.MinutesOverloaded) + " of " + number(s.MinutesAllowed) }),
		row("peak", true, func(s *Score) string { return percent(s.WorstShare) + " of target" }),
	}
}

// Verdict says in a few sentences what a search found. It is empty if there was none.
func (r *Report) Verdict() string {
	rec := r.Recommendation
	if rec == nil {
		return ""
	}
	best := r.Variants[slices.IndexFunc(r.Variants, func(v Variant) bool { return v.Name == rec.Variant })]
	var verdict string
	switch {
	case !rec.Found && best.MinutesAtMaximum > best.MinutesOverloaded/2:
		verdict = "No settings that were tried are within the budget. Most of the overload is at the maximum, so raise that, and any schedule's."
	case !rec.Found:
		verdict = "No settings that were tried are within the budget. Try faster start-up or scale-up, less sleep, or a larger budget."
	case !rec.Confirmed:
		verdict = "The cheapest settings are within the budget on the fitted days, but not on the held-out days. " +
			"Those days differ from the others, so record more days before you rely on them."
	case len(rec.Proposals) == 0 || rec.Proposals[0].Variant != rec.Variant:
		verdict = "Keep the present settings. They are within the budget, and none that were tried are clearly cheaper."
	default:
		verdict = "The recommended settings are the cheapest that were found, and are within the budget on the held-out days too."
	}
	switch last := len(rec.Proposals) - 1; {
	case !rec.DailyShape:
		verdict += " The days have too little shape in common for schedules."
	case last >= 0 && rec.Proposals[last].Variant != rec.Variant:
		verdict += " The load has a daily shape, but schedules for it would save under 0.5%, or nothing."
	}
	if rec.Confirmed && rec.heldOutUnknown > 0.1 {
		verdict += fmt.Sprintf(" The load is unknown for %s of the held-out time, so that part confirms nothing.", percent(rec.heldOutUnknown))
	}
	if !rec.zoneGiven {
		verdict += " Days are UTC's. If the load follows a place's clocks, name it with --time-zone, or daylight saving time will blur its shape."
	}
	return verdict
}

// YAML returns the lines to paste into the workload's manifest, in place of its autoscaling keys.
func (p Proposal) YAML() []string {
	lines := []string{"# " + p.Variant + ": put these in place of the workload's autoscaling keys."}
	for _, also := range p.Also {
		lines = append(lines, "# "+also)
	}
	lines = append(lines, "metadata:", "  annotations:")
	// Keys with no subject come first, as in the manual.
	keys := slices.Sorted(maps.Keys(p.Annotations))
	for _, plain := range []bool{true, false} {
		for _, key := range keys {
			if strings.HasPrefix(key, annotation.Domain+"/") == plain {
				lines = append(lines, "    "+key+": "+strconv.Quote(p.Annotations[key])) // Go's escapes are all YAML's too.
			}
		}
	}
	return lines
}
