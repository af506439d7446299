package annotation

import (
	"fmt"
	"strings"
	"testing"
)

func TestNotify(t *testing.T) {
	for value, want := range map[string]string{
		"slack:deploys": "[slack:deploys]",
		" slack: #deploys ,\r\nhook,slack:#deploys,": "[slack:#deploys hook]",
		"email:ops@example.com, telegram:-100|7":     "[email:ops@example.com telegram:-100|7]",
		"None":                                       "[]",
		"":                                           "is empty",
		"slack deploys":                              "does not begin with the name of a service",
		"@deploys":                                   "SERVICE:RECIPIENT",
		"ops@example.com":                            "does not begin with the name of a service",
		"slack:a;b":                                  "is not one recipient",
		"slack:a pagerduty:b":                        "is not one recipient",
		"slack:{{ .Values.channel }}":                "variable",
		"[slack:a, hook]":                            "is written as a list",
		"https://hooks.test/T0/hunter2":              "has a URL",
		"webhook:https://hooks.test/T0/hunter2":      "has a URL",
		"a,b,c,d,e,f,g,h,i,j,k":                      "more than 10",
	} {
		destinations, faults := ParseNotify(NotifyInput{Own: Keys{KeyNotify: value}})
		got := fmt.Sprint(destinations)
		if len(faults) > 0 {
			got = fmt.Sprint(faults)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %s, want %s", value, got, want)
		}
	}
}

func TestTheNearestNotifyKeyWins(t *testing.T) {
	in := NotifyInput{
		Own: Keys{KeyNotify: "own", Domain + "/profile": "web"}, Template: Keys{KeyNotify: "template"},
		Profiles: Profiles{"web": KeyNotify + ": profile"}, Namespace: Keys{KeyNotify: "namespace"},
	}
	expect := func(want string) {
		t.Helper()
		if got, _ := ParseNotify(in); fmt.Sprint(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect("[own]")
	in.Own[KeyNotify] = "none"
	expect("[]")
	in.Own[KeyNotify] = "a mistake"
	expect("[template]")
	in.Template = nil
	expect("[profile]")
	in.Profiles = nil
	expect("[namespace]")
}

func TestNotifyAsksForNoReleaseAndStopsNone(t *testing.T) {
	faulty := Keys{KeyNotify: "a mistake", releasePrefix + "notfy": "hook"}
	if got, faults := ParseNotify(NotifyInput{Own: faulty}); got != nil || len(faults) != 2 || !strings.Contains(fmt.Sprint(faults), `did you mean "notify"?`) {
		t.Errorf("got %s, with the faults %s", got, faults)
	}
	if release, faults := ParseRelease(faulty, nil, nil); release != nil || faults != nil || CheckReleaseOn("ReplicaSet", faulty, nil, nil) != nil {
		t.Errorf("by itself it gives %+v, with %s", release, faults)
	}
	faulty[KeySteps] = "50%"
	if release, faults := ParseRelease(faulty, nil, nil); release == nil {
		t.Errorf("it stops a release: %s", faults)
	}
	if keys := (Profiles{"p": KeyNotify + ": hook"}).WithoutReleaseOnly(Keys{Domain + "/profile": "p"}); keys != nil {
		t.Errorf("a profile with only this key asks for autoscaling: %v", keys)
	}
	if faults := CheckNamespace(Keys{KeyNotify: "hook"}); faults != nil {
		t.Errorf("on a Namespace it gives %s", faults)
	}
}
