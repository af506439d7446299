// Command rollouts measures what a fleet of Rollouts costs on the sandbox: for
// Evenkeel and, given its controller, for Argo Rollouts. It also measures annotated Deployments.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

var (
	argo      = flag.String("argo", os.Getenv("ARGO_CONTROLLER"), "path of Argo Rollouts' controller, to measure beside Evenkeel")
	fleetSize = flag.Int("rollouts", 1000, "Rollouts, or annotated Deployments, in the fleet")
	unrelated = flag.Int("unrelated", 10000, "unrelated Pods, Services, ReplicaSets and Secrets, of each")
	atOnce    = flag.Int("releases", 100, "releases at once")
	rest      = flag.Duration("rest", 45*time.Second, "how long to watch a controller at rest")
	restarts  = flag.Int("restarts", 3, "how often a controller is restarted on a fleet at rest, for the median")
	only      = measure.Only("the parts to run; tenfold includes fleet", "deployments", "releases", "notifications", "config", "unrelated", "fleet", "tenfold")
)

func main() { measure.Main(run) }

func run(ctx context.Context) error {
	if *restarts < 1 {
		return errors.New("-restarts must be at least 1")
	}
	if *argo != "" {
		if err := harness.Isolate(); err != nil {
			return err
		}
	}
	report := &measure.Report{}
	if only.Any("deployments") {
		if err := onStage(ctx, report, (*stage).measureDeployments, "deployment"); err != nil {
			return err
		}
	}
	if only.Any("releases") {
		if err := onStage(ctx, report, (*stage).compareReleases); err != nil {
			return err
		}
	}
	if only.Any("notifications") {
		if err := onStage(ctx, report, (*stage).measureNotifications); err != nil {
			return err
		}
	}
	if only.Any("config") {
		if err := onStage(ctx, report, (*stage).measureConfig); err != nil {
			return err
		}
	}
	if only.Any("unrelated") {
		if err := onStage(ctx, report, (*stage).measureUnrelated); err != nil {
			return err
		}
	}
	if only.Any("fleet", "tenfold") {
		if err := onStage(ctx, report, (*stage).compareFleets); err != nil {
			return err
		}
	}
	return report.Err()
}

// stage is a sandbox with the controllers that take turns on it, Evenkeel first.
type stage struct {
	*harness.Cluster
	contenders []*measure.Contender
	report     *measure.Report
}

func onStage(ctx context.Context, report *measure.Report, play func(*stage, context.Context) error, moreControllers ...string) error {
	cluster, err := harness.Start(harness.Options{
		CRDs: []string{harness.RolloutCRDs()}, NoMetrics: true, NoPrometheus: true,
		Controllers: append([]string{"replicaset", "endpointslice", "serviceaccount"}, moreControllers...),
	})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if err := measure.MakeTeams(ctx, cluster.Client); err != nil {
		return err
	}
	evenkeel, err := measure.Evenkeel(ctx, cluster, "")
	if err != nil {
		return err
	}
	s := &stage{Cluster: cluster, contenders: []*measure.Contender{evenkeel}, report: report}
	if *argo != "" {
		peer, err := measure.Peer(ctx, cluster, measure.PeerSpec{
			Name: "Argo", Binary: *argo, Namespace: "argo-rollouts", MetricsAddr: "127.0.0.1:8090",
			Args: []string{"--namespace=argo-rollouts", "--leader-elect=false", "--qps=10000", "--burst=10000"},
		})
		if err != nil {
			return err
		}
		s.contenders = append(s.contenders, peer)
	}
	return play(s, ctx)
}

// inTurn measures each contender, with no other running.
func inTurn[T any](s *stage, measureOne func(*measure.Contender) (T, error)) ([]measure.Column[T], error) {
	var columns []measure.Column[T]
	for _, contender := range s.contenders {
		figures, err := measureOne(contender)
		if err != nil {
			return nil, fmt.Errorf("measure %s: %w", contender.Name, err)
		}
		columns = append(columns, measure.Column[T]{Name: contender.Name, Figures: figures})
	}
	return columns, nil
}
