package keda

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
	"evenkeel.dev/evenkeel/internal/source/catalog"
	"evenkeel.dev/evenkeel/internal/yamlsize"
)

func FuzzTranslate(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.yaml")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for document := range strings.SplitSeq(string(text), "---\n") {
			f.Add(document)
		}
	}
	f.Fuzz(func(t *testing.T, document string) {
		var written struct{ Spec any }
		if yamlsize.Check([]byte(document)) != nil || yaml.Unmarshal([]byte(document), &written) != nil {
			return
		}
		object := &unstructured.Unstructured{Object: map[string]any{"spec": written.Spec}}
		object.SetNamespace("shop")
		ReadAuthentication(object)
		translation := Translate(Input{Object: object})
		if translation.Annotations == nil {
			if len(translation.Gaps) == 0 {
				t.Fatal("nothing is carried over, and no gap says why")
			}
			return
		}
		if diff := cmp.Diff(map[string]string(translation.Annotations), paste(t, Manifest(translation.Annotations, true))); diff != "" {
			t.Errorf("once pasted (-want +got):\n%s", diff)
		}
		printed := Values(Merge(translation.Sources))
		var values struct{ Sources map[string]any }
		if err := yaml.Unmarshal([]byte(printed), &values); err != nil {
			t.Fatalf("%v\n%s", err, printed)
		}
		if values.Sources != nil {
			file, _ := yaml.Marshal(values.Sources)
			if _, err := catalog.OfValues("", nil, file); err != nil {
				t.Errorf("%v\n%s", err, printed)
			}
		}
	})
}

func FuzzCron(f *testing.F) {
	f.Add("0 8 * * 1-5", "30 18 * * Mon-Fri")
	f.Add("0 22 ? * fri", "0 6 * * 1")
	f.Add("*/30 1,5 * * *", "15-45/30 1,5 * * *")
	f.Fuzz(func(t *testing.T, start, end string) {
		starts, startErr := parseCron(start)
		ends, endErr := parseCron(end)
		if startErr != nil || endErr != nil {
			return
		}
		windows, err := windowsOf(starts, ends)
		if err != nil {
			return
		}
		var schedules []schedule.Window
		for _, w := range windows {
			parsed, err := schedule.ParseWindow(w.String() + " UTC")
			if err != nil {
				t.Fatalf("%q %v", w, err)
			}
			schedules = append(schedules, parsed)
		}
		for i := range starts {
			if !openAt(schedules, starts[i]) || openAt(schedules, starts[i]-1) || openAt(schedules, ends[i]) || !openAt(schedules, ends[i]-1) {
				t.Fatalf("%v do not open at minute %d of the week, and close at %d", windows, starts[i], ends[i])
			}
		}
	})
}

func openAt(schedules []schedule.Window, minuteOfWeek int) bool {
	at := time.Date(2027, time.January, 3, 0, minuteOfWeek, 0, 0, time.UTC) // That day is a Sunday.
	return slices.ContainsFunc(schedules, func(w schedule.Window) bool { return w.Open(at) })
}
