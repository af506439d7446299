package annotation

import (
	"fmt"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

func TestRefusalsNameTheTypingMistake(t *testing.T) {
	for line, want := range map[string]string{
		"release/steps=10%, pause: 5m":             `write "pause 5m"`,
		"release/steps=10%, Pause=5m":              `write "pause 5m"`,
		"release/steps=10%, pause(5m)":             `write "pause 5m"`,
		"release/steps=10%, pause5m":               `write "pause 5m"`,
		"release/steps=10%, pause: {duration: 5m}": `write "pause 5m"`,
		"release/steps=10%, puase 5m":              `did you mean "pause 5m"?`,
		"release/steps=analysis: errors":           `write "analysis errors"`,
		"release/steps=setWeight: 20":              `write "20%"`,
		"release/steps=pause 5m 50%":               "commas between steps",
		"release/steps=pause; 50%":                 "commas between steps",
		"release/steps=pause 5 minutes":            "only units are s, m and h",
		"release/steps=- 10%\n- pause 5m":          "written as a list",
		"release/steps=[10%, pause 5m]":            "written as a list",
		"release/steps=10% # to begin with\n50%":   "has a comment",
		`release/blueGreen=["web", "preview"]`:     "written as a list",
		"minReplicas=“2”":                          "curly quotes",
		"minReplicas='2'":                          "remove one pair",
		"minReplicas=${MIN}":                       "variable",
		"minReplicas=2\u200b":                      "U+200B",
		"pod/x=1,000":                              "comma",
		"pod/x=0,5":                                "comma",
		"pod/x=1.000.000":                          "separator",
		"pod/x=10\u202f000":                        "separator",
		"schedule.a/when=0 8 * * 1-5":              "cron",
		"schedule.a/when=*/5 8-18 * * MON-FRI UTC": "cron",
		"schedule.a/when=@daily":                   "cron",
		"schedule.a/when=Mon 9-5pm UTC":            "am/pm on both ends",
		"schedule.a/when=Mon 09:00-17:00 PST":      "abbreviation",
		"schedule.a/when=Mon 09:00-17:00 UTC+2":    "offset",
	} {
		_, faults := parse(most, onCPU, "schedule.a/when=Mon UTC", "schedule.a/minReplicas=2", line)
		if strings.HasPrefix(line, "release/") {
			_, faults = ParseRelease(keys(line), nil, nil)
		}
		if len(faults) != 1 || faults[0].Warning || !strings.Contains(faults[0].Problem, want) {
			t.Errorf("%q gives %q, want one error with %q", line, faults, want)
		}
	}
}

func TestValuesThatAreProbablyNotMeantOnlyWarn(t *testing.T) {
	for line, want := range map[string]string{
		"schedule.a/when=Mon-Fri 9:00-5:00 UTC":   "write 09:00-17:00",
		"schedule.a/when=12:30-01:30 UTC":         "write 12:30-13:30",
		"schedule.a/when=Mon-Fri 09:00-17:00 est": "America/New_York",
		"schedule.a/when=09:00-17:00 Etc/GMT+2":   "UTC-2",
		"prometheus.rps/targetAverageValue=1.000": `write "1000" for that many, or "1" for`,
		"prometheus.rps/wakeAbove=12.500":         `write "12500"`,
		"memory/targetAverageValue=1.024Mi":       `write "1024Mi"`,
		`prometheus.rps/query="sum(up)"`:          "remove one pair",
		"prometheus.rps/query=up{job=“a”}":        "curly quotes",

		"schedule.a/when=22:00-06:00 CET":         "",
		"schedule.a/when=08:00-00:00 UTC":         "",
		"schedule.a/when=9am-5am UTC":             "",
		"prometheus.rps/targetAverageValue=0.125": "",
		"prometheus.rps/targetAverageValue=1.25":  "",
		"cpu/targetAverageValue=1.500":            "",
	} {
		settings, faults := parse(most, query, each, "schedule.a/when=Mon UTC", "schedule.a/minReplicas=2", line)
		if settings == nil || len(faults) != min(len(want), 1) || !strings.Contains(fmt.Sprint(faults), want) {
			t.Errorf("%q gives %q, want settings and the warning %q", line, faults, want)
		}
	}
}

func TestBothOfHPAOperatorsTargetsMeanTargetValue(t *testing.T) {
	const prefix = "prometheus.jobs." + LegacyDomain
	settings, faults := parse(most, prefix+"/query=sum(jobs)", prefix+"/targetValue=30", prefix+"/targetAverageValue=10")
	if settings == nil || len(faults) != 1 || faults[0].Key != prefix+"/targetAverageValue" {
		t.Fatalf("got %q, want one warning", faults)
	}
	recorded, _ := Parse(Input{Keys: settings.Resolved})
	for _, a := range []*Autoscaling{settings, recorded} {
		if target := a.Queries[0].Target; target.Type != autoscalingv2.ValueMetricType || target.Value.Value() != 30 {
			t.Errorf("got the target %v", target)
		}
	}
}

func TestMisspeltDomains(t *testing.T) {
	for text, want := range map[string]string{
		"evenkeel.io/minReplicas":                  "evenkeel.dev/minReplicas",
		"evenkeel/minReplicas":                     "evenkeel.dev/minReplicas",
		"evenkeel.dev.minReplicas":                 "evenkeel.dev/minReplicas",
		"cpu.evenkel.dev/targetAverageUtilization": "cpu.evenkeel.dev/targetAverageUtilization",
		"release.even-keel.dev/steps":              "release.evenkeel.dev/steps",
		"autoscaling.banzaicloud.io/maxReplicas":   LegacyDomain + "/maxReplicas",

		"evenkeel.dev/minReplicas": "", "evenkeel.io/owner": "", "notevenkeel.dev/maxReplicas": "",
		"evenkeel.dev.example.test/maxReplicas": "", "keel.sh/maxReplicas": "", "maxReplicas": "",
	} {
		if got := meantKey(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestProfilesAreBounded(t *testing.T) {
	for _, text := range []string{strings.Repeat("a: 1\n", 13000), "&a {<<: *a}"} {
		if _, err := parseProfile(text); err == nil || !strings.Contains(err.Error(), "more than 200 keys") {
			t.Errorf("%.20q gives %.200v", text, err)
		}
	}
	if keys, err := parseProfile(""); len(keys) != 0 || err != nil {
		t.Errorf("an empty profile gives %v, %v", keys, err)
	}
}
