package statefulset

import (
	"errors"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/simulation/seeds"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

func TestReleases(t *testing.T) {
	seeds.Each(t, 8, func(seed uint64) error {
		r := simulate(seed, sabotage{})
		if seeds.Single() {
			t.Log("\n" + strings.Join(r.log, "\n"))
		}
		if r.promises.broken != "" {
			return errors.New(r.promises.broken)
		}
		return nil
	})
}

// sabotage is a fault that is put into Evenkeel, to show that the checks find it.
type sabotage struct {
	noPolicy, trustsCaches, deletes, onlyEvicts bool
	partition                                   func(task.SetPartition) task.SetPartition
}

func (s sabotage) rewrite(action task.Action) task.Action {
	if a, is := action.(task.SetPartition); is && s.partition != nil && a.To != inplace.ClosedPartition {
		return s.partition(a)
	}
	return action
}

func TestTheChecksCanFail(t *testing.T) {
	for name, test := range map[string]struct {
		sabotage
		want string
	}{
		"Kubernetes moves the current revision": {sabotage{noPolicy: true}, "starts as"},
		"evictions rest on a stale cache":       {sabotage{trustsCaches: true}, "one at a time"},
		"pods are deleted, and never evicted":   {sabotage{deletes: true}, "budgets"},
		"a broken pod is only ever evicted":     {sabotage{onlyEvicts: true}, "it never ends"},
		"the partition goes one too far": {sabotage{partition: func(a task.SetPartition) task.SetPartition {
			a.To = max(a.To-1, 0)
			return a
		}}, "are allowed"},
		"no budget is asked before a step": {sabotage{partition: func(a task.SetPartition) task.SetPartition {
			return task.SetPartition{To: a.To}
		}}, "budgets"},
	} {
		t.Run(name, func(t *testing.T) {
			const tries = 2000
			for n := range uint64(tries) {
				if strings.Contains(simulate(n, test.sabotage).promises.broken, test.want) {
					return
				}
			}
			t.Errorf("none of %d runs has failed with %q", tries, test.want)
		})
	}
}
