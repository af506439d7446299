package annotation

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// releaseKeys takes lines of the form field=value.
func releaseKeys(lines ...string) Keys {
	ks := Keys{}
	for _, line := range lines {
		field, value, _ := strings.Cut(line, "=")
		ks[releasePrefix+field] = value
	}
	return ks
}

func TestReleaseSettings(t *testing.T) {
	canary := []Step{
		{Weight: 10}, {Kind: TimedPause, Duration: 5 * time.Minute}, {Kind: RunAnalysis, Template: Template{Name: "error-rate"}},
		{Weight: 50}, {Kind: ManualPause},
	}
	for name, c := range map[string]struct {
		own, template Keys
		want          *Release
	}{
		"no keys":         {own: Keys{"evenkeel.dev/maxReplicas": "3"}},
		"guards alone":    {template: releaseKeys("abortOnCrash=true")},
		"steps":           {own: releaseKeys("steps=10%, pause 5m, analysis error-rate, 50%, pause"), want: &Release{Steps: canary}},
		"as people type":  {template: releaseKeys("STEPS=\ufeff 10 %,Pause  300\r\nAnalysis\terror-rate\r\n50%,, PAUSE,\n"), want: &Release{Steps: canary}},
		"blue-green":      {own: releaseKeys("blueGreen=web"), want: &Release{BlueGreen: &BlueGreen{Active: "web"}}},
		"promote by hand": {own: releaseKeys("blueGreen=web, next", "autoPromote=False"), want: &Release{BlueGreen: &BlueGreen{Active: "web", Preview: "next", Manual: true}}},
		"promote later":   {own: releaseKeys("blueGreen=web", "autoPromote=1m"), want: &Release{BlueGreen: &BlueGreen{Active: "web", Delay: time.Minute}}},
		"both places": {
			own:      releaseKeys("route=httproute / main", "maxCostRatio=150%", "whenAsleep=Defer"),
			template: releaseKeys("steps=0%", "analysis=errors, ClusterAnalysisTemplate/latency, errors", "sizeByLoad=true", "abortOnCrash=false"),
			want: &Release{
				Steps: []Step{{}}, Route: &Route{HTTPRoute, "main"}, Analysis: []Template{{Name: "errors"}, {Name: "latency", Cluster: true}},
				Guards: Guards{SizeByLoad: new(true), MaxCostRatio: 1.5, AbortOnCrash: new(false), WhenAsleep: Defer},
			},
		},
	} {
		got, faults := ParseRelease(c.own, c.template, nil)
		if diff := cmp.Diff(c.want, got, cmpopts.IgnoreUnexported(Release{})); diff != "" || len(faults) > 0 {
			t.Errorf("%s: faults %v, and (-want +got):\n%s", name, faults, diff)
		}
	}
}

func TestReleaseFaults(t *testing.T) {
	for lines, want := range map[string]string{
		"step=10%":                      `release.evenkeel.dev/step: "10%" has the unknown field "step"; did you mean "steps"?`,
		"steps=":                        `has no steps; write them like "10%, pause 5m`,
		"steps=10%, puase 5m":           `release.evenkeel.dev/steps: "10%, puase 5m" has "puase 5m" as step 2, which is not a step; did you mean "pause 5m"?`,
		"steps=wait 10":                 `is not a step; write "N%"`,
		"steps=10% pause":               "put commas between steps",
		"steps=10":                      `has no unit; write "10%"`,
		"steps=10%, 5m":                 `is only a duration; write "pause 5m"`,
		"steps=101%":                    `from "0%" to "100%"`,
		"steps=2.5%":                    "write a whole percentage",
		"steps=pause soon":              "is not a duration",
		"steps=pause 9000h":             "is longer than a year",
		"steps=analysis":                "needs the name of one template",
		"steps=analysis Errors":         `did you mean "errors"?`,
		"steps=1%|route=web":            `write "HTTPRoute/NAME" or "Ingress/NAME"`,
		"steps=1%|route=Ingres/web":     `has the unknown kind "Ingres"; did you mean "Ingress"?`,
		"steps=1%|analysis=a b":         "with commas between names",
		"steps=1%|blueGreen=web":        "either a canary or blue-green; remove one",
		"steps=1%|autoPromote=false":    "is only for blue-green",
		"steps=1%|whenAsleep=verfy":     `did you mean "verify"?`,
		"steps=1%|abortOnCrash=1":       "use one of true, false",
		"steps=1%|maxCostRatio=20%":     `like "1.2" for 20% more`,
		"steps=1%|maxCostRatio=NaN":     "is not a ratio",
		"steps=1%|maxCostRatio=150":     "is too large",
		"steps=1%|Steps=2%":             "differs only in letter case",
		"blueGreen=true":                "does not name the active Service",
		"blueGreen=a, a":                "names one Service twice",
		"blueGreen=a|route=Ingress/web": "is only for a canary",
		"blueGreen=a|autoPromote=later": `write "true", "false" or a delay`,
		"route=Ingress/web":             "has no effect without a strategy",

		"steps=" + strings.Repeat("1%,", maxSteps+1): "use at most 100",
	} {
		got, faults := ParseRelease(releaseKeys(strings.Split(lines, "|")...), nil, nil)
		if got != nil || len(faults) != 1 || !faults.Fatal() || !strings.Contains(faults[0].String(), want) {
			t.Errorf("%.40s: got %v and %v, want one fatal fault with %q", lines, got, faults, want)
		}
	}
}

func TestReleaseWarnings(t *testing.T) {
	ofDeployment := func(own, template Keys) Faults { _, faults := ParseRelease(own, template, nil); return faults }
	for want, faults := range map[string]Faults{
		`"1%" (on the pod template) is overridden by "2%"`: ofDeployment(releaseKeys("steps=2%"), releaseKeys("steps=1%")),
		"unless a route sets the canary's share":           ofDeployment(releaseKeys("steps=1%", "sizeByLoad=true"), nil),
		"has no effect without a strategy":                 ofDeployment(releaseKeys("maxCostRatio=2"), nil),
		"say this in spec.strategy":                        CheckRollout(releaseKeys("steps=1%", "maxCostRatio=2"), nil, nil),
		"has no effect on a ReplicaSet":                    CheckReleaseOn("ReplicaSet", nil, releaseKeys("steps=1%", "route=Ingress/a"), nil),
	} {
		if len(faults) != 1 || faults.Fatal() || !strings.Contains(faults[0].String(), want) {
			t.Errorf("got %v, want one warning with %q", faults, want)
		}
	}
}

func TestAFaultyGuardCountsAsNotGiven(t *testing.T) {
	got, faults := ParseGuards(releaseKeys("maxCostRatio=lots", "abortOnCrash=true"), releaseKeys("steps=1%"))
	if diff := cmp.Diff(Guards{AbortOnCrash: new(true)}, got); diff != "" || len(faults) != 1 || !faults.Fatal() {
		t.Errorf("faults %v, and (-want +got):\n%s", faults, diff)
	}
}

func FuzzParseRelease(f *testing.F) {
	f.Add("steps", "10%, pause 5m, analysis ClusterAnalysisTemplate/a, pause", "route", "HTTPRoute/web")
	f.Add("blueGreen", "web, next", "autoPromote", "90s")
	f.Add("Steps", "1 %\r\n\u0085", "maxCostRatio", "1.5x")
	f.Add("analysis", "a,/", "whenAsleep\n", "\xff")
	f.Fuzz(func(t *testing.T, ownField, ownValue, templateField, templateValue string) {
		own, template := Keys{releasePrefix + ownField: ownValue}, Keys{releasePrefix + templateField: templateValue}
		release, faults := ParseRelease(own, template, nil)
		for _, fault := range faults {
			if text := fault.String(); strings.ContainsAny(text, "\r\n") || len(text) > 2000 || !strings.Contains(text, releasePrefix) {
				t.Errorf("%q is not one short line that names a key", text)
			}
		}
		if release == nil {
			return
		}
		if faults.Fatal() || (len(release.Steps) > 0) == (release.BlueGreen != nil) {
			t.Fatalf("got %+v with %v, want one strategy and no fatal fault", release, faults)
		}
		again, faults := ParseGuards(release.Guards.Keys(), nil)
		if diff := cmp.Diff(release.Guards, again); diff != "" || len(faults) > 0 {
			t.Errorf("the guards do not read back: %v\n%s", faults, diff)
		}
	})
}
