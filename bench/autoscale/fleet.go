package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

// fleet is a sandbox with Deployments but no pods, and the chart installed.
type fleet struct {
	*harness.Cluster
	evenkeel *measure.Contender
	process  *measure.Running
	// asksForValues is set if the HPA controller runs.
	asksForValues bool
}

// startFleet runs Kubernetes' HPA controller at its usual pace, and no other.
func startFleet(options harness.Options) (*fleet, error) {
	options.CRDs, options.Controllers = kedaDefinitions(), []string{"horizontal-pod-autoscaler"}
	options.NoMetrics, options.HPASyncPeriod = true, round
	cluster, err := harness.Start(options)
	return &fleet{Cluster: cluster, asksForValues: true}, err
}

func (f *fleet) seed(ctx context.Context, keys func(i int) harness.Keys) error {
	if err := measure.MakeTeams(ctx, f.Client); err != nil {
		return err
	}
	return measure.Each(*deployments, func(i int) error {
		d := &appsv1.Deployment{ObjectMeta: measure.Place(i)}
		d.Spec.Template = measure.Template(d.Name)
		d.Spec.Selector = &metav1.LabelSelector{MatchLabels: d.Spec.Template.Labels}
		if i < *annotated {
			d.Annotations = keys(i)
		}
		return f.Client.Create(ctx, d)
	})
}

func (f *fleet) annotate(ctx context.Context, count int, keys func(i int) harness.Keys) error {
	return measure.Each(count, func(i int) error {
		at := measure.Place(i)
		patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: keys(i)}})
		if err == nil {
			_, err = f.Clientset.AppsV1().Deployments(at.Namespace).Patch(ctx, at.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
}

func (f *fleet) stop() {
	if f.process != nil {
		f.process.Stop()
	}
	f.Stop()
}

func to(resource string) func(harness.Write) bool {
	return func(w harness.Write) bool { return w.Resource == resource }
}

// cost is what a controller spends to autoscale the fleet.
type cost struct {
	// untilHPAs is from the start of the process until all exist.
	untilHPAs time.Duration
	// toStart counts the writes until then and for five seconds more, and atRest those of the time after that.
	toStart, atRest int
	measure.Usage
	// work is empty unless the HPA controller asked the contender for values.
	work work
}

func (c cost) millicores() float64 { return 1000 * c.CPU.Seconds() / rest.Seconds() }

func costRows(memoryGoal, timeGoal float64) []measure.Row[cost] {
	return []measure.Row[cost]{
		{Name: "From process start until all HPAs exist", Unit: "s", Goal: timeGoal, Of: func(c cost) float64 { return c.untilHPAs.Seconds() }},
		{Name: "Writes to get there, Events included", Of: func(c cost) float64 { return float64(c.toStart) }},
		{Name: fmt.Sprintf("Writes in %s at rest", *rest), Of: func(c cost) float64 { return float64(c.atRest) }},
		{Name: "Most private memory at rest", Unit: "MiB", Goal: memoryGoal, Of: func(c cost) float64 { return c.Private }},
		{Name: "Most resident memory at rest", Unit: "MiB", Of: func(c cost) float64 { return c.Resident }},
		{Name: "Peak resident memory", Unit: "MiB", Of: func(c cost) float64 { return c.Peak }},
		{Name: "CPU at rest", Unit: "m", Of: cost.millicores},
	}
}

// run starts a contender, waits until each workload has its HPA, and watches it rest. It leaves it running.
func (f *fleet) run(ctx context.Context, c *measure.Contender) (spent cost, err error) {
	mark := f.Mark()
	if f.process, err = c.Start(ctx); err != nil {
		return spent, err
	}
	hpas, err := c.Await(ctx, mark, *annotated, func(w harness.Write) bool { return w.Resource == "horizontalpodautoscalers" && w.Verb == "create" })
	if err != nil {
		return spent, fmt.Errorf("%w\n%s", err, f.process.LastWords())
	}
	spent.untilHPAs = hpas[len(hpas)-1].At.Sub(f.process.Started)
	time.Sleep(5 * time.Second)
	settled := f.Mark()
	if c == f.evenkeel && f.asksForValues {
		spent.Usage, spent.work, err = f.restWhileServing(ctx)
	} else {
		spent.Usage, err = f.process.Rest(*rest)
	}
	if err != nil {
		return spent, err
	}
	all, allErr := c.Writes(mark)
	later, laterErr := c.Writes(settled)
	spent.toStart, spent.atRest = len(all)-len(later), len(later)
	return spent, errors.Join(allErr, laterErr, f.process.Profile("autoscale-heap", "heap?gc=1"))
}

// startAndRestart measures Evenkeel against goals of its own.
func (f *fleet) startAndRestart(ctx context.Context, values string, memoryGoal float64, report *measure.Report) (spent cost, err error) {
	if f.evenkeel, err = measure.Evenkeel(ctx, f.Cluster, values); err != nil {
		return spent, err
	}
	if spent, err = f.run(ctx, f.evenkeel); err != nil {
		return spent, err
	}
	report.AtMost("From process start until all HPAs exist", spent.untilHPAs.Seconds(), 15, "s")
	report.AtMost("Writes at rest", float64(spent.atRest), 0, "")
	report.AtMost("Most private memory at rest", spent.Private, memoryGoal, "MiB")
	if f.asksForValues {
		spent.work.judge(report)
	}
	mark := f.Mark()
	f.process.Stop()
	if f.process, err = f.evenkeel.Start(ctx); err != nil {
		return spent, err
	}
	usage, usageErr := f.process.Rest(*rest / 3)
	writes, writesErr := f.evenkeel.Writes(mark)
	report.AtMost("Writes of a restart", float64(len(writes)), 0, "")
	report.AtMost("Most private memory after it", usage.Private, memoryGoal, "MiB")
	return spent, errors.Join(usageErr, writesErr)
}
