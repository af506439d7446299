package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	"evenkeel.dev/evenkeel/internal/inspect/replay"
	"evenkeel.dev/evenkeel/internal/inspect/replay/draw"
	"evenkeel.dev/evenkeel/internal/inspect/replay/input"
	"evenkeel.dev/evenkeel/internal/inspect/replay/load"
	replayreport "evenkeel.dev/evenkeel/internal/inspect/replay/report"
)

// chartWriters are by the ending of a file's name.
var chartWriters = map[string]func(io.Writer, *replayreport.Report) error{".html": draw.HTML, ".htm": draw.HTML, ".svg": draw.SVG}

type replayFlags struct {
	connection                    *connection
	files, profiles, set, without []string
	workload, chart               string
	options                       replay.Options
	load                          loadFlags
	recommend                     recommendFlags
	output                        format
}

// settings are one way to annotate the workload.
type settings struct {
	name     string
	scenario *replay.Scenario
	changes  map[string]string
}

// replayed is all that a replay has read and found.
type replayed struct {
	// variants has the manifest's settings, and then those of --set.
	variants  []settings
	recording load.Recording
	// zone is that of --time-zone, or nil.
	zone   *time.Location
	report *replayreport.Report
}

func newReplay(connection *connection) *cobra.Command {
	f := &replayFlags{connection: connection}
	cmd := &cobra.Command{
		Use:   "replay -f FILE (--load FILE | --prometheus-url URL)",
		Short: "Run recorded load against a workload's annotations, with no cluster",
		Long: `Run recorded load against a workload's annotations, with no cluster, and report
what it would have cost and how often the pods would have been overloaded.

The load is a total over all pods for each metric. A gap in it is unknown, not zero.
In the flags that take METRIC=, that part may be left out if there is one metric.`,
		Example: `  evenkeel replay -f web.yaml --load week.csv
  evenkeel replay -f web.yaml --load week.csv --set maxReplicas=20 --set cpu=60 --chart web.html
  evenkeel replay -f web.yaml --load month.csv --recommend --budget 10m/day
  evenkeel replay -f web.yaml --prometheus-url http://localhost:9090 --since 7d`,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.files = append(f.files, args...) // So that a shell's "-f *.yaml" works.
			if err := f.check(cmd); err != nil {
				return err
			}
			result, err := f.run(cmd)
			if err != nil {
				return err
			}
			if err := f.writeChart(result.report); err != nil {
				return err
			}
			err = emit(cmd.OutOrStdout(), f.output, result.report, func(p *page) { layoutReplay(p, result.report) })
			if found := result.report.Recommendation; err == nil && found != nil && !found.Confirmed {
				return errOverBudget
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&f.files, "filename", "f", nil, `file, folder, or "-" for standard input; may be repeated`)
	flags.StringVar(&f.workload, "workload", "", "NAME or KIND/NAME, if the manifests have several workloads")
	flags.StringArrayVar(&f.profiles, "profiles", nil, "file with the profiles ConfigMap, if that is not among the manifests")
	flags.StringArrayVar(&f.set, "set", nil, "KEY=VALUE to compare with the manifest's settings, or KEY- to remove a key; may be repeated")
	flags.StringArrayVar(&f.without, "without", nil, "metric, schedule or key to leave out of the whole replay; may be repeated")
	flags.DurationVar(&f.options.StartUp, "start-up", 30*time.Second, "how long a new pod takes to become ready")
	flags.DurationVar(&f.options.SyncPeriod, "hpa-period", replay.DefaultSyncPeriod, "how often the cluster evaluates an HPA")
	flags.StringVar(&f.chart, "chart", "", "also write the figures and charts to this .html or .svg file")
	f.recommend.bind(cmd)
	f.output.bind(cmd)
	f.load.bind(cmd)
	return cmd
}

func (f *replayFlags) check(cmd *cobra.Command) error {
	switch {
	case len(f.files) == 0:
		return misusef(`name the manifests with -f FILE, -f FOLDER or -f -`)
	case f.chart != "" && chartWriters[strings.ToLower(filepath.Ext(f.chart))] == nil:
		return misusef("--chart %q: end the name in .html or .svg", f.chart)
	case f.options.StartUp < 0 || f.options.StartUp > day:
		return misusef("--start-up %s: use from 0s to 24h", f.options.StartUp)
	case f.options.SyncPeriod < time.Second || f.options.SyncPeriod > time.Hour:
		return misusef("--hpa-period %s: use from 1s to 1h", f.options.SyncPeriod)
	}
	readers := 0
	for _, path := range slices.Concat(f.files, f.profiles, f.load.files) {
		if path == manifest.Stdin || strings.HasSuffix(path, "="+manifest.Stdin) {
			readers++
		}
	}
	if readers > 1 {
		return misusef(`only one flag can read standard input; give the others a file in place of "-"`)
	}
	return cmp.Or(f.recommend.check(cmd), f.load.check(cmd))
}

func (f *replayFlags) run(cmd *cobra.Command) (r replayed, err error) {
	w, err := f.findWorkload(cmd.InOrStdin())
	if err != nil {
		return r, err
	}
	asWritten := w.Workload
	if r.variants, err = f.variants(&w); err != nil {
		return r, err
	}
	if r.recording, err = f.load.read(cmd, w, r.variants); err != nil {
		return r, err
	}
	// Settings with schedules alone have no target to measure against.
	measure := r.variants[max(slices.IndexFunc(r.variants, func(s settings) bool { return s.scenario.Settings().HasMetric() }), 0)]
	r.zone = f.load.csv.Zone
	r.report = replayreport.New(w.Ref(), w.Namespace, r.recording.Load, measure.scenario, cmp.Or(r.zone, time.UTC))
	r.report.Note(slices.Concat(r.recording.Notes, w.Notes)...)
	if share := f.recommend.overloadShare; share > 0 {
		r.report.OverloadFrom(share)
	}
	for _, v := range r.variants {
		if err := r.report.Add(v.name, v.scenario, v.changes); err != nil {
			return r, err
		}
	}
	if f.recommend.on {
		return r, f.recommend.search(cmd.Context(), asWritten, f.without, r)
	}
	return r, nil
}

func (f *replayFlags) findWorkload(stdin io.Reader) (input.Workload, error) {
	choice := input.Choice{Namespace: f.connection.overrides.Context.Namespace}
	if f.workload != "" {
		refs, err := parseReferences([]string{f.workload})
		if err != nil {
			return input.Workload{}, err
		}
		choice.Kind, choice.Name = refs[0].kind, refs[0].name
	}
	set, profiles, err := loadManifests(f.files, f.profiles, stdin)
	if err != nil {
		return input.Workload{}, err
	}
	return input.Find(set, profiles, choice)
}

// variants applies --without to the workload, and returns its settings and those of --set.
// If only the latter can be replayed, as for a workload with no keys yet, they stand alone.
func (f *replayFlags) variants(w *input.Workload) ([]settings, error) {
	for _, name := range f.without {
		rest, _, err := change(w.Workload, []string{name + "-"})
		if err != nil {
			return nil, misusef("--without: %w", err)
		}
		w.Workload, w.Notes = rest, append(w.Notes, fmt.Sprintf("%s is left out of the replay", name))
	}
	present, refusal := replay.New(w.Workload, f.options)
	if len(f.set) == 0 {
		if refusal != nil {
			return nil, w.Locate(refusal)
		}
		return []settings{{name: "Present", scenario: present}}, nil
	}
	edited, changes, err := change(w.Workload, f.set)
	if err != nil {
		return nil, misusef("--set: %w", err)
	}
	scenario, err := replay.New(edited, f.options)
	switch changed := (settings{"Changed", scenario, changes}); {
	case err != nil && refusal != nil && err.Error() == refusal.Error():
		return nil, w.Locate(refusal)
	case err != nil:
		return nil, misusef("--set: %w", err)
	case refusal != nil:
		w.Notes = append(w.Notes, fmt.Sprintf("There is nothing to compare with, as the manifest's own settings cannot be replayed: %v", refusal))
		return []settings{changed}, nil
	default:
		return []settings{{name: "Present", scenario: present}, changed}, nil
	}
}

func change(w replay.Workload, typed []string) (replay.Workload, map[string]string, error) {
	changes, err := input.Changes(w, typed)
	if err != nil {
		return w, nil, err
	}
	w, err = w.With(changes)
	return w, changes, err
}

func (f *replayFlags) writeChart(r *replayreport.Report) error {
	if f.chart == "" {
		return nil
	}
	var content bytes.Buffer
	if err := chartWriters[strings.ToLower(filepath.Ext(f.chart))](&content, r); err != nil {
		return err
	}
	if err := os.WriteFile(f.chart, content.Bytes(), 0o644); err != nil {
		return fmt.Errorf("--chart: %w", err)
	}
	return nil
}
