package cli

import (
	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/inspect/view"
)

func newExplain(connection *connection) *cobra.Command {
	selection, output := &selection{connection: connection}, asText
	cmd := &cobra.Command{
		Use:               "explain KIND/NAME",
		Short:             "Say why a workload has this many pods, and what it is waiting for",
		Example:           "  evenkeel explain deployment/web -n shop",
		ValidArgsFunction: selection.complete(false),
		RunE: talking(func(cmd *cobra.Command, args []string) error {
			ref, err := parseOne(args)
			if err != nil {
				return err
			}
			sc, id, err := selection.openOne(cmd, ref)
			if err != nil {
				return err
			}
			detail, err := sc.Detail(cmd.Context(), id)
			if err != nil {
				return err
			}
			return emit(cmd.OutOrStdout(), output, detail, func(p *page) { layoutExplanation(cmd, p, detail) })
		}),
	}
	output.bind(cmd)
	return cmd
}

func layoutExplanation(cmd *cobra.Command, p *page, d *view.Detail) {
	layoutTitle(p, d)
	var topic view.Topic
	for _, sentence := range d.Explanation {
		if sentence.Topic != topic {
			topic = sentence.Topic
			p.line()
			p.line(bold.of("%s", map[view.Topic]string{view.TopicSize: "Size", view.TopicRelease: "Release"}[topic]))
		}
		if sentence.Warning {
			p.paragraph(red.of("! "), yellow.of("%s", sentence.Text))
		} else {
			p.paragraph(plain.of("  "), plain.of("%s", sentence.Text))
		}
		// A comment, so that the whole line can be pasted.
		var rows [][]cell
		for _, command := range sentence.Commands {
			rows = append(rows, []cell{cyan.of("%s", typed(cmd, command.Line)), faint.of("# %s", command.Effect)})
		}
		p.table("      ", rows)
	}
	layoutGaps(p, d)
}
