// Package seeds gives the simulations their flags, and spreads their seeded runs over all cores.
//
// A test may take only a share of the seeds: with one in five, -seeds 2000 makes the runs 1 to 400. -skip is
// scaled in the same way, so "-seeds 500" and "-skip 500 -seeds 2000" together make exactly the runs of "-seeds 2000".
package seeds

import (
	"flag"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

// Usual is how many seeds a plain go test runs.
const Usual = 2000

var (
	last        = flag.Uint64("seeds", Usual, "the last seed to run; most tests take only a share")
	skip        = flag.Uint64("skip", 0, "leave out so many of the first seeds")
	only        = flag.Uint64("seed", 0, "make only this run, and log its transcript")
	maxFailures = flag.Uint64("failures", 20, "stop a test after so many runs have failed, or never with 0")
)

// Count is how many seeds the flags ask for.
func Count() uint64 {
	if Single() {
		return 1
	}
	return *last - min(*skip, *last)
}

// Single reports whether only one run is asked for, whose transcript is then wanted.
func Single() bool { return *only != 0 }

// Each makes one run for every oneIn seeds, and fails the test for each that returns an error. Nothing is kept of a run.
func Each(t *testing.T, oneIn uint64, run func(seed uint64) error) {
	before, end := *skip/oneIn, *last/oneIn
	if Single() {
		before, end = *only-1, *only
	}
	var taken, made, failed atomic.Uint64
	taken.Store(before)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := taken.Add(1); seed <= end && (*maxFailures == 0 || failed.Load() < *maxFailures); seed = taken.Add(1) {
				made.Add(1)
				if err := run(seed); err != nil {
					failed.Add(1)
					t.Errorf("-run %s -seed %d: %v", t.Name(), seed, err)
				}
			}
		})
	}
	workers.Wait()
	t.Logf("%d runs from -seed %d on, of which %d failed", made.Load(), before+1, failed.Load())
}
