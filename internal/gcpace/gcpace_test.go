package gcpace

import (
	"runtime"
	"slices"
	"testing"
)

func TestOnlyABurstGetsMoreRoom(t *testing.T) {
	const mebibyte = 1 << 20
	for name, c := range map[string]struct {
		// live is in MiB, and so is what each second allocates.
		live    uint64
		seconds []uint64
		want    []int
	}{
		"a scrape at rest":        {16, []uint64{0, 20, 0, 0}, []int{25, 25, 25, 25}},
		"light, steady work":      {16, []uint64{1, 1, 2, 1}, []int{25, 25, 25, 25}},
		"a burst, and its end":    {10, []uint64{4, 4, 1, 0}, []int{25, 200, 50, 25}},
		"the room has a limit":    {16, []uint64{100, 100}, []int{25, 200}},
		"a large heap may double": {100, []uint64{100, 100}, []int{25, 100}},
		"before any collection":   {0, []uint64{9, 9}, []int{25, 800}},
	} {
		t.Run(name, func(t *testing.T) {
			now := pace{percent: usualPercent}
			var got []int
			for _, allocated := range c.seconds {
				now = now.next(heap{now.allocated + allocated*mebibyte, c.live * mebibyte})
				got = append(got, now.percent)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

// A metric that Go no longer has would panic in the operator.
func TestTheHeapCanBeRead(t *testing.T) {
	runtime.GC()
	if h := readHeap(); h.allocated == 0 || h.live == 0 {
		t.Errorf("got %+v", h)
	}
}
