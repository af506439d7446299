package traffic_test

import (
	"testing"

	"evenkeel.dev/evenkeel/internal/traffic"
)

func FuzzParseUndoRecords(f *testing.F) {
	f.Add(`{"shop/web":{"stableService":"web","canaryService":"web-canary","trafficRouting":{"nginx":{"stableIngress":"web"}}},"shop:api@west":{}}`)
	f.Fuzz(func(t *testing.T, annotation string) {
		for _, text := range []string{annotation, traffic.SwapGuestRecords(annotation, "west")} {
			for rollout, target := range traffic.ParseUndoRecords(text) {
				if err := target.Validate(); err != nil || target.Key() != rollout || rollout.Namespace == "" || rollout.Name == "" {
					t.Errorf("%s has the record %+v: %v", rollout, target, err)
				}
			}
		}
	})
}
