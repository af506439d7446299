package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/history/record"
	"evenkeel.dev/evenkeel/test/harness"
)

// abortsWithin is the time over which the aborts are spread, from the moment that the others' changes are taken up.
// That covers the busiest part of their releases, in which all make their ReplicaSets and take their first steps.
const abortsWithin = 20 * time.Second

// configSettles is how long a workload with tracked configuration must stay the same before its change is taken up.
const configSettles = 5 * time.Second

// abort is one app's, from when it was sent until its route was seen to give the canary nothing.
type abort struct {
	measure.App
	sent harness.Mark
	seen time.Time
}

func (s *stage) releaseAndAbort(ctx context.Context) error {
	s.report.Title(fmt.Sprintf("%d of them release at once, and %d more are aborted meanwhile", *releases, *aborts))
	doomed, others := apps(0, *aborts), apps(*aborts, *aborts+*releases)
	byImage, byConfig := others[:len(others)/2], others[len(others)/2:]
	if err := s.setImage(ctx, doomed); err != nil {
		return err
	}
	if err := await(ctx, doomed, s.routesToCanary(50), s.notified("waiting")); err != nil {
		return err
	}

	mark := s.Mark()
	if err := errors.Join(s.setImage(ctx, byImage), s.editConfig(ctx, byConfig)); err != nil {
		return err
	}
	time.Sleep(configSettles)
	profiled := s.process.ProfileCPU("mixed-releases-cpu", abortsWithin)
	done, err := s.abortInTurn(ctx, doomed)
	if err != nil {
		return err
	}
	for _, app := range others {
		if err := s.isReleasing(ctx, app); err != nil {
			return fmt.Errorf("after the last abort: %w", err)
		}
	}
	if err := s.reportAborts(done); err != nil {
		return err
	}

	return errors.Join(
		await(ctx, doomed, s.notified("aborted"), s.recorded(record.NewImage, record.Aborted)),
		await(ctx, others, s.notified("started"), s.notified("promoted"), s.wasRouted(mark), s.isHealthy, s.isAutoscaled, s.runsOnCopies),
		await(ctx, byImage, s.recorded(record.NewImage, record.Promoted)),
		await(ctx, byConfig, s.recorded(record.NewConfig, record.Promoted)),
		profiled())
}

func (s *stage) setImage(ctx context.Context, fleet []measure.App) error {
	patch := client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"app:2"}]`))
	return measure.Each(len(fleet), func(i int) error { return s.Client.Patch(ctx, &appsv1.Deployment{ObjectMeta: fleet[i].Meta()}, patch) })
}

func (s *stage) editConfig(ctx context.Context, fleet []measure.App) error {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"data":{"GREETING":"howdy"}}`))
	return measure.Each(len(fleet), func(i int) error { return s.Client.Patch(ctx, &corev1.ConfigMap{ObjectMeta: fleet[i].Meta()}, patch) })
}

// abortInTurn sends the aborts at even intervals, however long each takes.
func (s *stage) abortInTurn(ctx context.Context, doomed []measure.App) ([]abort, error) {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"abort":true}}`))
	done := make([]abort, len(doomed))
	var group errgroup.Group
	for i, app := range doomed {
		group.Go(func() error {
			time.Sleep(time.Duration(i) * abortsWithin / time.Duration(len(doomed)))
			mark := s.Mark()
			if err := s.Client.Status().Patch(ctx, &v1alpha1.Rollout{ObjectMeta: app.Meta()}, patch); err != nil {
				return err
			}
			err := await(ctx, []measure.App{app}, s.routesToCanary(0))
			done[i] = abort{App: app, sent: mark, seen: time.Now()}
			return err
		})
	}
	return done, group.Wait()
}

func (s *stage) reportAborts(done []abort) error {
	var seconds, answers []float64
	for _, a := range done {
		took, err := s.timeAbort(a)
		if err != nil {
			return err
		}
		seconds = append(seconds, took.Seconds())
	}
	writes, err := s.evenkeel.Writes(done[0].sent)
	if err != nil {
		return err
	}
	for _, w := range writes {
		answers = append(answers, 1000*w.Answered.Sub(w.At).Seconds())
	}
	s.report.Figure("The API server's time for a write: median", measure.Quantile(answers, 0.5), "ms")
	s.report.Figure("From an abort until traffic has moved: median", measure.Quantile(seconds, 0.5), "s")
	s.report.AtMost("The slowest", slices.Max(seconds), 1, "s")
	return nil
}

// timeAbort goes by the audit log: from when the API server received the abort, until it had stored
// the route. If the route was written more than once before it was seen without the canary, the last time counts.
func (s *stage) timeAbort(a abort) (time.Duration, error) {
	writes, err := s.Writes(a.sent, "")
	if err != nil {
		return 0, err
	}
	var received, moved time.Time
	for _, w := range writes {
		if w.Namespace != a.Namespace || w.Name != a.Name || w.Code != http.StatusOK {
			continue
		}
		if w.Resource == "rollouts" && w.User != s.evenkeel.User && received.IsZero() {
			received = w.At
		}
		if w.Resource == "httproutes" && w.At.Before(a.seen) {
			moved = w.Answered
		}
	}
	if received.IsZero() || moved.Before(received) {
		return 0, fmt.Errorf("the audit log lacks the abort of %s, or the write to its route", a.App)
	}
	return moved.Sub(received), nil
}

// wasRouted checks that each of the usual steps was written to the route.
func (s *stage) wasRouted(since harness.Mark) check {
	const weights = 4
	return func(_ context.Context, app measure.App) error {
		writes, err := s.evenkeel.Writes(since)
		writes = slices.DeleteFunc(writes, func(w harness.Write) bool {
			return w.Resource != "httproutes" || w.Name != app.Name || w.Code != http.StatusOK
		})
		if err == nil && len(writes) < weights {
			return fmt.Errorf("the route was written %d times, for %d weights", len(writes), weights)
		}
		return err
	}
}
