package job

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
)

type state int

const (
	stateRunning state = iota
	stateComplete
	stateFailed
	// stateStuck means that an image cannot be pulled.
	stateStuck
	stateGone
)

// progress is how far a Job has come.
type progress struct {
	name  string
	state state
	// detail is Kubernetes' explanation of stateFailed or stateStuck.
	detail string
}

func progressOf(job *batchv1.Job) progress {
	p := progress{name: job.Name}
	for _, c := range job.Status.Conditions {
		if c.Status != corev1.ConditionTrue {
			continue
		}
		switch c.Type {
		case batchv1.JobComplete:
			p.state = stateComplete
		case batchv1.JobFailed:
			p.state, p.detail = stateFailed, cmp.Or(c.Message, c.Reason)
		}
	}
	return p
}

// entry is what is kept of a Job.
type entry struct {
	progress
	namespace string
	deleting  bool
	runUID    types.UID
	run       types.NamespacedName
	// attempt is zero if the name and annotations do not tell.
	attempt provider.Attempt
	// heldTTL is a ttlSecondsAfterFinished that is kept from the Job until its result is recorded.
	heldTTL *int32
}

func (e entry) key() types.NamespacedName {
	return types.NamespacedName{Namespace: e.namespace, Name: e.name}
}

func trimJob(job *batchv1.Job) *entry {
	annotations := job.Annotations
	e := &entry{
		progress: progressOf(job), namespace: job.Namespace, deleting: job.DeletionTimestamp != nil,
		runUID: types.UID(job.Labels[v1alpha1.LabelAnalysisRunUID]),
		run: types.NamespacedName{
			Namespace: cmp.Or(annotations[v1alpha1.AnnotationAnalysisRunNamespace], job.Namespace),
			Name:      annotations[v1alpha1.AnnotationAnalysisRunName],
		},
	}
	// A copy that somebody made to try the Job by hand has the labels, and not the name.
	if !namedFor(job.Name, e.runUID) {
		return nil
	}
	if number, err := strconv.ParseInt(job.Name[strings.LastIndex(job.Name, ".")+1:], 10, 32); err == nil {
		e.attempt = provider.Attempt{Metric: annotations[v1alpha1.AnnotationAnalysisRunMetricName], Number: int32(number)}
	}
	if ttl, err := strconv.ParseInt(annotations[annotationHeldTTL], 10, 32); err == nil && job.Spec.TTLSecondsAfterFinished == nil {
		e.heldTTL = new(int32(ttl))
	}
	return e
}

// stuckPod is a pod of a Job that cannot pull an image.
type stuckPod struct {
	job    types.NamespacedName
	detail string
}

func trimPod(pod *corev1.Pod) *stuckPod {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}, w.Reason) {
			return &stuckPod{
				job:    types.NamespacedName{Namespace: pod.Namespace, Name: owner.Name},
				detail: fmt.Sprintf("image %q cannot be pulled (%s)", c.Image, w.Reason),
			}
		}
	}
	return nil
}
