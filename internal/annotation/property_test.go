package annotation

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
)

var (
	nilOrEmpty   = cmpopts.EquateEmpty()
	sameSettings = cmp.Options{
		cmp.Comparer(func(a, b schedule.Window) bool { return reflect.DeepEqual(a, b) }),
		cmpopts.IgnoreFields(Autoscaling{}, "Resolved"),
	}
)

// goodKeys draws a valid set of keys.
var goodKeys = rapid.Custom(func(t *rapid.T) Keys {
	lines := []string{"maxReplicas=" + rapid.StringMatching(`[1-9][0-9]{1,2}`).Draw(t, "max"), onCPU}
	for _, group := range [][]string{
		{`minReplicas=[1-9]`}, {`profile=web`}, {`paused=(true|false)`}, {`warmUp=[1-9]m`},
		{`awakeUntil=2027-03-0[1-9]T09:00:00Z`}, {`include=none`},
		{`cpu\.app/targetAverageValue=[1-9][0-9]{0,2}m`}, {`pod/packets=[1-9]k`},
		{`external\.q/target(Average)?Value=[1-9]`, `external\.q/selector=a=b`},
		{`prometheus\.rps/query=sum\(up\)`, `prometheus\.rps/target(Average)?Value=[1-9]`, `prometheus\.rps/onEmpty=(hold|zero)`},
		{`scaleUp/policies=[1-9] pods per [1-9]0s`, `scaleDown/stabilizationWindow=[1-9]m`},
		{`schedule\.day/when=Mon-Fri 0[0-9]:00-1[0-9]:30 Europe/Berlin`, `schedule\.day/minReplicas=[0-9]`},
	} {
		if rapid.Bool().Draw(t, "with") {
			for _, pattern := range group {
				lines = append(lines, rapid.StringMatching(pattern).Draw(t, "line"))
			}
		}
	}
	return keys(lines...)
})

func parseKeys(ks Keys) (*Autoscaling, Faults) {
	in := surroundings
	in.Keys = ks
	return Parse(in)
}

const seeds = 500

func TestSpellingDoesNotMatter(t *testing.T) {
	for seed := range seeds {
		clean, sloppy := goodKeys.Example(seed), Keys{}
		for i, key := range slices.Sorted(maps.Keys(clean)) {
			value := []string{"", " ", "\ufeff"}[(seed+i)%3] + clean[key] + []string{"", "\t", "\r\n", "\n"}[(seed+i)%4]
			if (seed+i)%2 == 0 {
				key = strings.Replace(key, Domain, LegacyDomain, 1)
			}
			if subject, field, _ := strings.Cut(key, "/"); seed%5 == 0 && !strings.HasPrefix(key, "pod.") {
				key = subject + "/" + strings.ToUpper(field)
			}
			sloppy[key] = value
		}
		want, faults := parseKeys(clean)
		got, _ := parseKeys(sloppy)
		if diff := cmp.Diff(want, got, sameSettings); diff != "" || len(faults) > 0 {
			t.Fatalf("seed %d: %q: %v\n%s", seed, sloppy, faults, diff)
		}
	}
}

func TestOneBadValueRefusesAllAndIsNamed(t *testing.T) {
	for seed := range seeds {
		ks := goodKeys.Example(seed)
		key := slices.Sorted(maps.Keys(ks))[seed%len(ks)]
		ks[key] = "(?"
		if settings, faults := parseKeys(ks); settings != nil || len(faults) != 1 || !strings.HasPrefix(faults[0].String(), key+`: "(?" `) {
			t.Fatalf("seed %d: with a bad %s, got %q", seed, key, faults)
		}
	}
}

func TestResolvedKeysGiveTheSameSettings(t *testing.T) {
	for seed := range seeds {
		checkParse(t, goodKeys.Example(seed))
	}
}

// checkParse holds for any input at all.
func checkParse(t *testing.T, ks Keys) {
	settings, faults := parseKeys(ks)
	if _, again := parseKeys(ks); !cmp.Equal(faults, again) || faults.Fatal() != (settings == nil) {
		t.Fatalf("%q gives %q, then %q, with settings %v", ks, faults, again, settings)
	}
	for _, fault := range faults {
		if text := fault.String(); strings.ContainsFunc(text, unicode.IsControl) || len(text) > 2000 {
			t.Fatalf("%q gives the message %q", ks, text)
		}
	}
	if settings == nil {
		return
	}
	// This is how the last good settings are read back from an HPA.
	recorded, faults := Parse(Input{Keys: settings.Resolved, Sources: Sources{Unknown: true}})
	if diff := cmp.Diff(settings, recorded, sameSettings); diff != "" || settings.Min > settings.Max || settings.Max < 1 {
		t.Fatalf("%q gives %+v, and its record %q:\n%s", ks, settings, faults, diff)
	}
}

func FuzzParse(f *testing.F) {
	for seed := range 20 {
		ks := goodKeys.Example(seed)
		var text strings.Builder
		for _, key := range slices.Sorted(maps.Keys(ks)) {
			text.WriteString(key + "=" + ks[key] + "\n")
		}
		f.Add(text.String())
	}
	f.Fuzz(func(t *testing.T, text string) {
		ks := Keys{}
		for line := range strings.Lines(text) {
			key, value, _ := strings.Cut(line, "=")
			ks[key] = value
		}
		checkParse(t, ks.Autoscaling())
		CheckNamespace(ks)
	})
}
