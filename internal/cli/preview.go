package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/inspect/preview"
	"evenkeel.dev/evenkeel/internal/inspect/view"
)

// previewFlags are those that render and lint share.
type previewFlags struct {
	connection      *connection
	files, profiles []string
	api, at         string
}

func (f *previewFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil, `file, folder, or "-" for standard input; may be repeated`)
	cmd.Flags().StringArrayVar(&f.profiles, "profiles", nil, "file with the profiles ConfigMap, if that is not among the manifests")
	cmd.Flags().StringVar(&f.api, "metrics-api", "auto",
		"how queries reach the HPA: adapter, external, custom, or auto (adapter unless a key needs more)")
	cmd.Flags().StringVar(&f.at, "at", "", "RFC 3339 time at which to read schedules, freezes and windows (default: now)")
}

// run takes further arguments as files, so that a shell's "-f *.yaml" works.
func (f *previewFlags) run(cmd *cobra.Command, args []string) (result preview.Result, err error) {
	options := preview.Options{Now: time.Now(), Namespace: f.connection.overrides.Context.Namespace}
	switch api := plan.MetricsAPI(strings.ToLower(f.api)); api {
	case plan.ViaAdapter, plan.ViaExternal, plan.ViaCustom:
		options.API = api
	case "auto":
	default:
		return result, misusef("--metrics-api %q: use adapter, external, custom or auto", f.api)
	}
	if f.at != "" {
		if options.Now, err = time.Parse(time.RFC3339, f.at); err != nil {
			return result, misusef("--at %q: write it like 2027-03-01T09:00:00Z", f.at)
		}
	}
	if len(f.files)+len(args) == 0 {
		return result, misusef(`name the manifests with -f FILE, -f FOLDER or -f -`)
	}
	set, profiles, err := loadManifests(append(f.files, args...), f.profiles, cmd.InOrStdin())
	if err != nil {
		return result, err
	}
	options.Profiles = profiles
	return preview.Run(set, options), nil
}

func newRender(connection *connection) *cobra.Command {
	flags, output := previewFlags{connection: connection}, ""
	cmd := &cobra.Command{
		Use:     "render -f FILE",
		Short:   "Print what the annotations in manifests produce, with no cluster",
		Example: "  helm template web ./chart | evenkeel render -f -",
		RunE: func(cmd *cobra.Command, args []string) error {
			if output = strings.ToLower(output); output != "yaml" && output != "json" {
				return misusef("--output %q: use yaml or json", output)
			}
			result, err := flags.run(cmd, args)
			if err != nil {
				return err
			}
			if err := printObjects(cmd.OutOrStdout(), result.Objects, output); err != nil {
				return err
			}
			for _, note := range result.Notes {
				cmd.PrintErrln(note)
			}
			for _, finding := range result.Findings {
				cmd.PrintErrln(finding)
			}
			if result.Annotated == 0 && len(result.Findings) == 0 {
				cmd.PrintErrln("No object carries Evenkeel's annotations.")
			}
			return verdict(result, false)
		},
	}
	flags.bind(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "yaml", "yaml or json")
	return cmd
}

func newLint(connection *connection) *cobra.Command {
	flags, output, strict := previewFlags{connection: connection}, "", false
	cmd := &cobra.Command{
		Use:     "lint -f FILE",
		Short:   "Report faulty annotations, Rollouts and analysis templates, with file and line",
		Example: "  evenkeel lint -f manifests/",
		RunE: func(cmd *cobra.Command, args []string) error {
			if output = strings.ToLower(output); output != "text" && output != "json" {
				return misusef("--output %q: use text or json", output)
			}
			result, err := flags.run(cmd, args)
			if err != nil {
				return err
			}
			if err := printFindings(cmd.OutOrStdout(), result, output); err != nil {
				return err
			}
			return verdict(result, strict)
		},
	}
	flags.bind(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

// verdict gives the exit status.
func verdict(result preview.Result, strict bool) error {
	if result.Count(preview.Error) > 0 || (strict && len(result.Findings) > 0) {
		return errReported
	}
	return nil
}

func printFindings(out io.Writer, result preview.Result, output string) error {
	if output == "json" {
		return writeJSON(out, struct {
			Annotated int               `json:"annotated"`
			Verified  int               `json:"verified"`
			Findings  []preview.Finding `json:"findings"`
		}{result.Annotated, result.Verified, append([]preview.Finding{}, result.Findings...)})
	}
	checked := view.Count(result.Annotated, "annotated object")
	if result.Verified > 0 {
		checked += ", " + view.Count(result.Verified, "Argo object")
	}
	var text strings.Builder
	for _, finding := range result.Findings {
		fmt.Fprintln(&text, finding)
	}
	_, err := fmt.Fprintf(out, "%s%s, %s, %s\n", &text, checked,
		view.Count(result.Count(preview.Error), "error"), view.Count(result.Count(preview.Warning), "warning"))
	return err
}

// printObjects prints YAML documents, or a JSON List. It leaves out the empty status.
func printObjects(out io.Writer, objects []runtime.Object, output string) error {
	items := []map[string]any{}
	for _, object := range objects {
		item, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return err
		}
		delete(item, "status")
		items = append(items, item)
	}
	if output == "json" {
		return writeJSON(out, map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	}
	for _, item := range items {
		text, err := yaml.Marshal(item)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}
