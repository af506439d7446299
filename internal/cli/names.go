package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/inspect/view"
)

// reference is a workload as the user named it. kind is empty for a bare name.
type reference struct{ kind, name string }

func (r reference) String() string {
	return strings.TrimPrefix(strings.ToLower(r.kind)+"/"+r.name, "/")
}

// wellKnown returns the kind that one of kubectl's spellings stands for. It is "" for any other, and for a namesake in another group.
func wellKnown(word string) string {
	word, suffix, qualified := strings.Cut(strings.ToLower(word), ".")
	for _, k := range []struct{ kind, short, group string }{
		{"Deployment", "deploy", "apps"}, {"StatefulSet", "sts", "apps"}, {"ReplicaSet", "rs", "apps"}, {"ReplicationController", "rc", ""},
		{"Rollout", "ro", "argoproj.io"}, {"AnalysisRun", "ar", "argoproj.io"}, {"Experiment", "exp", "argoproj.io"},
	} {
		lower := strings.ToLower(k.kind)
		if (word == lower || word == lower+"s" || word == k.short) && (!qualified || view.InGroup(suffix, k.group)) {
			return k.kind
		}
	}
	return ""
}

// parseReferences reads NAME, KIND/NAME and, as kubectl does, KIND NAME...
func parseReferences(args []string) (refs []reference, err error) {
	var shared string
	if len(args) > 1 && !strings.Contains(args[0], "/") {
		if kind, _, _ := strings.Cut(args[0], "."); wellKnown(kind) != "" {
			shared, args = args[0], args[1:]
		}
	}
	for _, arg := range args {
		ref := reference{shared, strings.TrimSpace(arg)}
		if kind, name, found := strings.Cut(ref.name, "/"); found {
			ref = reference{kind, name}
		}
		if known := wellKnown(ref.kind); known != "" {
			ref.kind = known
		}
		if ref.name = strings.ToLower(ref.name); len(validation.IsDNS1123Subdomain(ref.name)) > 0 {
			return nil, misusef("%.80q is not a workload's name; write NAME or KIND/NAME, such as deployment/web", arg)
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// parseOne is parseReferences for a command about one workload.
func parseOne(args []string) (reference, error) {
	refs, err := parseReferences(args)
	switch {
	case err != nil:
		return reference{}, err
	case len(refs) != 1:
		return reference{}, misusef("name one workload, such as deployment/web")
	}
	return refs[0], nil
}

// selection holds the flags that choose workloads.
type selection struct {
	*connection
	everywhere bool
	labels     string
	group      string
}

// bindGroup is for the commands that take a whole group.
func (s *selection) bindGroup(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.group, "group", "", "choose the members of this release group, in place of names")
	// Registering fails only for a flag that is missing or has a function.
	_ = cmd.RegisterFlagCompletionFunc("group", s.completeGroup)
}

// parseGroup checks that a group is all that is chosen. Letter case does not count, as in the annotation.
func (s *selection) parseGroup(cmd *cobra.Command, refs []reference) error {
	switch s.group = strings.ToLower(strings.TrimSpace(s.group)); {
	case len(refs) > 0 || cmd.Flags().Changed("selector"):
		return misusef("give only one of names, --selector and --group")
	case s.everywhere:
		return misusef("a group belongs to one namespace; use -n in place of -A")
	case s.group == "" || len(validation.IsValidLabelValue(s.group)) > 0:
		return misusef("--group %.80q is not the name of a group; write it like checkout", s.group)
	}
	return nil
}

const nothingChosen = "name a Rollout, a Deployment or a StatefulSet, or choose some with --selector"

func (s *selection) bind(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&s.everywhere, "all-namespaces", "A", false, "look in every namespace")
	cmd.Flags().StringVarP(&s.labels, "selector", "l", "", "choose by label, such as app=web")
}

// parse checks that names, labels and a group are not mixed. The selector is nil without --selector.
func (s *selection) parse(cmd *cobra.Command, args []string) ([]reference, labels.Selector, error) {
	refs, err := parseReferences(args)
	switch {
	case err != nil:
		return nil, nil, err
	case cmd.Flags().Changed("group"):
		return nil, nil, s.parseGroup(cmd, refs)
	case len(refs) > 0 && s.everywhere:
		return nil, nil, misusef("a name belongs to one namespace; use -n in place of -A")
	case !cmd.Flags().Changed("selector"):
		return refs, nil, nil
	case len(refs) > 0:
		return nil, nil, misusef("give either names or --selector, not both")
	case strings.TrimSpace(s.labels) == "": // An unset shell variable must not choose everything.
		return nil, nil, misusef("--selector is empty; write it like app=web")
	}
	selector, err := labels.Parse(s.labels)
	if err != nil {
		return nil, nil, misusef("--selector %q: %v; write it like app=web", s.labels, err)
	}
	return nil, selector, nil
}

// complete offers the names of workloads to the shell. A cluster that is slow or down offers none.
func (s *selection) complete(onlyReleases bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		sc, err := s.open(ctx)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		for _, row := range sc.Summaries() {
			name := row.Name
			if !strings.HasPrefix(name, prefix) || len(sc.Named(row.Namespace, name)) > 1 {
				name = row.Ref()
			}
			if strings.HasPrefix(name, prefix) && !slices.Contains(args, name) && (row.Release != nil || !onlyReleases) {
				names = append(names, cobra.CompletionWithDesc(name, row.Kind+", "+string(row.Badge)))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (s *selection) completeGroup(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	sc, err := s.open(ctx)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return sc.Groups(sc.namespace), cobra.ShellCompDirectiveNoFileComp
}
