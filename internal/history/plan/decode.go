package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/history/record"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/quickjson"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/workload"
)

const keyRestartedAt = "kubectl.kubernetes.io/restartedAt"

// Reader reduces the objects of one kind.
type Reader struct {
	Kind schema.GroupKind
	// ReplicasPath leads to the replica count. Without it, the count is not read.
	ReplicasPath []string
}

// Typed reduces an object of a built-in kind. before is the version that was last seen, or nil: a spec
// is read only when its generation has moved. It returns nil for any other type.
func (r Reader) Typed(object metav1.Object, before *Object) *Object {
	var replicas *int32
	var template *corev1.PodTemplateSpec
	var paused bool
	switch typed := object.(type) {
	case *appsv1.Deployment:
		replicas, template, paused = typed.Spec.Replicas, &typed.Spec.Template, typed.Spec.Paused
	case *appsv1.StatefulSet:
		replicas, template = typed.Spec.Replicas, &typed.Spec.Template
	case *appsv1.ReplicaSet:
		replicas = typed.Spec.Replicas
	case *corev1.ReplicationController:
		replicas = typed.Spec.Replicas
	default:
		return nil
	}
	o := r.identify(object)
	if o.reuse(before) {
		return o
	}
	o.Spec.Replicas, o.Spec.Scaler, o.Spec.Paused = replicas, r.scaler(object), paused
	if template != nil {
		data, _ := json.Marshal(template) // It came from the API server.
		o.Spec.Template = templateOf(data)
	}
	return o
}

// JSON is Typed for an object of any kind, as the server sends it. It parses no quantity, since that can take minutes.
func (r Reader) JSON(data []byte, before *Object) (*Object, error) {
	var head struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     jsontext.Value    `json:"spec"`
		Status   jsontext.Value    `json:"status"`
	}
	if err := jsonv2.Unmarshal(data, &head, quickjson.AsSent); err != nil {
		return nil, fmt.Errorf("decode a %s: %w", r.Kind.Kind, err)
	}
	o := r.identify(&head.Metadata)
	if r.Kind == workload.Rollout {
		var err error
		if o.Rollout, err = rolloutOf(&head.Metadata, head.Status); err != nil {
			return nil, err
		}
	}
	if o.reuse(before) {
		return o, nil
	}
	if count, found := field[float64](data, r.ReplicasPath...); found {
		o.Spec.Replicas, o.Spec.Scaler = new(int32(count)), r.scaler(&head.Metadata)
	}
	if template := member(head.Spec, "template"); template.Kind() == '{' && o.StandsFor == nil && (o.Rollout != nil || workload.ReleasedInPlace(r.Kind)) {
		o.Spec.Template = templateOf(template)
	}
	paused, _ := field[bool](head.Spec, "paused")
	if o.Spec.Paused = paused && r.Kind == workload.Deployment; o.Rollout != nil {
		steps, _ := field[[]jsontext.Value](head.Spec, "strategy", "canary", "steps")
		restartAt, _ := field[string](head.Spec, "restartAt")
		o.Rollout.Paused, o.Rollout.Steps, o.Rollout.RestartAt = paused, int32(len(steps)), timeOf(restartAt)
	}
	return o, nil
}

// timeOf returns the zero time for what is not one.
func timeOf(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, strings.TrimSpace(text))
	return at.UTC()
}

// identify reads an object's metadata.
func (r Reader) identify(meta metav1.Object) *Object {
	annotations := meta.GetAnnotations()
	o := &Object{
		Workload: record.Workload{Kind: r.Kind, Namespace: meta.GetNamespace(), Name: meta.GetName(), UID: meta.GetUID()},
		Version:  meta.GetResourceVersion(), Deleting: meta.GetDeletionTimestamp() != nil,
		Spec: Spec{Generation: meta.GetGeneration(), AwakeUntil: valueOf(annotations, annotation.KeyAwakeUntil)},
	}
	if r.Kind == workload.Deployment {
		marked := workload.Object{State: inplace.State(annotations[inplace.KeyState]), Move: workload.MoveOf(annotations)}
		o.Spec.OnRollout, o.Spec.Moved = marked.RolloutScales(), marked.Move != nil
	}
	if owner := metav1.GetControllerOfNoCopy(meta); owner != nil && r.Kind == workload.Rollout && owner.Name == o.Name {
		if kind := workload.KindOf(owner.APIVersion, owner.Kind); workload.ReleasedInPlace(kind) {
			o.StandsFor, o.Spec.AwakeUntil = &record.Workload{Kind: kind, Namespace: o.Namespace, Name: o.Name, UID: owner.UID}, ""
		}
	}
	var writers []string
	for _, entry := range meta.GetManagedFields() {
		writers = append(writers, fmt.Sprint(entry.Manager, entry.Subresource, ptr.Deref(entry.Time, metav1.Time{}).Unix()))
	}
	slices.Sort(writers)
	o.Writers = digest(writers)
	return o
}

// valueOf looks a key up in any letter case, as the grammar does.
func valueOf(annotations map[string]string, key string) (found string) {
	for spelt, value := range annotations {
		if strings.EqualFold(spelt, key) {
			found = max(found, value) // Two spellings are a fault, but must not read differently each time.
		}
	}
	return found
}

// reuse takes over what was read of the spec, if that has not changed.
func (o *Object) reuse(before *Object) bool {
	if before == nil || before.UID != o.UID || before.Spec.Generation != o.Spec.Generation {
		return false
	}
	was := before.Spec
	o.Spec.Replicas, o.Spec.Scaler, o.Spec.Paused, o.Spec.Template = was.Replicas, was.Scaler, was.Paused, was.Template
	if o.Rollout != nil {
		o.Rollout.Paused, o.Rollout.Steps, o.Rollout.RestartAt = before.Rollout.Paused, before.Rollout.Steps, before.Rollout.RestartAt
	}
	return true
}

// scaler returns the field manager that owns the replica count, which is whoever last changed it.
func (r Reader) scaler(meta metav1.Object) string {
	var path []string
	for _, name := range r.ReplicasPath {
		path = append(path, "f:"+name)
	}
	for _, entry := range meta.GetManagedFields() {
		if entry.Subresource != "status" && entry.FieldsV1 != nil && member(entry.FieldsV1.GetRawBytes(), path...) != nil {
			return entry.Manager
		}
	}
	return ""
}

// canonical writes JSON as encoding/json does from maps, however it was written before. Stored sums depend on that.
var canonical = jsonv2.JoinOptions(quickjson.AsSent, jsonv2.Deterministic(true), jsontext.ReorderRawObjects(true),
	jsontext.CanonicalizeRawInts(true), jsontext.CanonicalizeRawFloats(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))

func templateOf(template jsontext.Value) Template {
	var t Template
	spec := member(template, "spec")
	for _, list := range []string{"containers", "initContainers"} {
		containers, _ := field[[]jsontext.Value](spec, list)
		for _, container := range containers {
			if image, found := field[string](container, "image"); found {
				t.Images = append(t.Images, image)
			}
		}
	}
	meta, _ := field[map[string]any](template, "metadata")
	labels, _, _ := unstructured.NestedStringMap(meta, "labels") // Anything else has none.
	annotations, _, _ := unstructured.NestedStringMap(meta, "annotations")
	t.RestartedAt, t.Undone = annotations[keyRestartedAt], annotations[podconfig.KeyCopies] != ""
	// kubectl rollout undo brings that label, and the controller takes it off again.
	delete(labels, v1alpha1.LabelPodTemplateHash)
	settings, rest := annotation.Ours(annotations), map[string]string{}
	for key, value := range annotations {
		if _, setting := settings[key]; !setting && key != keyRestartedAt {
			rest[key] = value
		}
	}
	data, _ := jsonv2.Marshal([]any{labels, rest, spec}, canonical) // They have just been read from JSON.
	t.Sum = shortSum(data)
	return t
}

func rolloutOf(meta *metav1.ObjectMeta, data []byte) (*Rollout, error) {
	var status v1alpha1.RolloutStatus
	if len(data) > 0 {
		if err := jsonv2.Unmarshal(data, &status, quickjson.AsSent); err != nil {
			return nil, fmt.Errorf("decode the status of Rollout %s: %w", meta.Name, err)
		}
	}
	abort := model.Conditions(status.Conditions).Get(model.ConditionAborted)
	ro := &Rollout{
		Progress: ProgressOf(&status), Instance: meta.Labels[v1alpha1.LabelInstanceID],
		AbortedByUser: abort.Reason == model.ReasonAbortedByUser, AbortedFor: abort.Message,
		KeepsSize: model.Conditions(status.Conditions).KeepsSize(),
	}
	var cohort model.Cohort
	_ = json.Unmarshal([]byte(meta.Annotations[inplace.KeyGroup]), &cohort) // Unreadable is none.
	ro.Group = cmp.Or(cohort.Group, strings.TrimSpace(valueOf(meta.Annotations, annotation.KeyGroup)))
	ro.Revision, _ = strconv.ParseInt(meta.Annotations[v1alpha1.AnnotationRevision], 10, 64) // Unreadable is unknown.
	if d := status.Duration; d != nil {
		ro.Began, ro.Finished = ptr.Deref(d.RolloutStartedAt, metav1.Time{}).UTC(), ptr.Deref(d.FinishedAt, metav1.Time{}).UTC()
	}
	return ro, nil
}
