package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"evenkeel.dev/evenkeel/internal/ownership"
	"evenkeel.dev/evenkeel/internal/workload"
)

// disownManager is the field manager by which a request to the scale subresource asks for disownScale.
const disownManager = ownership.Manager + "-disown"

// asksToDisown is a CEL expression.
const asksToDisown = `has(request.options.fieldManager) && request.options.fieldManager == "` + disownManager + `"`

// disownScale takes the replica count from whoever owns it by having scaled. The server ignores the managedFields that a
// client sends to a subresource, but those that admission leaves on a Scale it carries over to the workload.
func disownScale(_ context.Context, request admission.Request) admission.Response {
	var scale autoscalingv1.Scale
	if json.Unmarshal(request.Object.Raw, &scale) != nil {
		return admission.Allowed("")
	}
	scale.ManagedFields = slices.DeleteFunc(scale.ManagedFields, ownership.IsScaling)
	disowned, err := json.Marshal(scale)
	if err != nil {
		return admission.Allowed("")
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, disowned)
}

// foreseeConflict returns a warning if Helm applies a replica count that the HPA will take from it, with no guard to give it back.
func (w *Webhooks) foreseeConflict(ctx context.Context, object *workload.Object, request admission.Request) string {
	kind := w.Workloads.Kind(workload.KindOf(object.APIVersion, object.Kind))
	if w.ReplicaGuard || kind == nil || !object.AutoscalingKeys().MayBound() {
		return ""
	}
	var applied metav1.PartialObjectMetadata
	var options metav1.UpdateOptions // CreateOptions spell the field manager alike.
	if json.Unmarshal(request.Object.Raw, &applied) != nil || json.Unmarshal(request.Options.Raw, &options) != nil ||
		!ownership.InHelmRelease(&applied) {
		return ""
	}
	fields, err := w.pathOf(ctx, kind)
	if err != nil || !ownership.Applies(&applied, options.FieldManager, fields...) {
		return ""
	}
	return fmt.Sprintf("Helm's upgrades and rollbacks will conflict on %s once the HPA has scaled this workload; "+
		"set webhooks.replicaGuard in Evenkeel's chart, or leave the field out of this one", strings.Join(fields, "."))
}
