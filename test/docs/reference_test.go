package docs_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/cli"
	"evenkeel.dev/evenkeel/internal/notify/config"
)

func reference(t *testing.T) string { return read(t, root+"docs/reference.md") }

// golden returns one of the lists that test/compatibility keeps equal to the code.
func golden(t *testing.T, name string) []string {
	return strings.Split(strings.TrimSpace(read(t, root+"test/compatibility/testdata/"+name+".txt")), "\n")
}

// wantSame fails for each name that only the reference has, or only the product.
func wantSame(t *testing.T, documented, inProduct []string) {
	t.Helper()
	for _, name := range inProduct {
		if !slices.Contains(documented, name) {
			t.Errorf("docs/reference.md lacks %s", name)
		}
	}
	for _, name := range documented {
		if !slices.Contains(inProduct, name) {
			t.Errorf("docs/reference.md has %s, which the product lacks", name)
		}
	}
}

func TestReferenceHasEveryKey(t *testing.T) {
	var documented []string
	for _, key := range column(reference(t), "Key") {
		documented = append(documented, strings.NewReplacer("CONTAINER", "NAME", "METRIC", "NAME").Replace(key))
	}
	settings := slices.DeleteFunc(golden(t, "keys"), func(key string) bool { return strings.HasPrefix(key, "status.") })
	wantSame(t, documented, settings)
}

func TestReferenceHasEveryFlag(t *testing.T) {
	flags := []string{"--namespace"} // Every command has it, but for the controller it means something else.
	for _, line := range golden(t, "flags") {
		if flag, is := strings.CutPrefix(line, "controller "); is {
			flags = append(flags, flag)
		}
	}
	wantSame(t, column(reference(t), "Flag"), flags)
}

func TestReferenceHasTheFlagsDefaults(t *testing.T) {
	for name, heading := range map[string]string{"controller": "Flag", "waker": "Waker flag"} {
		command, _, err := cli.NewRoot("evenkeel").Find([]string{name})
		if err != nil {
			t.Fatal(err)
		}
		documented := map[string]string{}
		for _, r := range rowsWith(reference(t), heading) {
			documented[strings.Trim(r[heading], "`-")] = r["Default"]
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			// An empty default is put into words, such as "None".
			switch got, empty := documented[flag.Name], flag.DefValue == "" || flag.DefValue == "[]"; {
			case got == "", empty && strings.Contains(got, "`"), !empty && got != "`"+flag.DefValue+"`":
				t.Errorf("docs/reference.md gives %s --%s the default %q, and it is %q", name, flag.Name, got, flag.DefValue)
			}
		})
	}
}

var (
	templateFlag  = regexp.MustCompile(`(?:- |printf ")(--[a-z-]+)`)
	templateValue = regexp.MustCompile(`\.Values\.([\w.]+)`)
	opensBlock    = regexp.MustCompile(`^\s*\{\{- (if|else if|with|range) `)
	// helper matches a named template and its first line, which is enough to see the value that it tests.
	helper = regexp.MustCompile(`define ("[\w.]+") -?\}\}\n(.*)`)
)

// chartFlags returns the flags in the chart's Deployment, each with the value on its line or on the line that opens its block.
func chartFlags(t *testing.T) map[string]string {
	// A value that older charts lack is read as (.Values.a).b, or by a helper.
	var plain []string
	for _, match := range helper.FindAllStringSubmatch(read(t, root+"deploy/evenkeel/templates/_helpers.tpl"), -1) {
		plain = append(plain, "include "+match[1], match[2])
	}
	text := strings.ReplaceAll(strings.NewReplacer(plain...).Replace(read(t, root+"deploy/evenkeel/templates/deployment.yaml")), ").", ".")
	flags, opening := map[string]string{}, ""
	for line := range strings.Lines(text) {
		if flag := templateFlag.FindStringSubmatch(line); flag != nil {
			flags[flag[1]] = "Set by the chart"
			if value := templateValue.FindStringSubmatch(line + opening); value != nil {
				flags[flag[1]] = "`" + value[1] + "`"
			}
		}
		if opening = ""; opensBlock.MatchString(line) {
			opening = line
		}
	}
	return flags
}

func TestReferenceHasTheFlagsChartValues(t *testing.T) {
	inChart := chartFlags(t)
	for _, r := range rowsWith(reference(t), "Flag") {
		if want := inChart[strings.Trim(r["Flag"], "`")]; r["Chart value"] != want {
			t.Errorf("docs/reference.md gives %s the chart value %q, want %q", r["Flag"], r["Chart value"], want)
		}
	}
}

// reasons returns the product's Event reasons. In the golden list, PHASE stands for the phases that each subject tells of.
func reasons(t *testing.T) (all []string) {
	final := []v1alpha1.AnalysisPhase{
		v1alpha1.AnalysisPhaseSuccessful, v1alpha1.AnalysisPhaseInconclusive, v1alpha1.AnalysisPhaseFailed, v1alpha1.AnalysisPhaseError,
	}
	every := append([]v1alpha1.AnalysisPhase{v1alpha1.AnalysisPhasePending, v1alpha1.AnalysisPhaseRunning}, final...)
	phases := map[string][]v1alpha1.AnalysisPhase{
		"Metric": final, "AnalysisRun": every, "Experiment": every,
		"Template": {
			v1alpha1.AnalysisPhase(v1alpha1.TemplatePhaseProgressing), v1alpha1.AnalysisPhaseRunning,
			v1alpha1.AnalysisPhaseSuccessful, v1alpha1.AnalysisPhaseFailed, v1alpha1.AnalysisPhaseError,
		},
	}
	for _, reason := range golden(t, "reasons") {
		subject, hasPhase := strings.CutSuffix(reason, "PHASE")
		if !hasPhase || phases[subject] == nil {
			all = append(all, reason)
			continue
		}
		for _, phase := range phases[subject] {
			all = append(all, subject+string(phase))
		}
	}
	return all
}

func TestReferenceHasEveryReason(t *testing.T) {
	wantSame(t, column(reference(t), "Reason"), reasons(t))
}

// A trigger with no condition is reported as never sending unless this list has its reason.
func TestEveryReasonOfARolloutCanFireATrigger(t *testing.T) {
	_, section, _ := strings.Cut(reference(t), "### On a Rollout")
	section, _, _ = strings.Cut(section, "\n### ")
	var known []string
	for _, reason := range config.RolloutReasons {
		known = append(known, string(reason))
	}
	wantSame(t, column(section, "Reason"), known)
}
