package admission

import (
	"context"
	"encoding/json"

	v1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/quickjson"
	"evenkeel.dev/evenkeel/internal/serving"
)

// partitionWebhook is sent just the updates of StatefulSets that the admission policy would refuse for their partition. opens is that policy's condition.
func (r *Registrar) partitionWebhook(endpoint serving.Endpoint, opens string) v1.MutatingWebhook {
	rule := v1.Rule{APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{"statefulsets"}, Scope: new(v1.NamespacedScope)}
	w := r.webhook("partition", pathPartition, endpoint, []v1.Rule{rule}, v1.Update)
	w.MatchConditions = []v1.MatchCondition{{Name: "opens-the-partition", Expression: opens}}
	w.ReinvocationPolicy = new(v1.IfNeededReinvocationPolicy) // A later webhook may be the one that changes the pod template.
	return w
}

// closePartition lets such an update through with the partition closed, and with the marks that kubectl replace would drop.
// It leaves another update strategy for the policy to refuse.
func closePartition(_ context.Context, request admission.Request) admission.Response {
	var before, after appsv1.StatefulSet
	if quickjson.Unmarshal(request.OldObject.Raw, &before) != nil || quickjson.Unmarshal(request.Object.Raw, &after) != nil ||
		after.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return admission.Allowed("")
	}
	own := inplace.Partition(&after)
	if own == inplace.Partition(&before) { // It may be Evenkeel's, for a pod that is being replaced.
		own = inplace.OwnPartition(&before)
	}
	held := inplace.WithPartition(&after, inplace.ClosedPartition, own)
	if stable, found := before.Annotations[inplace.KeyStableRevision]; found {
		held.Annotations[inplace.KeyStableRevision] = stable
	}
	// Both are encoded anew, so that the patch leaves alone any field that is newer than these types. They were just decoded, so they encode.
	from, _ := json.Marshal(&after)
	to, _ := json.Marshal(held)
	return admission.PatchResponseFromRaw(from, to)
}
