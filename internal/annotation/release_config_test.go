package annotation

import (
	"strings"
	"testing"
)

func TestConfigAndGroupAsPeopleTypeThem(t *testing.T) {
	for _, test := range []struct{ key, value, want, fault string }{
		{key: KeyConfig, value: " All\n", want: "all"},
		{key: KeyConfig, value: "none"},
		{key: KeyConfig, value: "secret/b,cm/a\nconfigmaps / a,", want: "ConfigMap/a, Secret/b"},
		{key: KeyConfig, value: "", fault: "is empty"},
		{key: KeyConfig, value: "true", fault: `write "all"`},
		{key: KeyConfig, value: "app-config", fault: "does not begin with ConfigMap/ or Secret/"},
		{key: KeyConfig, value: "ConfigMap/a Secret/b", fault: "does not end in the name of one ConfigMap"},
		{key: KeyConfig, value: strings.Repeat("cm/a,", 51), fault: "at most 50"},
		{key: KeyGroup, value: " Check-Out ", want: "check-out"},
		{key: KeyGroup, value: "a, b", fault: "is not the name of one group"},
		{key: KeyGroup, value: "", fault: "is not the name of one group"},
	} {
		guards, faults := ParseGuards(Keys{test.key: test.value}, nil)
		if got := guards.Keys()[test.key]; got != test.want {
			t.Errorf("%q is read as %q, want %q", test.value, got, test.want)
		}
		if faults.Fatal() != (test.fault != "") || faults.Fatal() && !strings.Contains(faults[0].String(), test.fault) {
			t.Errorf("%q has the faults %v, want %q", test.value, faults, test.fault)
		}
	}
}
