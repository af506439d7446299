package kube

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"

	"evenkeel.dev/evenkeel/internal/quickjson"
)

// Any other error would cost a whole new listing.
func TestBrokenWatchEndsAsClientGoExpects(t *testing.T) {
	const object = `{"metadata":{"name":"web","namespace":"shop","resourceVersion":"7"},"spec":{"a":1,"a":2}}`
	const event = `{"type":"MODIFIED","object":` + object + "}\n"
	for name, rest := range map[string]io.Reader{
		"between events":  strings.NewReader(""),
		"within an event": strings.NewReader(event[:40]),
		"by the network":  iotest.ErrReader(io.ErrUnexpectedEOF),
	} {
		events := jsonEvents{decoder: jsontext.NewDecoder(io.MultiReader(strings.NewReader(event), rest), quickjson.AsSent)}
		kind, first, err := events.Decode()
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := events.Decode(); !utilnet.IsProbableEOF(err) {
			t.Errorf("cut %s: %v", name, err)
		}
		raw := first.(*RawObject)
		if kind != watch.Modified || keyOf(raw) != (Key{Namespace: "shop", Name: "web"}) || raw.ResourceVersion != "7" || string(raw.JSON) != object {
			t.Errorf("cut %s: the first event is %s %+v", name, kind, raw)
		}
	}
}
