package action

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

// mayHaveNewTemplate is newTemplate, but also true if the workloadRef's template exists and could not be read.
func (r *release) mayHaveNewTemplate() bool {
	return r.newTemplate || r.source.err != nil && !apierrors.IsNotFound(r.source.err) && !r.updating()
}

func (r *release) revision() string { return fmt.Sprintf("revision %d", max(r.number, 1)) }

func (r *release) result(changed bool, message string) (Result, error) {
	data, err := r.object.MarshalJSON()
	return Result{Rollout: data, Changed: changed, Message: message}, err
}
