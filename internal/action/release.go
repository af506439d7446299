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
	"evenkeel.dev/evenkeel/internal/workload"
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
	// newValues is true if that is only because its configuration has just changed.
	newValues bool
	// current is the revision that the status speaks of, or nil if that was not read.
	current *model.ReplicaSet
	// templateRevision names the ControllerRevision of a StatefulSet's pod template, once it has one.
	templateRevision string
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

// pausedByKubectl reports whether a user has paused a Deployment that is released in place. No command lifts that pause.
func (r *release) pausedByKubectl() bool {
	if !r.InPlace() || r.source.err != nil {
		return false
	}
	paused, _, _ := unstructured.NestedBool(r.source.object.Object, "spec", "paused") // The server has checked the field's type.
	return paused && workload.MoveOf(r.source.object.GetAnnotations()) == nil
}

func (r *release) howToResume() string {
	return fmt.Sprintf("kubectl rollout resume deployment/%s -n %s", r.Name, r.Namespace)
}

func (r *release) refusePaused() error {
	return refuse("the Deployment is paused; first run %s", r.howToResume())
}

// noting adds to a command's message that the release waits for the Deployment to be resumed, if it does.
func (r *release) noting(message string) string {
	if r.pausedByKubectl() {
		return message + "; the Deployment is paused, so nothing is released until you run " + r.howToResume()
	}
	return message
}

// blocked reports whether the controller cannot start a release: the spec is invalid, its ReplicaSet is refused, or its Deployment is paused.
func (r *release) blocked() bool {
	return r.pausedByKubectl() || r.invalid().Reason != "" ||
		r.Condition(v1alpha1.ConditionProgressing).Reason == v1alpha1.ReasonReplicaSetCreateError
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
	ro, err := decodeRollout(object)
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
	if !r.newTemplate && (view.Settling(ro) || s.hasUnseenValues(ctx, r)) {
		r.behind, r.newTemplate, r.newValues = true, true, true
	}
	return r, nil
}

func decodeRollout(object *unstructured.Unstructured) (*model.Rollout, error) {
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return model.DecodeRollout(data)
}

func (s *Sender) readTemplate(ctx context.Context, ro *model.Rollout, object *unstructured.Unstructured) templateSource {
	ref, path := ro.Spec.WorkloadRef, []string{"spec", "template"}
	switch {
	case ref == nil:
		return templateSource{object: object, path: path, digest: &ro.Template}
	case ro.OfStatefulSet():
	case ref.Kind != kindDeployment && workloadOf(object).Kind == kindDeployment:
		return templateSource{err: refuse("its Rollout does not name the Deployment yet; change the Deployment with kubectl")}
	case model.WorkloadKind(ref) == "":
		return templateSource{err: refuse("its workloadRef names a %s, which has no pod template to lend; correct the Rollout", ref.Kind)}
	case ref.Kind == "PodTemplate":
		path = []string{"template"}
	}
	lender, err := s.get(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), ro.Namespace, ref.Name)
	if err != nil {
		return templateSource{err: err}
	}
	untyped, _, _ := unstructured.NestedFieldNoCopy(lender.Object, path...) // The server has checked these kinds.
	data, _ := json.Marshal(untyped)                                        // It came from JSON.
	var template corev1.PodTemplateSpec
	if err := json.Unmarshal(data, &template); err != nil {
		return templateSource{err: fmt.Errorf("read the pod template of %s %s: %w", ref.Kind, ref.Name, err)}
	}
	return templateSource{object: lender, path: path, digest: new(revision.Digest(&template))}
}

// identify returns the number of the revision in the status, and whether the pod template is another.
// Where the user may not read enough to tell, it takes the word of a controller that is free to act.
func (s *Sender) identify(ctx context.Context, r *release) (number int64, newTemplate bool) {
	hash, template := r.Status.CurrentPodHash, r.source.digest
	if hash == "" {
		return r.position.Revision, true
	}
	if r.OfStatefulSet() {
		return s.identifyStateful(ctx, r)
	}
	// A Rollout that was created again gets its revision annotation back only once it is valid.
	same := template != nil && r.HashesTo(template, hash)
	if same && !template.Marked && r.position.Revision > 0 {
		return r.position.Revision, false
	}
	if template != nil {
		if sets, err := s.replicaSets(ctx, r, client.MatchingLabels{v1alpha1.LabelPodTemplateHash: hash}); err == nil && len(sets) > 0 {
			r.current = model.NewReplicaSet(&sets[0])
			return r.current.Revision, view.Replaces(r.Rollout, template, r.current)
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
