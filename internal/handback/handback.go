// Package handback returns an install's workloads to plain Kubernetes. It needs no controller, and can be run again after any failure.
package handback

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/internal/serving"
	"evenkeel.dev/evenkeel/internal/serving/admission"
	"evenkeel.dev/evenkeel/internal/serving/metricsapi"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
)

const (
	// atOnce is how many workloads are handed back at the same time.
	atOnce = 16
	// policyUnload is how long API servers may go on applying a policy that has been deleted.
	policyUnload = 2 * time.Second
	pollInterval = 500 * time.Millisecond
)

// Unapproved says what becomes of a pod template that has not passed its steps. It is a flag's value.
type Unapproved string

// The choices.
const (
	// Refuse changes nothing at all while there is one.
	Refuse Unapproved = "refuse"
	// Undo puts the stable revision's pod template back.
	Undo Unapproved = "undo"
	// Promote lets Kubernetes roll it out.
	Promote Unapproved = "promote"
)

func (u *Unapproved) String() string { return string(*u) }

// Type implements pflag.Value.
func (*Unapproved) Type() string { return "refuse|undo|promote" }

// Set implements pflag.Value.
func (u *Unapproved) Set(text string) error {
	choice := Unapproved(strings.ToLower(strings.TrimSpace(text)))
	if choice != Refuse && choice != Undo && choice != Promote {
		return fmt.Errorf("use %s, %s or %s", Refuse, Undo, Promote)
	}
	*u = choice
	return nil
}

// Options are the user's choices.
type Options struct {
	Unapproved Unapproved
	// StopController allows a controller that is running to be scaled to zero.
	StopController bool
	DryRun         bool
	// Say is told what is done, a sentence at a time.
	Say func(string)
}

// RefusedError lists why nothing was changed, a sentence each.
type RefusedError []string

func (e RefusedError) Error() string { return strings.Join(e, " ") }

// Run hands back all that an install manages. cluster must be limited to the namespace that the install watches.
func Run(ctx context.Context, cluster *kube.Cluster, install *Install, options Options) (err error) {
	if err := cluster.Catalog.Refresh(ctx); err != nil {
		return err
	}
	found, err := look(ctx, cluster, install, options.Unapproved)
	if err != nil {
		return err
	}
	running, err := install.running(ctx, cluster.Client)
	if err != nil {
		return err
	}
	refusals := found.refusals()
	if running && !options.StopController && !options.DryRun {
		refusals = append(refusals, install.howToStop())
	}
	if len(refusals) > 0 {
		return refusals
	}
	if running && !options.DryRun {
		options.Say(fmt.Sprintf("Stopping Evenkeel: Deployment %s in %s is scaled to zero.", install.Name, install.Namespace))
		defer func() {
			if err != nil && install.controller != nil {
				options.Say("Starting Evenkeel again. It takes up whatever has been handed back.")
				err = errors.Join(err, install.restart(context.WithoutCancel(ctx), cluster.Client))
			}
		}()
		if err := install.stop(ctx, cluster.Client); err != nil {
			return err
		}
		// A release may have begun since the first look.
		if found, err = look(ctx, cluster, install, options.Unapproved); err != nil {
			return err
		}
		if refusals := found.refusals(); len(refusals) > 0 {
			return refusals
		}
	}
	for _, sentence := range found.announcements() {
		options.Say(sentence)
	}
	if options.DryRun {
		return nil
	}
	return carryOut(ctx, cluster, install, found)
}

// carryOut removes the policy only once the pods are settled, and the Services lead to any of them.
// The marks go after that: taking them off is what makes the Deployment controller try again.
func carryOut(ctx context.Context, cluster *kube.Cluster, install *Install, found *survey) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	engine := routers.New(cluster, routers.Options{}, func(kube.Key) {})
	go engine.Run(ctx)
	hands := hands{api: cluster.Client, routers: engine, settleTime: install.Routers.SettleTime}
	if err := forEach(ctx, found.statefulSets, hands.undoTemplate); err != nil {
		return err
	}
	if err := forEach(ctx, found.deployments, hands.settle); err != nil {
		return err
	}
	if found.gated {
		if err := policy.Delete(ctx, cluster.Client, install.Name); err != nil {
			return fmt.Errorf("delete the admission policy: %w", err)
		}
		if err := sleep(ctx, policyUnload); err != nil {
			return err
		}
	}
	if err := forEach(ctx, found.deployments, hands.letGo); err != nil {
		return err
	}
	if err := forEach(ctx, found.statefulSets, hands.openPartition); err != nil {
		return err
	}
	for _, a := range found.autoscalers {
		if err := a.handBack(ctx, cluster.Client); err != nil {
			return fmt.Errorf("HPA %s in %s: %w", a.from.Name, a.from.Namespace, err)
		}
	}
	for _, d := range found.detours {
		if err := d.remove(ctx, cluster.Client); err != nil {
			return err
		}
	}
	// A metrics API that nobody answers would keep every namespace from being deleted.
	registered := serving.Install{Name: install.Name, Namespace: install.Namespace}
	for _, err := range []error{metricsapi.Withdraw(ctx, cluster, registered), admission.Withdraw(ctx, cluster, registered)} {
		if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

func forEach[W released](ctx context.Context, all []W, do func(context.Context, W) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, w := range all {
		group.Go(func() error {
			if err := do(ctx, w); err != nil {
				return fmt.Errorf("%s: %w", w, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func sleep(ctx context.Context, period time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(period):
		return nil
	}
}
