package catalog

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

const goodEntry = "cache: {redis: {address: 'redis.test:6379'}}\n"

func TestABadEntryAtStartHarmsNoOther(t *testing.T) {
	// Each has the cause that workloads are told, or "" if it has no usable name or kind.
	for entry, cause := range map[string]string{
		"new: {redis: {address: 127.0.0.1}}":                         "new: redis: address: must be host:port",
		"new: {redis: {address: 'redis://:hunter2@a.test:1'}}":       "must be host:port",
		"new: {redis: {address: 'a.test:1'}, namespaces: []}":        "namespaces: is empty",
		"new: {redis: {address: 'a.test:1'}, namespace: shop}":       `unknown key "namespace"`,
		"new: {redis: {address: 'a.test:1'}}\nNew: {redis: {db: 1}}": "defined twice",
		"new: {mysql: {}}":                         "",
		"sources: {mysql: {}}":                     "",
		"My_Cache: {redis: {address: 'a.test:1'}}": "",
	} {
		all, err := Flags{Sources: sourcetest.SecretFile(t, goodEntry+entry)}.Load()
		if err != nil || !all.works("cache") || all.works("new") || (len(all) == 1) != (cause == "") {
			t.Fatalf("%s: got %v and %v", entry, all, err)
		}
		if cause == "" {
			continue
		}
		told := fmt.Sprint(all["new"].Config.Open().Read(t.Context(), []source.Question{{Queue: "jobs"}})[0].Err)
		if !strings.Contains(told, cause) || strings.Contains(told, "hunter2") || all["new"].Kind.Family != source.Queue {
			t.Errorf("%s: a source of kind %v answers %q, want %q", entry, all["new"].Kind, told, cause)
		}
	}
}

func TestAnEntryThatIsLeftOutIsReportedUntilItIsCorrected(t *testing.T) {
	path := sourcetest.SecretFile(t, "cache: {redis: {address: redis.test}}")
	synctest.Test(t, func(t *testing.T) {
		used := make(chan Catalog, 1)
		go Flags{Sources: path}.Follow(t.Context(), func(c Catalog) { used <- c })
		if got := <-used; got.works("cache") || testutil.ToFloat64(editRefused) != 1 {
			t.Errorf("at the start: got %v, and the gauge is %v", got, testutil.ToFloat64(editRefused))
		}
		sourcetest.Rotate(t, path, goodEntry)
		time.Sleep(time.Minute)
		if got := <-used; !got.works("cache") || testutil.ToFloat64(editRefused) != 0 {
			t.Errorf("after the edit: got %v, and the gauge is %v", got, testutil.ToFloat64(editRefused))
		}
	})
}
