package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/bench/measure"
)

const (
	// usualSteps take long enough for every abort to fall within them.
	usualSteps = "20%, pause 5s, 40%, pause 5s, 60%, pause 5s, 80%, pause 5s"
	// stepsToAbort leave the canary with traffic until somebody decides.
	stepsToAbort = "50%, pause"
	// wave is how many are installed at once. Each begins with a release to copies of its ConfigMap,
	// and with thousands of those at once, a small control plane would miss their progress deadlines.
	wave = 250
)

// apps returns the fleet's members from one number up to another. The first ones are those that are aborted, and the next those that release.
func apps(from, to int) (members []measure.App) {
	for i := from; i < to; i++ {
		members = append(members, measure.App{Namespace: namespace(i), Name: fmt.Sprint("app-", i)})
	}
	return members
}

func namespace(i int) string { return fmt.Sprint("team-", i%*namespaces) }

// setUp installs the fleet while Evenkeel runs, and returns once every feature is seen to be in force on every member.
func (s *stage) setUp(ctx context.Context) error {
	s.report.Title(fmt.Sprintf("%d annotated Deployments with pods, HPAs, routes, tracked ConfigMaps, notifications and history", *deployments))
	fleet, mark, began := apps(0, *deployments), s.Mark(), time.Now()
	profiled := s.process.ProfileCPU("mixed-set-up-cpu", 30*time.Second)
	err := measure.Each(*namespaces, func(i int) error {
		return s.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace(i)}})
	})
	if err != nil {
		return err
	}
	for from := 0; from < len(fleet); from += wave {
		if err := s.installWave(ctx, from, min(from+wave, len(fleet))); err != nil {
			return err
		}
	}
	if err := await(ctx, fleet, s.isHealthy, s.isAutoscaled, s.runsOnCopies, s.hasHistory); err != nil {
		return err
	}
	s.installed = time.Now()
	time.Sleep(time.Second) // Notices and entries have their times to the second.
	s.report.Figure("Until all of that is in force", s.installed.Sub(began).Seconds(), "s")
	usage, usageErr := measure.UsageOf(s.process.PID)
	writes, writesErr := s.evenkeel.Writes(mark)
	reads, readsErr := s.process.Reads()
	s.report.Figure("CPU for each", 1000*usage.CPU.Seconds()/float64(len(fleet)), "ms")
	s.report.Figure("Writes for each", float64(len(writes))/float64(len(fleet)), "")
	s.report.Figure("Reads for each", reads/float64(len(fleet)), "")
	s.report.Figure("Peak resident memory", usage.Peak, "MiB")
	return errors.Join(usageErr, writesErr, readsErr, profiled())
}

func (s *stage) installWave(ctx context.Context, from, to int) error {
	members := apps(from, to)
	err := measure.Each(len(members), func(i int) error {
		steps := usualSteps
		if from+i < *aborts {
			steps = stepsToAbort
		}
		return errors.Join(members[i].Prepare(ctx, s.Client), s.Client.Create(ctx, members[i].Deployment(steps)))
	})
	if err != nil {
		return err
	}
	return await(ctx, members, s.runsOnCopies, s.isHealthy)
}

// check says what is not yet as it should be with an app, or returns nil.
type check func(context.Context, measure.App) error

// await waits until each app has passed each check. It asks about one at a time, since listing the fleet would load the API server.
func await(ctx context.Context, fleet []measure.App, checks ...check) error {
	for _, app := range fleet {
		for _, check := range checks {
			var unmet error
			err := measure.Until(ctx, app.String(), func() (bool, error) {
				unmet = check(ctx, app)
				return unmet == nil, nil
			})
			if err != nil {
				return errors.Join(err, unmet)
			}
		}
	}
	return nil
}
