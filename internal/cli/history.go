package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/history/record"
	"evenkeel.dev/evenkeel/internal/inspect/view"
)

// shownEntry is an entry as -o json shows it.
type shownEntry struct {
	Kind record.Kind `json:"kind"`
	record.Entry
	Words record.Words `json:"words"`
}

// shownHistory is a workload's history, as far as the flags ask for it.
type shownHistory struct {
	Workload view.ID                   `json:"workload"`
	Items    []shownEntry              `json:"items"`
	Dropped  map[record.Kind]time.Time `json:"dropped,omitempty"`
}

func newHistory(connection *connection) *cobra.Command {
	selection, output := &selection{connection: connection}, asText
	var flags historyFlags
	cmd := &cobra.Command{
		Use:   "history KIND/NAME",
		Short: "List a workload's releases, who gave each command, and why it changed size",
		Example: "  evenkeel history deployment/web -n shop\n" +
			"  evenkeel history web --since 12h --only sizes",
		ValidArgsFunction: selection.complete(false),
		RunE: talking(func(cmd *cobra.Command, args []string) error {
			ref, err := parseOne(args)
			if err != nil {
				return err
			}
			filter, err := flags.filter(time.Now())
			if err != nil {
				return err
			}
			id, stored, err := readHistory(cmd, selection, ref)
			if err != nil && !errors.Is(err, record.ErrNone) {
				return err
			}
			shown := filter.apply(id, stored)
			switch {
			case err != nil:
				remark(cmd, "%s has no history yet. One begins with its next release, command or change of size, unless Evenkeel's history is off.", id)
			case len(shown.Items) == 0:
				remark(cmd, "None of the %d entries of %s is as asked.", len(stored.Entries), id)
			}
			return emit(cmd.OutOrStdout(), output, shown, func(p *page) { layoutHistory(p, shown, filter.zone) })
		}),
	}
	output.bind(cmd)
	flags.bind(cmd)
	return cmd
}

func readHistory(cmd *cobra.Command, selection *selection, ref reference) (view.ID, record.History, error) {
	sc, id, err := selection.openOne(cmd, ref)
	if err != nil {
		return id, record.History{}, err
	}
	stored, err := record.Read(cmd.Context(), sc.client, record.Workload{Kind: id.GroupKind(), Namespace: id.Namespace, Name: id.Name})
	if err != nil {
		err = fmt.Errorf("%s: %w", id, err)
	}
	return id, stored, err
}

func layoutHistory(p *page, shown shownHistory, zone *time.Location) {
	if len(shown.Items) == 0 {
		return
	}
	const layout = "2006-01-02 15:04:05 MST"
	rows := [][]cell{{bold.of("TIME"), bold.of("WHAT"), bold.of("WHO"), bold.of("WHY")}}
	for _, item := range shown.Items {
		what, who := plain, plain.of("%s", item.Words.Who)
		if item.Problem() {
			what = red
		} else if item.Release != nil {
			what = cyan
		}
		if item.Words.Who == "" {
			who = faint.of("-")
		}
		rows = append(rows, []cell{faint.of("%s", item.At.In(zone).Format(layout)), what.of("%s", item.Words.What), who, plain.of("%s", item.Words.Why)})
	}
	if len(shown.Dropped) > 0 {
		var kinds []string
		for kind, until := range shown.Dropped {
			kinds = append(kinds, fmt.Sprintf("%ss until %s", kind, until.In(zone).Format(layout)))
		}
		slices.Sort(kinds)
		p.line(faint.of("No longer kept: %s.", strings.Join(kinds, ", ")))
	}
	p.table("", rows)
}
