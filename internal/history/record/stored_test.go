package record

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

func holding(t testing.TB, text string) *corev1.ConfigMap {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if _, err := zipper.Write([]byte(text)); errors.Join(err, zipper.Close()) != nil {
		t.Fatal(err)
	}
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{Label: "true"}}, BinaryData: map[string][]byte{DataKey: packed.Bytes()}}
}

// The file is what clusters hold, so it is never edited.
func TestVersion1IsStillRead(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	h, err := Unpack(holding(t, string(text)))
	if err != nil {
		t.Fatal(err)
	}
	var got []Words
	for _, entry := range h.Entries {
		got = append(got, entry.Words(time.FixedZone("CET", 3600)))
	}
	want := []Words{
		{What: "Set the image to web:2", Who: "alice"},
		{What: "Revision 2 was aborted at step 1 of 3 after 2m0s", Why: "new image: web:2; ended by its pods: they crash"},
		{What: "Kept it awake until 2027-01-05 09:00 CET", Who: UnknownUser, Why: "noticed afterwards, so the time may be off"},
		{What: "Scaled from 2 to 6", Why: "jobs was 90 a pod, against a target of 30; held at the maximum of schedule night"},
		{What: "ofALaterVersion", Who: "bob"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEachHistoryIsPackedByItself(t *testing.T) {
	histories := []History{{Version: Version, UID: "first"}, {Version: Version, UID: "second"}}
	var stored []*corev1.ConfigMap
	for _, h := range histories {
		packed, err := h.Pack()
		if err != nil {
			t.Fatal(err)
		}
		stored = append(stored, &corev1.ConfigMap{ObjectMeta: holding(t, "").ObjectMeta, BinaryData: map[string][]byte{DataKey: packed}})
	}
	for i, want := range histories {
		if got, err := Unpack(stored[i]); err != nil || !cmp.Equal(got, want) {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
	}
}

func BenchmarkPack(b *testing.B) {
	text, err := os.ReadFile("testdata/version1.json")
	h, unpackErr := Unpack(holding(b, string(text)))
	if err := errors.Join(err, unpackErr); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := h.Pack(); err != nil {
			b.Fatal(err)
		}
	}
}

func TestWhatCannotBeUnpacked(t *testing.T) {
	for name, c := range map[string]struct {
		stored *corev1.ConfigMap
		want   error
	}{
		"a user's":        {&corev1.ConfigMap{}, ErrNotOurs},
		"emptied":         {&corev1.ConfigMap{ObjectMeta: holding(t, "").ObjectMeta}, ErrDamaged},
		"cut short":       {holding(t, `{"version":1,"entr`), ErrDamaged},
		"no version":      {holding(t, `{}`), ErrDamaged},
		"a wrong type":    {holding(t, `{"version":1,"entries":[{"at":3}]}`), ErrDamaged},
		"far too large":   {holding(t, `{"version":1,"uid":"`+strings.Repeat("u", 2*maxUnpacked)+`"}`), ErrDamaged},
		"a later version": {holding(t, `{"version":2,"entries":"anything"}`), ErrNewer},
	} {
		if _, err := Unpack(c.stored); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestConfigMapNames(t *testing.T) {
	deployment, lookalike := schema.GroupKind{Group: "apps", Kind: "Deployment"}, schema.GroupKind{Group: "example.test", Kind: "Deployment"}
	if got, want := (Workload{Kind: deployment, Name: "web"}).ConfigMap(), "evenkeel-history.deployment.web"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	long, seen := strings.Repeat("a", 252), map[string]bool{}
	for _, w := range []Workload{{Kind: deployment, Name: "web"}, {Kind: lookalike, Name: "web"}, {Kind: deployment, Name: long + "1"}, {Kind: deployment, Name: long + "2"}} {
		name := w.ConfigMap()
		if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 || seen[name] {
			t.Errorf("%s is taken, or has the faults %q", name, problems)
		}
		seen[name] = true
	}
}
