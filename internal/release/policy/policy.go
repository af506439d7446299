// Package policy keeps the ValidatingAdmissionPolicy that stops Kubernetes from rolling out the pod template of a Deployment or a StatefulSet
// that Evenkeel releases. The API server evaluates it, so it holds while Evenkeel is down. Package inplace has the marks that it reads.
package policy

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// Scope says which workloads the policy holds back. Its zero value stands for none, and so for no policy.
type Scope struct {
	// TakenUp is for those that carry Evenkeel's marks.
	TakenUp bool
	// Keys is for those that have steps or blueGreen, or name one of Profiles. kubectl replace drops the marks, and keeps these.
	Keys     bool
	Profiles []string
}

const (
	// KeyVerified is set on the binding once the API server has been seen to apply the policy.
	KeyVerified = "status." + annotation.Domain + "/verified"
	// keyProbe is on a ReplicaSet whose creation the policy refuses, whoever asks. A dry run of that shows whether it is in force.
	keyProbe = "status." + annotation.Domain + "/probe"

	deploymentController = "system:serviceaccount:kube-system:deployment-controller"
	// controllerManager is the user of all controllers, where they have no service accounts of their own.
	controllerManager = "system:kube-controller-manager"
)

// Name returns the name of an install's policy, and of its binding.
func Name(install string) string { return install + "-releases" }

// literal writes a string or a list of strings in CEL.
func literal(value any) string {
	text, _ := json.Marshal(value) // Strings always encode.
	return string(text)
}

func annotationsOf(path string) string {
	return fmt.Sprintf("%s.?annotations.orValue({})", path)
}

// spec returns the policy for a scope. It spells out what the server would default, so that it can be compared with the live one.
func spec(scope Scope, namespace string) v1.ValidatingAdmissionPolicySpec {
	namespaces := &metav1.LabelSelector{}
	if namespace != "" {
		namespaces.MatchLabels = map[string]string{"kubernetes.io/metadata.name": namespace}
	}
	probe := fmt.Sprintf("request.operation == 'CREATE' && %s in %s", literal(keyProbe), annotationsOf("object.metadata"))
	return v1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(v1.Fail),
		MatchConstraints: &v1.MatchResources{
			NamespaceSelector: namespaces, ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(v1.Equivalent),
			ResourceRules: []v1.NamedRuleWithOperations{{RuleWithOperations: v1.RuleWithOperations{
				Operations: []v1.OperationType{v1.Create, v1.Update, v1.Delete},
				Rule:       v1.Rule{APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{"replicasets"}, Scope: new(v1.NamespacedScope)},
			}}, {RuleWithOperations: v1.RuleWithOperations{
				Operations: []v1.OperationType{v1.Update},
				Rule:       v1.Rule{APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{"deployments/status"}, Scope: new(v1.NamespacedScope)},
			}}, statefulSetRule()},
		},
		MatchConditions: []v1.MatchCondition{{
			Name:       "may-roll-out",
			Expression: fmt.Sprintf("%s || request.userInfo.username in %s || %s", forStatefulSet, literal([]string{deploymentController, controllerManager}), probe),
		}},
		Variables: append(variables(scope), opensPartition(scope)),
		Validations: append([]v1.Validation{
			{Expression: "!(" + probe + ")", Message: "this policy is in force"},
			{
				Expression: "request.operation != 'CREATE' || !variables.held",
				Message:    "Evenkeel releases this pod template in steps, and makes its ReplicaSet; see evenkeel status",
			},
			{
				Expression: "request.operation != 'UPDATE' || request.resource.resource != 'replicasets' || variables.scaledBy == '' || variables.keepsRecords && variables.keepsSize",
				Message:    "Evenkeel sizes this ReplicaSet until the pod template is released; see evenkeel status",
			},
			{
				// Kubernetes may still count the pods, so that the loss of one shows while Evenkeel is down.
				Expression: fmt.Sprintf("request.resource.resource != 'deployments' || !(%s in variables.oldNotes) || %s", literal(inplace.KeyOnCopies), recounts()),
				Message:    "Evenkeel says which pods are up to date, as they read copies of their configuration; see evenkeel status",
			},
			{
				// The controller manager's own user is also the garbage collector's. A Rollout's locked ReplicaSets are one too many by Kubernetes' count.
				Expression: fmt.Sprintf("request.operation != 'DELETE' || request.userInfo.username != %s || variables.scaledBy == '' || variables.scaledBy == %s && !(%s in oldObject.metadata.labels)",
					literal(deploymentController), literal(inplace.ByEvenkeel), literal(inplace.LabelHash)),
				Message: "Evenkeel prunes these ReplicaSets, as it may need to go back to one that has no pods",
			},
		}, statefulSetValidations(scope)...),
	}
}

func variables(scope Scope) []v1.Variable {
	note := func(key string) string { return fmt.Sprintf("variables.notes[?%s].orValue('')", literal(key)) }
	desired := note(inplace.KeyDesiredReplicas)
	return []v1.Variable{
		// A new ReplicaSet has copies of its Deployment's annotations.
		{Name: "notes", Expression: annotationsOf("object.metadata")},
		{Name: "podNotes", Expression: annotationsOf("object.spec.template.?metadata")},
		{Name: "oldNotes", Expression: annotationsOf("oldObject.metadata")},
		{Name: "state", Expression: note(inplace.KeyState)},
		{Name: "asks", Expression: asks(scope)},
		// Under the strategy Recreate, the old pods are gone by now. Only then is a ReplicaSet made at full size with no room to surge.
		{Name: "recreates", Expression: fmt.Sprintf("object.spec.replicas > 0 && string(object.spec.replicas) == %s && %[1]s == %s", desired, note(inplace.KeyMaxReplicas))},
		// A first revision has no steps, unless it only seems first because the Deployment was restored ahead of its ReplicaSets.
		{Name: "held", Expression: fmt.Sprintf("variables.state in %s || %s != '1' && (variables.state != '' || variables.asks && !variables.recreates)",
			literal([]inplace.State{inplace.Releasing, inplace.Withheld}), note(inplace.KeyRevision))},

		{Name: "scaledBy", Expression: fmt.Sprintf("oldObject.metadata.?labels[?%s].orValue('')", literal(inplace.LabelScaledBy))},
		{Name: "keepsRecords", Expression: fmt.Sprintf("%s.all(k, variables.notes[?k] == variables.oldNotes[?k])", literal(inplace.Records))},
		{Name: "keepsSize", Expression: fmt.Sprintf(
			"object.spec.replicas == oldObject.spec.replicas && %[1]s == variables.oldNotes[?%[2]s].orValue('') || variables.scaledBy == %[3]s && string(object.spec.replicas) == %[1]s",
			desired, literal(inplace.KeyDesiredReplicas), literal(inplace.ByDeployment))},
	}
}

// recounts returns the expression for a write of a Deployment's status that counts its pods anew, and takes up no new generation.
// With one, it would pass on the Progressing condition of an aborted release, and Helm would take the next for failed.
func recounts() string {
	differs := func(field string) string {
		return fmt.Sprintf("dyn(object).?status.?%[1]s.orValue(0) != dyn(oldObject).?status.?%[1]s.orValue(0)", field)
	}
	var changes []string
	for _, field := range []string{"replicas", "readyReplicas", "availableReplicas", "unavailableReplicas", "terminatingReplicas"} {
		changes = append(changes, differs(field))
	}
	return fmt.Sprintf("!(%s) && (%s)", differs("observedGeneration"), strings.Join(changes, " || "))
}

// asks returns the expression for a ReplicaSet whose Deployment has a strategy. Keys count in any letter case.
func asks(scope Scope) string {
	if !scope.Keys {
		return "false"
	}
	strategy := literal("(?i)^(" + regexp.QuoteMeta(annotation.KeySteps) + "|" + regexp.QuoteMeta(annotation.KeyBlueGreen) + ")$")
	expression := fmt.Sprintf("variables.notes.exists(k, k.matches(%[1]s)) || variables.podNotes.exists(k, k.matches(%[1]s))", strategy)
	if len(scope.Profiles) == 0 {
		return expression
	}
	profile := literal("(?i)^(" + regexp.QuoteMeta(annotation.Domain) + "|" + regexp.QuoteMeta(annotation.LegacyDomain) + ")/profile$")
	return expression + fmt.Sprintf(" || [variables.notes.exists(k, k.matches(%[1]s)) ? variables.notes : variables.podNotes]"+
		".exists(notes, notes.exists(k, k.matches(%[1]s) && notes[k].trim() in %[2]s))", profile, literal(scope.Profiles))
}
