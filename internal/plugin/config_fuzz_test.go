package plugin

import (
	"path/filepath"
	"strings"
	"testing"
)

func FuzzParseList(f *testing.F) {
	f.Add("- {name: org/a, location: 'https://u:p@plugins.test/a', sha256: " + strings.Repeat("ab", 32) + ", args: [1, -v], disabled: true}")
	f.Add("- {name: org/a, location: 'file://./a', headersFrom: [{secretRef: {name: s}}], checksum: x}\n- {name: org/a}\n- 3")
	f.Fuzz(func(t *testing.T, text string) {
		list := ParseList(map[string]string{KindStep.Key(): text}, KindStep)
		if len(list.Entries) > maxEntries || list.Fault != "" && len(list.Entries) > 0 {
			t.Fatalf("got %d entries with the fault %q", len(list.Entries), list.Fault)
		}
		for name, entry := range list.Entries {
			if entry.Fault == "" && (name != entry.Name || entry.Location == "" || !filepath.IsLocal(name)) {
				t.Errorf("%+v is taken to be usable as %q", entry, name)
			}
		}
	})
}
