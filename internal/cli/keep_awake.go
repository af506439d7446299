package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/action"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/kube"
)

var namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")

type keepAwakeCommand struct {
	selection
	output        format
	until, length string
	off           bool
}

// keptAwake is what became of the command for one workload or Namespace.
type keptAwake struct {
	outcome
	Until time.Time `json:"until,omitzero"`
	// Warning says why the command may not do what its user wants.
	Warning string `json:"warning,omitempty"`
}

// sleeper is a workload or a Namespace to write to.
type sleeper struct {
	kind schema.GroupVersionKind
	key  kube.Key
	// label names it in the output.
	label, warning string
}

func newKeepAwake(connection *connection) *cobra.Command {
	c := &keepAwakeCommand{selection: selection{connection: connection}}
	cmd := &cobra.Command{
		Use:   "keep-awake (NAME... | namespace/NAME) (--until TIME | --for DURATION | --off)",
		Short: "Keep a workload, or all in a namespace, from sleeping until a given time",
		Long: `Keep a workload, or all in a namespace, from sleeping until a given time.

One that Evenkeel has put to sleep is woken, and until then no window with maxReplicas "0" counts.
This sets the annotation evenkeel.dev/awakeUntil, and nothing else.`,
		Example: `  evenkeel keep-awake web --for 2h
  evenkeel keep-awake namespace/staging --until 23:00
  evenkeel keep-awake namespace/staging --off`,
		ValidArgsFunction: c.complete(false),
		RunE:              talking(c.run),
	}
	c.bind(cmd)
	c.output.bind(cmd)
	cmd.Flags().StringVar(&c.until, "until", "", `when it may sleep again, such as 18:00, "Mon 9am" or "2027-01-02 09:00"; in your time zone unless one follows`)
	cmd.Flags().StringVar(&c.length, "for", "", "how long to keep it awake, such as 2h or 3d")
	cmd.Flags().BoolVar(&c.off, "off", false, "let it sleep again now")
	return cmd
}

// end returns the time that the flags ask for, which is zero for --off.
func (c *keepAwakeCommand) end(cmd *cobra.Command, now time.Time) (end time.Time, err error) {
	var given string
	switch until, length := cmd.Flags().Changed("until"), cmd.Flags().Changed("for"); {
	case c.off && !until && !length:
		return time.Time{}, nil
	case c.off || until == length:
		return time.Time{}, misusef("give one of --until, --for and --off, such as --for 2h")
	case until:
		given = fmt.Sprintf("--until %.80q", c.until)
		end, err = parseMoment(c.until, now)
	default:
		var span time.Duration
		span, err = parseLength(c.length)
		given, end = fmt.Sprintf("--for %.80q", c.length), now.Add(span)
	}
	switch end = end.Truncate(time.Second); {
	case err != nil:
		return time.Time{}, misusef("%s %v", given, err)
	case !end.After(now):
		return time.Time{}, misusef("%s is %s, which has passed; give a later time, or --off to let it sleep", given, inFull(end))
	case end.Sub(now) > farthest:
		return time.Time{}, misusef("%s is more than a year away; for good, change its schedules, or annotate it with evenkeel.dev/include=none", given)
	}
	return end, nil
}

func inFull(t time.Time) string {
	if t.Second() != 0 {
		return t.Format("Mon 2 Jan 2006 15:04:05 MST")
	}
	return t.Format("Mon 2 Jan 2006 15:04 MST")
}

func (c *keepAwakeCommand) run(cmd *cobra.Command, args []string) error {
	now := time.Now()
	end, err := c.end(cmd, now)
	if err != nil {
		return err
	}
	targets, err := c.targets(cmd, args)
	if err != nil {
		return err
	}
	cluster, _, err := c.connect(c.everywhere)
	if err != nil {
		return err
	}
	var results []keptAwake
	for _, target := range targets {
		result := keptAwake{outcome: outcome{Kind: target.kind.Kind, Namespace: target.key.Namespace, Name: target.key.Name}}
		result.Changed, err = action.New(cluster).KeepAwake(cmd.Context(), target.kind, target.key, end)
		switch {
		case err != nil:
			result.Error = target.label + ": " + advise(err).Error()
			remark(cmd, "error: %s", result.Error)
		case !c.off:
			result.Until, result.Message = end, fmt.Sprintf("kept awake until %s (in %s)", inFull(end), view.Brief(end.Sub(now.Truncate(time.Second))))
		case result.Changed:
			result.Message = "no longer kept awake"
		default:
			result.Message = "was not kept awake"
		}
		if err == nil && c.output == asText {
			fmt.Fprintln(cmd.OutOrStdout(), clean(target.label+": "+result.Message))
		}
		if err == nil && target.warning != "" {
			result.Warning = target.warning
			remark(cmd, "warning: %s: %s", target.label, target.warning)
		}
		results = append(results, result)
	}
	if err := emit(cmd.OutOrStdout(), c.output, listOf(results), func(*page) {}); err != nil {
		return err
	}
	if slices.ContainsFunc(results, func(r keptAwake) bool { return r.Error != "" }) {
		return errReported
	}
	return nil
}

func (c *keepAwakeCommand) targets(cmd *cobra.Command, args []string) ([]sleeper, error) {
	if name, found := namespaceIn(args); found {
		return c.wholeNamespace(cmd, name)
	}
	refs, selector, err := c.parse(cmd, args)
	if err != nil {
		return nil, err
	}
	if len(refs) == 0 && selector == nil {
		return nil, misusef("name a workload, or a whole namespace as namespace/NAME, or choose some with --selector")
	}
	sc, err := c.open(cmd.Context())
	if err != nil {
		return nil, err
	}
	ids, err := chosenBy(cmd, sc, refs, selector)
	if err != nil {
		return nil, err
	}
	targets := make([]sleeper, len(ids))
	for i, id := range ids {
		targets[i] = c.workload(cmd, sc, id)
	}
	return targets, nil
}

// namespaceIn reads "namespace/NAME" and "namespace NAME", under kubectl's spellings of that kind.
func namespaceIn(args []string) (name string, found bool) {
	kind, name, found := strings.Cut(strings.ToLower(strings.Join(args, "/")), "/")
	return name, found && slices.Contains([]string{"namespace", "namespaces", "ns"}, kind)
}

func chosenBy(cmd *cobra.Command, sc *workloads, refs []reference, selector labels.Selector) (ids []view.ID, _ error) {
	for _, ref := range refs {
		id, err := sc.resolve(cmd, ref)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	if selector == nil {
		return ids, nil
	}
	for _, row := range sc.matching(selector) {
		if row.Sleep != nil {
			ids = append(ids, row.ID)
		}
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("no workload that sleeps in %s has the labels %s; see what there is with: %s", sc.where(), selector, typed(cmd, "evenkeel status -A"))
	}
	return ids, nil
}

func (c *keepAwakeCommand) wholeNamespace(cmd *cobra.Command, name string) ([]sleeper, error) {
	switch flag := c.overrides.Context.Namespace; {
	case len(validation.IsDNS1123Label(name)) > 0 || c.everywhere || cmd.Flags().Changed("selector"):
		return nil, misusef("name one namespace and nothing else, such as namespace/staging")
	case flag != "" && flag != name:
		return nil, misusef("namespace/%s and --namespace %s disagree; leave the flag out", name, flag)
	}
	c.overrides.Context.Namespace = name
	target := sleeper{kind: namespaceKind, key: kube.Key{Name: name}, label: "namespace/" + name}
	// The right to annotate the Namespace is enough. The workloads are read only for the warning.
	if sc, err := c.open(cmd.Context()); err == nil && len(sc.Gaps()) == 0 {
		target.warning = c.namespaceWarning(sc)
	}
	return []sleeper{target}, nil
}

func (c *keepAwakeCommand) namespaceWarning(sc *workloads) string {
	var sleepers int
	var others []string
	for _, row := range sc.Summaries() {
		if row.Sleep == nil {
			continue
		}
		sleepers++
		if c.off && sc.KeptAwakeItself(row.Sleep.KeysOn) || !c.off && (obstacle(row) != "" || sc.OptsOut(row.Sleep.KeysOn)) {
			others = append(others, row.Ref())
		}
	}
	switch {
	case sleepers == 0 && !c.off:
		return "this has no effect, as nothing in it is ever put to sleep"
	case len(others) == 0:
		return ""
	case c.off:
		return "these are still kept awake by their own annotation: " + strings.Join(others, ", ")
	}
	return "this does not wake those that are paused, were scaled to zero by hand or have include: none: " + strings.Join(others, ", ")
}

func (c *keepAwakeCommand) workload(cmd *cobra.Command, sc *workloads, id view.ID) sleeper {
	row, _ := sc.Summary(sc.ReleaseOf(id)) // One that is not listed does not sleep.
	if row.Sleep != nil {
		id = row.Sleep.KeysOn
	}
	target := sleeper{key: kube.Key{Namespace: id.Namespace, Name: id.Name}, label: id.String()}
	for _, kind := range sc.Kinds() {
		if kind.GroupKind() == id.GroupKind() {
			target.kind = id.GroupKind().WithVersion(kind.Version)
		}
	}
	if c.everywhere {
		target.label += " in " + id.Namespace
	}
	switch {
	case c.off && sc.KeptAwakeByTemplate(id):
		target.warning = "its pod template has the annotation too, and that still keeps it awake"
	case c.off && row.Sleep != nil && sc.NamespaceKeptAwake(id.Namespace) && !sc.OptsOut(id):
		target.warning = "its namespace is still kept awake; to end that, run: " + typed(cmd, "evenkeel keep-awake namespace/"+id.Namespace+" --off")
	case c.off:
	case row.Sleep != nil:
		target.warning = obstacle(row)
	case sc.SeesSleep(id.Namespace):
		target.warning = "this has no effect, as nothing puts it to sleep"
	}
	return target
}

// obstacle says why a workload that may sleep would stay at zero all the same, or returns "".
func obstacle(row view.Summary) string {
	switch {
	case row.Desired > 0:
		return ""
	case !row.Sleep.Asleep:
		return "this does not wake it, as it was scaled to zero by hand; scale it to 1 or more"
	case row.Sleep.Paused:
		return "this does not wake it while its autoscaling is paused; remove evenkeel.dev/paused"
	}
	return ""
}
