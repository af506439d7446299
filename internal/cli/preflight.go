package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/inspect/preflight"
	"evenkeel.dev/evenkeel/internal/inspect/view"
)

func newPreflight(connection *connection) *cobra.Command {
	var output format
	var valuesFiles []string
	var everywhere bool
	var configNamespace string
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Report what Evenkeel would change in this cluster, or could not run",
		Long: `Report what Evenkeel would change in this cluster, or could not run. It changes nothing.

For each of KEDA's ScaledObjects it prints the annotations and sources that take its place, and names what has no equivalent.

It looks at every namespace unless -n names one. The exit status is 1 if there is a change or a problem.`,
		Example: "  evenkeel preflight --values my-values.yaml",
		Args:    cobra.NoArgs,
		RunE: talking(func(cmd *cobra.Command, _ []string) error {
			values, err := readValues(valuesFiles)
			if err != nil {
				return err
			}
			cluster, _, err := connection.connect(everywhere || connection.overrides.Context.Namespace == "")
			if err != nil {
				return err
			}
			findings, err := preflight.Run(cmd.Context(), cluster, preflight.Options{Values: values, ConfigNamespace: configNamespace})
			if err != nil {
				return err
			}
			tally := map[preflight.Level]int{}
			for _, finding := range findings {
				tally[finding.Level]++
			}
			err = emit(cmd.OutOrStdout(), output, listOf(findings), func(p *page) {
				layoutFindings(p, findings)
				p.line(bold.of("%s, %s", view.Count(tally[preflight.Change], "change"), view.Count(tally[preflight.Problem], "problem")))
			})
			if err == nil && tally[preflight.Change]+tally[preflight.Problem] > 0 {
				return errReported
			}
			return err
		}),
	}
	output.bind(cmd)
	cmd.Flags().StringArrayVar(&valuesFiles, "values", nil, "file of the chart values that you plan to install with; may be repeated")
	cmd.Flags().StringVar(&configNamespace, "config-namespace", "",
		"namespace that has Argo Rollouts' ConfigMaps of plugins and notifications now (default: Argo's, or else Evenkeel's)")
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "look in every namespace, as is the default without -n")
	return cmd
}

func layoutFindings(p *page, findings []preflight.Finding) {
	inks := map[preflight.Level]ink{preflight.OK: green, preflight.Note: blue, preflight.Change: yellow, preflight.Problem: red}
	for i, f := range findings {
		if i == 0 || f.Topic != findings[i-1].Topic {
			p.line(bold.of("%s", f.Topic))
		}
		text := plain.of("%s", f.Message)
		if f.Namespace != "" {
			text = plain.of("%s in %s: %s", f.Object, f.Namespace, f.Message)
		} else if f.Object != "" {
			text = plain.of("%s: %s", f.Object, f.Message)
		}
		p.paragraph(inks[f.Level].of("  %-9s", f.Level), text)
		for line := range strings.Lines(f.YAML()) {
			p.line(plain.of("%13s%s", "", line)) // It is not folded, so that it can be pasted.
		}
		if i == len(findings)-1 || f.Topic != findings[i+1].Topic {
			p.line()
		}
	}
}
