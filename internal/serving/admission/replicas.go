package admission

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// shrinks is a CEL expression for an update that lowers or drops spec.replicas.
const shrinks = `has(oldObject.spec) && has(oldObject.spec.replicas) && has(object.spec) &&
(!has(object.spec.replicas) || object.spec.replicas < oldObject.spec.replicas)`

// mayNeedGuard is a CEL expression for the updates that guardReplicas may have to change. A Rollout
// need not carry our keys, and any other custom resource may keep its count in another field.
var mayNeedGuard = fmt.Sprintf(`request.kind.group == "argoproj.io" && request.kind.kind == "Rollout" ? (%[1]s) :
(!(request.kind.group in ["", "apps"]) || %[1]s) && %[2]s`, shrinks, hasOwnKeys)

// replicasPath is good for as long as its kind is the one being watched.
type replicasPath struct {
	kind   *watch.Kind
	fields []string
}

// guardReplicas is sent updates of whole objects only, so the scale subresource passes by it.
func (w *Webhooks) guardReplicas(ctx context.Context, request admission.Request) admission.Response {
	object, err := workload.Decode(request.Object.Raw)
	if err != nil {
		return admission.Allowed("")
	}
	kind, why := w.Workloads.Kind(workload.KindOf(object.APIVersion, object.Kind)), w.whyGuard(object, request)
	if kind == nil || why == "" {
		return admission.Allowed("")
	}
	fields, err := w.pathOf(ctx, kind)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell where this kind keeps its replica count, so it is not guarded")
		return admission.Allowed("")
	}
	return keepReplicas(request.OldObject.Raw, request.Object.Raw, fields, why)
}

// whyGuard says why the object's replica count must be kept, or returns "" if it need not be.
func (w *Webhooks) whyGuard(object *workload.Object, request admission.Request) string {
	old, err := workload.Decode(request.OldObject.Raw)
	if err != nil {
		return ""
	}
	// Evenkeel passes a Deployment's count on to its Rollout, and records the count that it gives back to one that was moved.
	if object.StandsIn() || object.Move != nil && (old.Move == nil || *old.Move != *object.Move) {
		return ""
	}
	ref := watch.Ref{Kind: workload.KindOf(object.APIVersion, object.Kind), Key: kube.Key{Namespace: request.Namespace, Name: request.Name}}
	profiles := w.Autoscaler.Surroundings(request.Namespace).Profiles
	old, object = old.ForAutoscaling(profiles), object.ForAutoscaling(profiles)
	annotated := len(object.AutoscalingKeys()) > 0
	if annotated && (w.Autoscaler.Scales(ref) || w.startsScaling(old, object, request.Namespace)) {
		return "Evenkeel autoscales this workload"
	}
	// An update that removes the keys also ends our HPA, and the count that comes with it is the new size.
	endsScaling := !annotated && len(old.AutoscalingKeys()) > 0 && w.Autoscaler.Scales(ref)
	if name := w.Autoscaler.HPAOn(ref); name != "" && object.Is(workload.Rollout) && !endsScaling {
		return "HPA " + name + " scales this Rollout"
	}
	return ""
}

// startsScaling reports whether this very update turns autoscaling on. The same
// edit usually takes replicas out of the manifest, before there is an HPA to see.
func (w *Webhooks) startsScaling(old, object *workload.Object, namespace string) bool {
	return !old.AutoscalingKeys().MayBound() && object.AutoscalingKeys().MayBound() &&
		!w.Workloads.Inherits(object) && !object.CheckAutoscaling(w.Autoscaler.Surroundings(namespace)).Fatal()
}

func (w *Webhooks) pathOf(ctx context.Context, kind *watch.Kind) ([]string, error) {
	w.mu.Lock()
	known := w.paths[kind.GroupKind()]
	w.mu.Unlock()
	if known.kind == kind {
		return known.fields, nil
	}
	fields, err := kind.ReplicasPath(ctx)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.paths == nil {
		w.paths = map[schema.GroupKind]replicasPath{}
	}
	w.paths[kind.GroupKind()] = replicasPath{kind, fields}
	return fields, nil
}

// keepReplicas puts the live count back where an update would lower or drop it, unless to an explicit zero.
func keepReplicas(oldJSON, newJSON []byte, fields []string, why string) admission.Response {
	var before, after map[string]any
	if json.Unmarshal(oldJSON, &before) != nil || json.Unmarshal(newJSON, &after) != nil {
		return admission.Allowed("")
	}
	live, had, _ := unstructured.NestedInt64(before, fields...) // A value of another type counts as none.
	asked, given, _ := unstructured.NestedInt64(after, fields...)
	if !had || (given && (asked == 0 || asked >= live)) || unstructured.SetNestedField(after, live, fields...) != nil {
		return admission.Allowed("")
	}
	kept, err := json.Marshal(after)
	if err != nil {
		return admission.Allowed("")
	}
	return admission.PatchResponseFromRaw(newJSON, kept).WithWarnings(fmt.Sprintf(
		"%s stays at %d, because %s; leave it out of the manifest, or use kubectl scale", strings.Join(fields, "."), live, why))
}
