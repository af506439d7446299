package catalog_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/catalog"
	"evenkeel.dev/evenkeel/internal/source/redis"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

const (
	settings = `redis: {address: "redis.test:6379"}`
	cache    = "cache: {" + settings + "}\n"
)

func TestParse(t *testing.T) {
	want := catalog.Catalog{"cache": {
		Kind:   source.Kind{Name: "Redis", Family: source.Queue, Consumers: source.OptionalConsumer},
		Config: &redis.Config{Address: "redis.test:6379"}, Namespaces: []string{"shop", "2048"},
	}}
	const block = "Cache:\n  " + settings + "\n  namespaces: [shop, '2048']\n"
	for _, text := range []string{
		block, "\ufeff" + strings.ReplaceAll(block, "\n", "\r\n"), "---\n# Ours.\n" + block + "---\n",
		`{"cache": {"redis": {"address": "redis.test:6379"}, "namespaces": ["shop", "2048"]}}`,
	} {
		got, err := catalog.OfValues("", nil, []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v (-want +got):\n%s", text, err, diff)
		}
	}
}

func TestEachMistakeIsNamed(t *testing.T) {
	var many strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&many, "s%d: {%s}\n", i, settings)
	}
	for text, want := range map[string]string{
		"# None.":                                         "there is no source in it",
		"- cache":                                         "not a map from names to sources",
		"sources: {" + cache + "}":                        "sources: leave out this line",
		cache + cache:                                     `"cache" already set`,
		cache + "C" + cache[1:]:                           `"cache" is defined twice`,
		cache + "---\nother" + cache:                      "several YAML documents",
		"my_" + cache:                                     `"my_cache" is not a name`,
		"default: {" + settings + "}":                     "give this Redis source another name",
		many.String():                                     "more than 1000 sources",
		"cache: redis://:hunter2@redis":                   "cache: is not a map",
		"cache: {namespaces: [shop]}":                     "cache: has no kind",
		"cache: {postgresql: {}}":                         `cache: has the unknown key "postgresql"; a source has namespaces, and its settings under one of`,
		"cache: {redis: {}, prometheus: {}}":              "cache: has the kinds prometheus and redis",
		"cache: {redis: hunter2}":                         "cache: redis: must be a map of settings",
		"cache: {redis: null}":                            "cache: redis: set exactly one of address",
		"cache: {redis: {address: 6379}}":                 "cache: redis: address: must be text",
		"cache: {redis: {Address: 'a:1'}}":                `unknown field "Address"`,
		"cache: {redis: {password: hunter2}}":             `cache: redis: unknown field "password"`,
		"cache: {redis: {tls: true}}":                     "tls: must be a map of settings, or {}",
		"cache: {redis: {address: 'a:1', tls: null}}":     "tls: has no value",
		"cache: {redis: {tls: {ca: x}}}":                  `unknown field "tls.ca"`,
		"cache: {redis: {namespaces: [shop]}}":            `unknown field "namespaces"`,
		"cache: {" + settings + ", namespace: shop}":      `unknown key "namespace"`,
		"cache: {" + settings + ", namespaces: shop}":     "namespaces: is not a list",
		"cache: {" + settings + ", namespaces: []}":       "namespaces: is empty",
		"cache: {" + settings + ", namespaces: null}":     "namespaces: is empty",
		"cache: {" + settings + ", namespaces: ['sho*']}": `"sho*" is not the name of a namespace`,
		"cache: {" + settings + ", namespaces: ['a, b']}": `"a, b" is not the name of a namespace`,
	} {
		if _, err := catalog.OfValues("", nil, []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

// names reads like "a b[shop]".
func names(c catalog.Catalog) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		all = append(all, strings.TrimSuffix(fmt.Sprint(name, c[name].Namespaces), "[]"))
	}
	return strings.Join(all, " ")
}

func TestTheThreeFlagsShareTheNames(t *testing.T) {
	flags := catalog.Flags{
		PrometheusURL:     " http://prometheus.test ",
		PrometheusSources: sourcetest.SecretFile(t, "Thanos: {url: 'https://thanos.test', caFile: /ca, namespaces: [shop]}"),
		Sources:           sourcetest.SecretFile(t, cache),
	}
	if got, err := flags.Load(); err != nil || names(got) != "cache default thanos[shop]" {
		t.Errorf("got %s and %v", names(got), err)
	}
	for _, name := range []string{"default", "thanos"} {
		sourcetest.Rotate(t, flags.Sources, name+": {prometheus: {url: 'http://other.test'}}")
		if got, err := flags.Load(); err != nil || names(got) != "default thanos[shop]" || strings.Contains(fmt.Sprint(got[name].Config), "other.test") {
			t.Errorf("the second %s was not left out: got %v and %v", name, got, err)
		}
		_, err := catalog.OfValues(flags.PrometheusURL, []byte("Thanos: {url: 'https://thanos.test'}"), []byte(name+": {prometheus: {url: 'http://other.test'}}"))
		if !strings.HasPrefix(fmt.Sprint(err), fmt.Sprintf("sources: %q is defined twice", name)) {
			t.Errorf("got %v", err)
		}
	}
	sourcetest.Rotate(t, flags.PrometheusSources, "thanos: {url: 'https://thanos.test', namespaces: null}")
	if _, err := flags.Load(); !strings.HasPrefix(fmt.Sprint(err), "--prometheus-sources: thanos: namespaces: is empty") {
		t.Errorf("got %v", err)
	}
	if got, err := (catalog.Flags{}).Load(); err != nil || len(got) > 0 {
		t.Errorf("with no flags: got %v and %v", got, err)
	}
}

func TestFollowKeepsTheLastGood(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sources.yaml")
	synctest.Test(t, func(t *testing.T) {
		sourcetest.Rotate(t, path, cache)
		used := make(chan string, 10)
		go catalog.Flags{Sources: path}.Follow(t.Context(), func(c catalog.Catalog) { used <- names(c) })
		expect := func(after string, want ...string) {
			t.Helper()
			time.Sleep(time.Minute + time.Millisecond)
			synctest.Wait()
			var got []string
			for len(used) > 0 {
				got = append(got, <-used)
			}
			if !slices.Equal(got, want) {
				t.Errorf("after %s: got %q, want %q", after, got, want)
			}
		}
		expect("the start", "cache")

		sourcetest.Rotate(t, path, "cache: {redis: {}}")
		expect("a bad edit")
		sourcetest.Rotate(t, path, "cache: {redis: {}, namespaces: [other]}\nnew: {"+settings+"}")
		expect("a good entry beside a bad one", "cache new")
		sourcetest.Rotate(t, path, "")
		expect("emptying")
		sourcetest.Must(t, os.Remove(path))
		expect("removal")

		half := "cache:\n  " + settings + "\n"
		sourcetest.Rotate(t, path, half)
		time.Sleep(time.Second)
		sourcetest.Rotate(t, path, half+"  namespaces: [shop]\n")
		expect("a write in two parts", "cache[shop]")
	})
}
