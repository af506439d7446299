package record

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// FuzzUnpack varies the JSON, since nearly any change to the gzip around it would only fail its checksum.
func FuzzUnpack(f *testing.F) {
	version1, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(version1))
	f.Add(`{"version":2}`)
	f.Add(`{"version":1,"entries":[{"at":"2027-01-04T03:00:00+24:00","size":{"cause":"schedule"}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		stored := holding(t, text)
		h, err := Unpack(stored)
		if err != nil {
			if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewer) {
				t.Fatalf("got %v, for which there is no remedy", err)
			}
			return
		}
		for _, entry := range h.Entries {
			if entry.Kind() == "" {
				t.Errorf("%+v is of no kind", entry)
			}
			entry.Words(time.UTC)
		}
		// The recorder adds to what it has read, so a history that cannot be stored again would never get another entry.
		if stored.BinaryData[DataKey], err = h.Pack(); err != nil {
			t.Fatal(err)
		}
		again, err := Unpack(stored)
		if diff := cmp.Diff(h, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("once stored: %v (-first +again):\n%s", err, diff)
		}
	})
}
