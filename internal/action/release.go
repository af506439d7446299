package action

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// release is a Rollout and its pod template, as they were read.
type release struct {
	*model.Rollout
	object   *unstructured.Unstructured
	source   templateSource
	position view.Position
	// number is that of the revision that the status speaks of.
	number int64
	// behind is true until the status speaks of the latest spec and the latest command.
	behind bool
	// newTemplate is true if the pod template is not, or may not be, that of the revision in the status.
	newTemplate bool
}

// templateSource is the object that has a Rollout's pod template: the Rollout, or what its workloadRef names.
type templateSource struct {
	object *unstructured.Unstructured
	path   []string
	digest *revision.Template
	// err says why the others are nil. Only the commands that change the template fail on it.
	err error
}

func (r *release) updating() bool { return r.Status.CurrentPodHash != r.Status.StableRS }

func (r *release) invalid() v1alpha1.Condition { return r.Condition(v1alpha1.ConditionInvalidSpec) }

// blocked reports whether the controller cannot start a release, as the spec is invalid or its ReplicaSet is refused.
func (r *release) blocked() bool {
	return r.invalid().Reason != "" || r.Condition(v1alpha1.ConditionProgressing).Reason == v1alpha1.ReasonReplicaSetCreateError
}

// templateIgnored reports whether the controller has yet to start the release of a new pod template.
func (r *release) templateIgnored() bool { return r.newTemplate && (r.behind || r.blocked()) }

func (r *release) revision() string { return fmt.Sprintf("revision %d", max(r.number, 1)) }

func (r *release) result(changed bool, message string) (Result, error) {
	data, err := r.object.MarshalJSON()
	return Result{Rollout: data, Changed: changed, Message: message}, err
}

// read asks the server for a target's release.
func (s *Sender) read(ctx context.Context, t Target) (*release, error) {
	object, err := s.find(ctx, t)
	if err != nil {
		return nil, err
	}
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	ro, err := model.DecodeRollout(data)
	if err != nil {
		return nil, err
	}
	r := &release{Rollout: ro, object: object, source: s.readTemplate(ctx, ro, object)}
	var workloadGeneration int64
	if r.source.err == nil && r.source.object != object {
		workloadGeneration = r.source.object.GetGeneration()
	}
	r.behind, r.position = !view.CaughtUp(ro, workloadGeneration), view.PositionOf(ro, r.source.digest)
	r.number, r.newTemplate = s.identify(ctx, r)
	return r, nil
}

func (s *Sender) readTemplate(ctx context.Context, ro *model.Rollout, object *unstructured.Unstructured) templateSource {
	ref, path := ro.Spec.WorkloadRef, []string{"spec", "template"}
	switch {
	case ref == nil:
		return templateSource{object: object, path: path, digest: &ro.Template}
	case ref.Kind != kindDeployment && deploymentOf(object) != "":
		return templateSource{err: refuse("its pods are moving back to the Deployment; change that with kubectl")}
	case model.WorkloadKind(ref) == "":
		return templateSource{err: refuse("its workloadRef names a %s, which has no pod template to lend; correct the Rollout", ref.Kind)}
	case ref.Kind == "PodTemplate":
		path = []string{"template"}
	}
	workload, err := s.get(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), ro.Namespace, ref.Name)
	if err != nil {
		return templateSource{err: err}
	}
	untyped, _, _ := unstructured.NestedFieldNoCopy(workload.Object, path...) // The server has checked these kinds.
	data, _ := json.Marshal(untyped)                                          // It came from JSON.
	var template corev1.PodTemplateSpec
	if err := json.Unmarshal(data, &template); err != nil {
		return templateSource{err: fmt.Errorf("read the pod template of %s %s: %w", ref.Kind, ref.Name, err)}
	}
	return templateSource{object: workload, path: path, digest: new(revision.Digest(&template))}
}

// identify returns the number of the revision in the status, and whether the pod template is another.
// Where the user may not read enough to tell, it takes the word of a controller that is free to act.
func (s *Sender) identify(ctx context.Context, r *release) (number int64, newTemplate bool) {
	hash, template := r.Status.CurrentPodHash, r.source.digest
	if hash == "" {
		return r.position.Revision, true
	}
	// A Rollout that was created again gets its revision annotation back only once it is valid.
	same := template != nil && r.HashesTo(template, hash)
	if same && r.position.Revision > 0 {
		return r.position.Revision, false
	}
	if template != nil {
		if sets, err := s.replicaSets(ctx, r, client.MatchingLabels{v1alpha1.LabelPodTemplateHash: hash}); err == nil && len(sets) > 0 {
			current := model.NewReplicaSet(&sets[0])
			return current.Revision, !r.RunsOn(template, current)
		}
	}
	return r.position.Revision, !same && (r.behind || r.blocked())
}

// mayHaveNewTemplate is newTemplate, but also true if the workloadRef's template exists and could not be read.
func (r *release) mayHaveNewTemplate() bool {
	return r.newTemplate || r.source.err != nil && !apierrors.IsNotFound(r.source.err) && !r.updating()
}

func (s *Sender) replicaSets(ctx context.Context, r *release, labelled client.ListOption) ([]appsv1.ReplicaSet, error) {
	var all appsv1.ReplicaSetList
	err := s.client.List(ctx, &all, client.InNamespace(r.Namespace), labelled)
	return slices.DeleteFunc(all.Items, func(rs appsv1.ReplicaSet) bool {
		owner := model.ControllerOf(&rs)
		ofDeployment := r.InPlace() && r.source.err == nil && owner == r.source.object.GetUID()
		return owner != r.UID && !ofDeployment || rs.DeletionTimestamp != nil
	}), err
}

// awaitController gives the controller a moment to take up a change that was just made, and returns the latest read.
func (s *Sender) awaitController(ctx context.Context, t Target, r *release) (*release, error) {
	const interval = 200 * time.Millisecond
	for deadline := time.Now().Add(s.patience); r.behind && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(interval):
		}
		var err error
		if r, err = s.read(ctx, t); err != nil {
			return nil, err
		}
	}
	return r, nil
}
