package action

import (
	"context"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

const (
	nothingUnderWay = "no release is under way"
	notTakenUp      = "the controller has not taken up the latest change, so its state is unknown; " +
		"check that one is running, with evenkeel preflight"
	notStarted = "the release of its new pod template cannot start; see why with explain"
)

// Retry releases an aborted revision again from its first step, or runs an Experiment again.
func (s *Sender) Retry(ctx context.Context, t Target) (Result, error) {
	if t.Kind == v1alpha1.ExperimentKind.Kind {
		return retryOnConflict(func(int) (Result, error) { return s.retryExperiment(ctx, t) })
	}
	return s.send(ctx, t, command{needs: sameAttempt, readsStatus: true, decide: func(r *release) (change, error) {
		if !r.Status.Abort {
			return change{}, idle("%s is not aborted, so there is nothing to retry", r.revision())
		}
		message := s.reader.readFreeze(ctx, r).noting("retrying " + r.revision() + " from the start")
		return change{status: fields{"abort": false}, message: r.noting(message)}, nil
	}})
}

// Pause stops a release where it stands.
func (s *Sender) Pause(ctx context.Context, t Target) (Result, error) {
	return s.send(ctx, t, command{needs: sameRelease, mustLand: true, decide: func(r *release) (change, error) {
		if r.Spec.Paused {
			return change{message: "paused already"}, nil
		}
		return change{spec: fields{"paused": true}, message: "paused; scaling goes on, but no release goes on until pause --off"}, nil
	}})
}

// Resume lifts a Pause, and skips nothing.
func (s *Sender) Resume(ctx context.Context, t Target) (Result, error) {
	return s.send(ctx, t, command{needs: sameAttempt, decide: resume})
}

func resume(r *release) (change, error) {
	if !r.Spec.Paused && r.pausedByKubectl() {
		return change{}, refuse("it was paused with kubectl; to lift that, run %s", r.howToResume())
	}
	if !r.Spec.Paused {
		return change{message: "has no manual pause"}, nil
	}
	return change{spec: fields{"paused": false}, message: r.noting("lifted the manual pause")}, nil
}

// Restart replaces, from a moment on, the pods that are older than that.
func (s *Sender) Restart(ctx context.Context, t Target, at time.Time) (Result, error) {
	return s.send(ctx, t, command{needs: sameRelease, decide: func(*release) (change, error) {
		c := change{spec: fields{"restartAt": at.UTC().Format(time.RFC3339)}, message: "restarting its pods"}
		if time.Until(at) > time.Second {
			c.message = "will restart its pods at " + at.Format(time.RFC3339)
		}
		return c, nil
	}})
}
