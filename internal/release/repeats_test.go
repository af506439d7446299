package release

import (
	"slices"
	"strconv"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/release/plan"
)

func TestAWriteThatDoesNotLastIsRepeatedOnceAMinute(t *testing.T) {
	for name, c := range map[string]struct {
		// otherWriter is false for a policy, which leaves the object as the write returned it.
		otherWriter bool
		want        int
	}{"a policy": {false, 1}, "another controller": {true, maxRepeats}} {
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web", Annotations: map[string]string{inplace.KeyState: "Stable"}}}
		now, w, log, version := time.Unix(1e9, 0), plan.World{Deployment: d}, &writeLog{}, 0
		passes := func() (writes int, last plan.Plan) {
			for range 3 * maxRepeats {
				d.ResourceVersion = strconv.Itoa(version)
				if last = log.plan(now, w); last.Write != nil {
					log.add(now, identify(last.Write), last.Write)
					if writes++; c.otherWriter {
						version++
					}
				}
				now = now.Add(time.Second)
			}
			return writes, last
		}
		writes, last := passes()
		if warned := slices.ContainsFunc(last.Standing, func(e event.Event) bool { return e.Reason == plan.ReasonAltered }); writes != c.want || !warned {
			t.Errorf("%s: %d writes and %v, want %d and a warning", name, writes, last.Standing, c.want)
		}
		now = now.Add(last.Wake)
		if writes, _ := passes(); writes != 1 {
			t.Errorf("%s: %d writes a minute later, want 1", name, writes)
		}
	}
}
