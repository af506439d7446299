package experiment

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis"
	"evenkeel.dev/evenkeel/internal/experiment/plan"
	"evenkeel.dev/evenkeel/internal/kube"
)

// experiment is what is kept of an Experiment.
type experiment struct {
	analysis.Identity
	object     *v1alpha1.Experiment
	unreadable string
}

func decodeExperiment(data []byte) *experiment {
	var whole struct {
		Metadata     metav1.ObjectMeta
		Spec, Status json.RawMessage
	}
	if json.Unmarshal(data, &whole) != nil {
		return nil
	}
	meta := whole.Metadata
	meta.Annotations, meta.ManagedFields = nil, nil
	e := &experiment{Identity: analysis.IdentityOf(&meta), object: &v1alpha1.Experiment{ObjectMeta: meta}}
	if err := v1alpha1.CheckAmounts(whole.Spec); err != nil {
		e.unreadable = err.Error()
	} else if err := json.Unmarshal(whole.Spec, &e.object.Spec); err != nil {
		e.unreadable = err.Error()
	}
	_ = json.Unmarshal(whole.Status, &e.object.Status) // A new one has none, and the schema vouches for any other.
	if e.unreadable != "" || e.object.Status.Phase.Final() {
		// This is all that it takes to end an Experiment and remove its pods. A retry decodes the rest again.
		var ending struct {
			Terminate             bool
			ScaleDownDelaySeconds *int32
		}
		_ = json.Unmarshal(whole.Spec, &ending) // The schema vouches for these two.
		e.object.Spec = v1alpha1.ExperimentSpec{Terminate: ending.Terminate, ScaleDownDelaySeconds: ending.ScaleDownDelaySeconds}
	}
	return e
}

func (c *Controller) observe(ctx context.Context, e *experiment) (w plan.World, err error) {
	w = plan.World{
		Now: time.Now(), Experiment: e.object, Unreadable: e.unreadable,
		ReplicaSets: c.replicaSets.of(e), Services: c.services.of(e),
		Templates: c.templates.Collect(e.Namespace, plan.TemplateRefs(&e.object.Spec)),
	}
	for _, run := range c.runsByOwner.List(e.Key) {
		if run.Owner.UID == e.UID {
			w.Runs = append(w.Runs, plan.Run{Name: run.Name, Phase: run.Status.Phase, Message: run.Status.Message, Terminating: run.Spec.Terminate})
		}
	}
	// Only pods that have yet to get their deadline can be waiting for traffic to leave.
	undated := slices.ContainsFunc(w.ReplicaSets, func(rs plan.ReplicaSet) bool { return rs.Desired > 0 && rs.Deadline.IsZero() })
	if undated && len(w.Services) > 0 && e.Owner.Kind == v1alpha1.RolloutKind.Kind {
		w.Routed, err = c.routed(ctx, kube.Key{Namespace: e.Namespace, Name: e.Owner.Name})
	}
	return w, err
}

// routed asks the API server, which is rare enough not to be worth a second cache of Rollouts.
func (c *Controller) routed(ctx context.Context, key kube.Key) (services []string, err error) {
	rollout := &unstructured.Unstructured{} // Its spec may not fit the Go type.
	rollout.SetGroupVersionKind(v1alpha1.RolloutKind)
	if err := c.client.Get(ctx, key, rollout); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the Rollout's weights: %w", err)
	}
	var weights v1alpha1.TrafficWeights
	recorded, _, _ := unstructured.NestedMap(rollout.Object, "status", "canary", "weights") // Absent unless it routes.
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(recorded, &weights); err != nil {
		return nil, fmt.Errorf("decode the Rollout's weights: %w", err)
	}
	for _, destination := range weights.Additional {
		if destination.Weight > 0 {
			services = append(services, destination.ServiceName)
		}
	}
	return services, nil
}
