// Package compatibility holds the names that users depend on against the lists in testdata.
// Each list is derived from the product, so a name that is removed or changed there fails a test here.
package compatibility

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "add what is new to the lists in testdata; nothing is ever removed")

// checkList compares what the product has with testdata/NAME.txt.
func checkList(t *testing.T, name string, found []string) {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	gone, unrecorded, err := compareList(path, found, *update)
	must(t, err)
	for _, item := range gone {
		t.Errorf("%q is in %s, and the product no longer has it. What was released must keep working, so bring it back", item, path)
	}
	for _, item := range unrecorded {
		t.Errorf("%q is not in %s. To promise it to users, run: go test ./test/compatibility -update", item, path)
	}
}

// compareList returns the lines of a file that were not found, and what was found and is not in the file.
// With record, it adds those to the file instead.
func compareList(path string, found []string, record bool) (gone, unrecorded []string, err error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	gone, unrecorded = without(recorded, found), without(found, recorded)
	if !record {
		return gone, unrecorded, nil
	}
	all := sortedSet(slices.Concat(recorded, unrecorded))
	return gone, nil, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644)
}

func without(all, others []string) []string {
	return slices.DeleteFunc(sortedSet(all), func(item string) bool { return slices.Contains(others, item) })
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnUpdateOnlyAdds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list.txt")
	must(t, os.WriteFile(path, []byte("kept\nold\n"), 0o600))
	for _, step := range []struct {
		record bool
		want   [3]string // What is gone, what is unrecorded, and the file afterwards.
	}{
		{false, [3]string{"old", "new", "kept\nold\n"}},
		{true, [3]string{"old", "", "kept\nnew\nold\n"}},
		{false, [3]string{"old", "", "kept\nnew\nold\n"}},
	} {
		gone, unrecorded, err := compareList(path, []string{"new", "kept", "new"}, step.record)
		must(t, err)
		text, err := os.ReadFile(path)
		must(t, err)
		if diff := cmp.Diff(step.want, [3]string{strings.Join(gone, ","), strings.Join(unrecorded, ","), string(text)}); diff != "" {
			t.Fatalf("with record=%t (-want +got):\n%s", step.record, diff)
		}
	}
}
