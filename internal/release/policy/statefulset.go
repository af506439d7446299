package policy

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
)

// This file has the part of the policy that holds a StatefulSet. Package inplace has the marks that it reads.

const (
	statefulSetController = "system:serviceaccount:kube-system:statefulset-controller"
	// variableOpens is true for an update of a StatefulSet that would let pods take a pod template without its steps.
	variableOpens = "opensPartition"

	forStatefulSet = "request.resource.resource == 'statefulsets'"
	forStatus      = "request.?subResource.orValue('') == 'status'"
)

// OpensPartition returns a live policy's CEL condition for the updates of a StatefulSet that it refuses
// unless the partition is closed, or "" if it has none. The condition uses no variable, so a webhook can match by it.
func OpensPartition(live *v1.ValidatingAdmissionPolicy) string {
	for _, variable := range live.Spec.Variables {
		if variable.Name == variableOpens {
			return variable.Expression
		}
	}
	return ""
}

func statefulSetRule() v1.NamedRuleWithOperations {
	return v1.NamedRuleWithOperations{RuleWithOperations: v1.RuleWithOperations{
		Operations: []v1.OperationType{v1.Update},
		Rule: v1.Rule{
			APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{"statefulsets", "statefulsets/status"}, Scope: new(v1.NamespacedScope),
		},
	}}
}

// statefulSetAsks is asks for the StatefulSet of the request.
func statefulSetAsks(scope Scope) string {
	return strings.NewReplacer(
		"variables.notes", annotationsOf("object.metadata"), "variables.podNotes", annotationsOf("object.spec.template.?metadata"),
	).Replace(asks(scope))
}

func wasHeld() string {
	return fmt.Sprintf("%s in %s", literal(inplace.KeyPartition), annotationsOf("oldObject.metadata"))
}

// partitionOf is -1 under a strategy that has none.
func partitionOf(object string) string {
	return fmt.Sprintf("(%[1]s.spec.updateStrategy.type == 'RollingUpdate' ? %[1]s.spec.updateStrategy.?rollingUpdate.?partition.orValue(0) : -1)", object)
}

// opensPartition lets through, under an open partition, only what changes neither that nor the pod template, and
// Evenkeel's own changes of the partition. A field manager is no proof of who asks, but whoever may edit a StatefulSet may also take its keys off.
func opensPartition(scope Scope) v1.Variable {
	partition := partitionOf("object")
	return v1.Variable{Name: variableOpens, Expression: fmt.Sprintf(
		"%[1]s != %[2]d && (%[3]s || %[1]s >= 0 && (%[4]s)) && (object.spec.template != oldObject.spec.template || "+
			"%[1]s != %[5]s && !(has(request.options.fieldManager) && request.options.fieldManager == %[6]s))",
		partition, inplace.ClosedPartition, wasHeld(), statefulSetAsks(scope), partitionOf("oldObject"), literal(kube.FieldOwner))}
}

func statefulSetValidations(scope Scope) []v1.Validation {
	const current = ".?status.?currentRevision.orValue('')"
	movesCurrent := fmt.Sprintf("oldObject%[1]s != '' && oldObject%[1]s != object%[1]s", current)
	byKubernetes := "request.userInfo.username in " + literal([]string{statefulSetController, controllerManager})
	// A manifest that has the closed partition can replace the StatefulSet, and drop the mark.
	held := fmt.Sprintf("%s || %s == %d && (%s)", wasHeld(), partitionOf("oldObject"), inplace.ClosedPartition, statefulSetAsks(scope))
	return []v1.Validation{
		{
			Expression: fmt.Sprintf("!(%s) || %s || !variables.%s", forStatefulSet, forStatus, variableOpens),
			Message: fmt.Sprintf("Evenkeel releases this StatefulSet in steps, and this change would let its pods skip them. "+
				"updateStrategy.type must stay RollingUpdate until the release keys are removed. If it is, then Evenkeel's webhook is down: "+
				"try again later, or set updateStrategy.rollingUpdate.partition to %d", inplace.ClosedPartition),
		},
		{
			// Kubernetes would move it as soon as every pod is updated and ready, and no pod could go back to the stable revision then.
			Expression: fmt.Sprintf("!(%s && %s && (%s) && (%s) && (%s))", forStatefulSet, forStatus, byKubernetes, movesCurrent, held),
			Message:    "Evenkeel moves status.currentRevision once the release is promoted; see evenkeel status",
		},
	}
}
