package annotation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var releaseProfiles = Profiles{
	"canary": "{release.evenkeel.dev/steps: '10%, pause', release.evenkeel.dev/route: HTTPRoute/main, release.evenkeel.dev/maxCostRatio: 2}",
	"guards": "{release.evenkeel.dev/abortOnCrash: false}",
	"both":   "{release.evenkeel.dev/blueGreen: web, evenkeel.dev/maxReplicas: 9, cpu.evenkeel.dev/targetAverageUtilization: 70}",
	"scaled": "{evenkeel.dev/maxReplicas: 9, cpu.evenkeel.dev/targetAverageUtilization: 70}",
	"typo":   "{release.evenkeel.dev/steps: puase}",
	"empty":  "",
}

func withProfile(profile string, release ...string) Keys {
	keys := releaseKeys(release...)
	keys["evenkeel.dev/profile"] = profile
	return keys
}

func TestAWorkloadsReleaseKeysOverrideItsProfiles(t *testing.T) {
	for _, c := range []struct {
		own, template Keys
		want          string
	}{
		{withProfile("canary"), nil, "2 steps, route true, ratio 2"},
		{nil, withProfile("canary"), "2 steps, route true, ratio 2"},
		{withProfile("canary", "steps=5%"), releaseKeys("maxCostRatio=3"), "1 steps, route true, ratio 3"},
		{withProfile("canary", "blueGreen=web"), nil, "0 steps, route false, ratio 2"},
		{withProfile("both", "steps=5%"), nil, "1 steps, route false, ratio 0"},
		{withProfile("scaled"), withProfile("canary"), ""},
		{withProfile("missing"), nil, ""},
		{withProfile("missing", "steps=5%"), nil, `evenkeel.dev/profile: "missing" is not a profile; use one of both, canary, empty, guards, scaled, typo`},
		{withProfile("typo"), nil, `release.evenkeel.dev/steps: "puase" (in profile typo) has "puase" as step 1, which is not a step; did you mean "pause"?`},
	} {
		settings, faults := ParseRelease(c.own, c.template, releaseProfiles)
		var got string
		if settings != nil {
			got = fmt.Sprintf("%d steps, route %t, ratio %v", len(settings.Steps), settings.Route != nil, settings.Guards.MaxCostRatio)
		}
		for _, fault := range faults {
			got += fault.String()
		}
		if got != c.want {
			t.Errorf("%v over %v:\n got %s\nwant %s", c.own, c.template, got, c.want)
		}
	}
}

func TestOnlyAProfileWithNothingButReleaseKeysAsksForNoAutoscaling(t *testing.T) {
	for name, asks := range map[string]bool{"canary": false, "guards": false, "both": true, "scaled": true, "empty": true, "missing": true} {
		keys := releaseProfiles.WithoutReleaseOnly(withProfile(name, "maxCostRatio=3"))
		if got := len(keys.Autoscaling()) > 0; got != asks || len(keys.Release()) != 1 {
			t.Errorf("profile %s leaves %v", name, keys)
		}
	}
	if settings, faults := Parse(Input{Keys: withProfile("both"), Profiles: releaseProfiles}); len(faults) > 0 || settings.Resolved.Release() != nil {
		t.Errorf("the release keys of a profile reach autoscaling: %v, %v", settings, faults)
	}
}

func TestTheProfilesThatThePolicyGatesBy(t *testing.T) {
	got := [][]string{releaseProfiles.Releasing(true), releaseProfiles.Releasing(false)}
	if diff := cmp.Diff([][]string{{"both", "canary", "typo"}, {"both", "canary", "guards", "typo"}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAProfilesReleaseKeysOnOtherKindsAreReported(t *testing.T) {
	for kind, faults := range map[string]Faults{
		"ReplicaSet": CheckReleaseOn("ReplicaSet", nil, withProfile("both"), releaseProfiles),
		"Rollout":    CheckRollout(withProfile("guards"), nil, releaseProfiles),
	} {
		if len(faults) != 1 || faults.Fatal() || !strings.Contains(faults[0].String(), "has release keys, which have no effect on a "+kind) {
			t.Errorf("on a %s: got %v", kind, faults)
		}
	}
	if faults := CheckReleaseOn("ReplicaSet", withProfile("scaled"), nil, releaseProfiles); len(faults) > 0 {
		t.Errorf("a profile with no release keys gives %v", faults)
	}
}
