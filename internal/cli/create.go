package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
)

func newCreate(connection *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use: "create", Short: "Start an analysis by hand",
		RunE: func(*cobra.Command, []string) error { return misusef("write: create analysisrun --from TEMPLATE") },
	}
	cmd.AddCommand(newCreateRun(connection))
	return cmd
}

// createRunFlags have the names that Argo Rollouts' kubectl plugin gives them.
type createRunFlags struct {
	from, fromFile                 string
	global                         bool
	arguments                      []string
	name, generateName, instanceID string
}

func newCreateRun(connection *connection) *cobra.Command {
	var flags createRunFlags
	cmd := &cobra.Command{
		Use:     "analysisrun (--from TEMPLATE | --from-file FILE)",
		Aliases: []string{"ar"},
		Short:   "Start an AnalysisRun from a template",
		Long: `Start an AnalysisRun from a template. It affects no release, so it is a way to try a template.

The templates that it includes are read from the cluster. The command does not wait for the verdict.`,
		Example: "  evenkeel create analysisrun --from error-rate -a service=web",
		Args:    cobra.NoArgs,
		RunE:    talking(func(cmd *cobra.Command, _ []string) error { return flags.create(cmd, connection) }),
	}
	cmd.Flags().StringVar(&flags.from, "from", "", "name of a template in the cluster")
	cmd.Flags().StringVar(&flags.fromFile, "from-file", "", `file with one template, or "-" for standard input`)
	cmd.Flags().BoolVar(&flags.global, "global", false, "--from names a ClusterAnalysisTemplate")
	cmd.Flags().StringArrayVarP(&flags.arguments, "argument", "a", nil, "NAME=VALUE of an argument; may be repeated")
	cmd.Flags().StringVar(&flags.name, "name", "", "name of the run")
	cmd.Flags().StringVar(&flags.generateName, "generate-name", "", "start of the run's name (default: the template's name and a hyphen)")
	cmd.Flags().StringVar(&flags.instanceID, "instance-id", "", "instance id of the controller that is to run it (default: the template's)")
	cmd.MarkFlagsOneRequired("from", "from-file")
	cmd.MarkFlagsMutuallyExclusive("from", "from-file")
	cmd.MarkFlagsMutuallyExclusive("name", "generate-name")
	return cmd
}

func (f *createRunFlags) create(cmd *cobra.Command, connection *connection) error {
	args, err := parseArguments(f.arguments)
	if err != nil {
		return err
	}
	if f.from == "" && f.fromFile == "" {
		return misusef("name a template with --from or --from-file")
	}
	source, root := newTemplateSource(), template.Ref{Name: f.from, Cluster: f.global}
	if f.fromFile != "" {
		if root, err = source.readFile(cmd, f.fromFile); err != nil {
			return err
		}
		if !root.Cluster {
			if err := connection.followFile(source.objects[root].GetNamespace()); err != nil {
				return err
			}
		}
	}
	cluster, namespace, err := connection.connect(false)
	if err != nil {
		return err
	}
	if err := source.fetch(cmd.Context(), cluster.Client, namespace, root); err != nil {
		return err
	}
	spec, err := source.set.Build(template.Request{Templates: []template.Ref{root}, Args: args})
	undeclared, missing := source.compare(args)
	if err != nil && len(missing) == 0 {
		return err
	}
	for _, name := range undeclared {
		remark(cmd, "warning: %s has no argument %q, so its value is not used", root, name)
	}
	if err != nil {
		return fmt.Errorf("%w; add -a %s=VALUE", err, strings.Join(missing, "=VALUE -a "))
	}
	run := &v1alpha1.AnalysisRun{ObjectMeta: f.metadata(namespace, source.objects[root]), Spec: spec}
	if err := cluster.Client.Create(cmd.Context(), run); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "analysisrun.argoproj.io/%s created\n", run.Name)
	return err
}

// metadata gives a run the labels and annotations of its template, and so also its instance id.
func (f *createRunFlags) metadata(namespace string, from metav1.Object) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: f.name, Labels: from.GetLabels(), Annotations: from.GetAnnotations()}
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
	if f.name == "" {
		meta.GenerateName = cmp.Or(f.generateName, from.GetName()+"-")
	}
	if f.instanceID != "" {
		metav1.SetMetaDataLabel(&meta, v1alpha1.LabelInstanceID, f.instanceID)
	}
	return meta
}

func parseArguments(texts []string) (args []v1alpha1.Arg, err error) {
	for _, text := range texts {
		name, value, found := strings.Cut(text, "=")
		switch {
		case !found || name == "": // The text is not repeated, as it may be a token.
			return nil, misusef("write each --argument as NAME=VALUE")
		case slices.ContainsFunc(args, func(arg v1alpha1.Arg) bool { return arg.Name == name }):
			return nil, misusef("--argument %s is given twice", name)
		}
		args = append(args, v1alpha1.Arg{Name: name, Value: &value})
	}
	return args, nil
}
