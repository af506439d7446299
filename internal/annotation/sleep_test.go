package annotation

import (
	"slices"
	"strings"
	"testing"
)

func TestServicesAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{"web,api", " Web , api\r\n", "api web web", "svc/web; service/api,"} {
		settings, faults := parse("wakeOnRequest=" + text)
		if len(faults) > 0 || !slices.Equal(settings.WakeOnRequest, []string{"api", "web"}) {
			t.Errorf("%q: %+v, %v", text, settings, faults)
		}
	}
}

func TestWakeOnRequestNeedsNoOtherKey(t *testing.T) {
	for _, c := range []struct {
		lines     []string
		keepsSize bool
	}{
		{nil, true},
		{[]string{"minReplicas=0", "idleAfter=1m", "idleCPU=50m"}, true},
		{[]string{most, onCPU}, false},
	} {
		settings, faults := parse(append(c.lines, "wakeOnRequest=web")...)
		if len(faults) > 0 || settings.Min != 0 || settings.KeepsSize != c.keepsSize {
			t.Errorf("%q: %+v, %v", c.lines, settings, faults)
		}
	}
}

func TestFaultsOfTheSleepKeys(t *testing.T) {
	const wakes = "wakeOnRequest=web"
	for want, c := range map[string]struct {
		lines []string
		fatal bool
	}{
		"is not a switch":              {[]string{"wakeOnRequest=true"}, true},
		"has a port or a scheme":       {[]string{"wakeOnRequest=web:80"}, true},
		"is not the name of a Service": {[]string{"wakeOnRequest=web.shop.svc"}, true},
		"is empty":                     {[]string{"wakeOnRequest= "}, true},
		"names 9 Services":             {[]string{"wakeOnRequest=a b c d e f g h i"}, true},
		"maxReplicas is missing":       {[]string{wakes, onCPU}, true},
		"the most pods":                {[]string{wakes, "schedule.day/when=Mon UTC", "schedule.day/minReplicas=5"}, true},
		"is not a time with its zone":  {[]string{wakes, "awakeUntil=18:00"}, true},
		"is too long":                  {[]string{most, onCPU, "warmUp=2h"}, true},
		"keeps the workload awake":     {[]string{wakes, most, onCPU, "minReplicas=2"}, false},
		"50 whole cores":               {[]string{wakes, "idleCPU=150"}, false},
		"counts only with":             {[]string{most, onCPU, "idleCPU=5m"}, false},
		"without a CPU metric":         {[]string{most, query, each, "warmUp=1m"}, false},
		"move it to the Namespace":     {[]string{most, onCPU, "include=all"}, false},
	} {
		settings, faults := parse(c.lines...)
		if len(faults) != 1 || !strings.Contains(faults[0].String(), want) || (settings == nil) != c.fatal {
			t.Errorf("%q: %v, want one fault that says %q", c.lines, faults, want)
		}
	}
}

func TestFaultsOfANamespacesSleepKeys(t *testing.T) {
	for want, line := range map[string]string{"without a schedule": "include=all", "is not a choice": "include=true", "is not a time": "awakeUntil=tomorrow"} {
		if faults := CheckNamespace(keys(line)); len(faults) != 1 || !strings.Contains(faults[0].String(), want) {
			t.Errorf("%s: %v, want one fault that says %q", line, faults, want)
		}
	}
}
