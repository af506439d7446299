package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/test/harness"
)

const deploymentController = "system:serviceaccount:kube-system:deployment-controller"

// annotated returns a Deployment with the steps that canary has.
func annotated(meta metav1.ObjectMeta, replicas int32) *appsv1.Deployment {
	meta.Annotations = map[string]string{annotation.KeySteps: "20%, 40%, 60%, 80%"}
	template := measure.Template(meta.Name)
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
	}}
}

func (s *stage) measureDeployments(ctx context.Context) error {
	evenkeel := s.contenders[0]
	if err := s.releaseDeployments(ctx, evenkeel); err != nil {
		return err
	}
	s.report.Title(fmt.Sprintf("%d annotated Deployments, each with a Service and up to %d revisions", *fleetSize, revisions))
	if err := measure.Each(*fleetSize-*atOnce, func(i int) error { return s.seedDeployment(ctx, measure.Place(*atOnce+i)) }); err != nil {
		return err
	}
	cost, err := s.takeUpAndRestart(ctx, evenkeel, *fleetSize, "deployments")
	if err != nil {
		return err
	}
	s.report.AtMost("Most private memory at rest", cost.Private, 50, "MiB")
	s.report.Figure("Peak resident memory", cost.Peak, "MiB")
	s.report.Figure("Start-up", cost.startUp.Seconds(), "s")
	s.report.AtMost("Writes of a restart, and at rest", float64(cost.writes), 0, "")
	return s.awaitStable(ctx, *fleetSize, "") // The figures count only if the whole fleet was taken up.
}

// seedDeployment makes one without pods, with the ReplicaSets that earlier rolling updates would have left.
func (s *stage) seedDeployment(ctx context.Context, meta metav1.ObjectMeta) error {
	d := annotated(meta, 0)
	d.Spec.Template.Spec.Containers[0].Image = fmt.Sprint("app:", revisions)
	err := s.Client.Create(ctx, measure.Service(d.Namespace, d.Name, d.Name))
	for n := 1; n <= revisions && err == nil; n++ {
		template := d.Spec.Template.DeepCopy()
		template.Labels = labels.Merge(template.Labels, labels.Set{inplace.LabelHash: fmt.Sprint("v", n)})
		template.Spec.Containers[0].Image = fmt.Sprint("app:", n)
		err = s.Client.Create(ctx, &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: d.Namespace, Name: fmt.Sprint(d.Name, "-v", n), Labels: template.Labels, Annotations: map[string]string{inplace.KeyRevision: strconv.Itoa(n)},
			},
			Spec: appsv1.ReplicaSetSpec{Replicas: new(int32), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: *template},
		})
	}
	return errors.Join(err, s.Client.Create(ctx, d))
}

func (s *stage) releaseDeployments(ctx context.Context, c *measure.Contender) error {
	s.report.Title(fmt.Sprintf("%d releases of annotated Deployments at once, of 5 pods in 4 weight steps", *atOnce))
	process, err := c.Start(ctx)
	if err != nil {
		return err
	}
	defer process.Stop()
	err = measure.Each(*atOnce, func(i int) error {
		d := annotated(measure.Place(i), 5)
		return errors.Join(s.Client.Create(ctx, measure.Service(d.Namespace, d.Name, d.Name)), s.Client.Create(ctx, d))
	})
	if err != nil {
		return err
	}
	// readsOnceAt returns how many reads have been sent, once all Deployments run an image and nothing is left to do.
	readsOnceAt := func(image string) (float64, error) {
		if err := s.awaitStable(ctx, *atOnce, image); err != nil {
			return 0, err
		}
		if _, err := process.Quiet(ctx); err != nil {
			return 0, err
		}
		return process.Reads()
	}
	before, err := readsOnceAt("app:1")
	if err != nil {
		return err
	}
	mark, began := s.Mark(), time.Now()
	patch := client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"app:2"}]`))
	if err := measure.Each(*atOnce, func(i int) error { return s.Client.Patch(ctx, &appsv1.Deployment{ObjectMeta: measure.Place(i)}, patch) }); err != nil {
		return err
	}
	after, err := readsOnceAt("app:2")
	if err != nil {
		return err
	}
	took := time.Since(began)
	process.Stop() // It sends the Events that it has held back.
	writes, err := c.Writes(mark)
	theirs, theirsErr := s.Writes(mark, deploymentController)
	refused := slices.DeleteFunc(theirs, func(w harness.Write) bool { return w.Code != http.StatusUnprocessableEntity })
	each := func(total float64) float64 { return total / float64(*atOnce) }
	s.report.AtMost("Reads for each release", each(after-before), 8, "")
	s.report.Figure("Writes for each release", each(float64(len(writes))), "")
	s.report.Figure("Refused writes of the Deployment controller, for each", each(float64(len(refused))), "")
	s.report.Figure("Until all are at rest", took.Seconds(), "s")
	return errors.Join(err, theirsErr)
}

// awaitStable waits until so many Deployments are at rest with all their pods on an image, or on any if that is empty.
func (s *stage) awaitStable(ctx context.Context, count int, image string) error {
	return measure.Until(ctx, fmt.Sprintf("%d Deployments to be at rest", count), func() (bool, error) {
		var all appsv1.DeploymentList
		err := s.Client.List(ctx, &all)
		resting := slices.DeleteFunc(all.Items, func(d appsv1.Deployment) bool {
			return d.Annotations[inplace.KeyState] != string(inplace.Stable) || d.Status.ObservedGeneration != d.Generation ||
				d.Status.UpdatedReplicas != *d.Spec.Replicas || d.Status.AvailableReplicas != *d.Spec.Replicas ||
				image != "" && d.Spec.Template.Spec.Containers[0].Image != image
		})
		return len(resting) == count, err
	})
}
