package outbox

import (
	"strings"
	"testing"
)

// BenchmarkPack shows what the pool of writers saves: without it, each call allocates about a megabyte.
func BenchmarkPack(b *testing.B) {
	b.ReportAllocs()
	snapshot := map[string]string{"rollout": strings.Repeat(`{"name": "web"}`, 200)}
	for b.Loop() {
		if _, err := Pack(snapshot); err != nil {
			b.Fatal(err)
		}
	}
}
