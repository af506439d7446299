package admission

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/inspect/verify"
)

// reportSpec warns of a Rollout or an analysis template that the controller would find invalid. It never refuses:
// these kinds are Argo Rollouts' too. Nor does it look at other objects, which the same apply may be about to change.
func reportSpec(_ context.Context, request admission.Request) admission.Response {
	var findings []verify.Finding
	if request.Kind.Kind == v1alpha1.RolloutKind.Kind {
		findings = verify.Known{}.Rollout(request.Object.Raw)
		if key, pod := (verify.Known{}).Config(request.Object.Raw); pod != nil {
			for _, fault := range key.Check(pod) {
				findings = append(findings, verify.Finding{Message: fault.String()})
			}
		}
	} else {
		ref := template.Ref{Name: request.Name, Cluster: request.Namespace == ""}
		findings = verify.Known{}.Template(ref, template.Decode(request.Object.Raw))
	}
	var warnings []string
	for _, finding := range findings[:min(len(findings), maxWarnings)] {
		warnings = append(warnings, oneLine("Evenkeel: "+finding.Message))
	}
	return admission.Allowed("").WithWarnings(warnings...)
}

// oneLine fits a message into an HTTP header. The API server drops a warning that has a control character.
func oneLine(message string) string {
	const limit = 500
	return strings.Join(strings.FieldsFunc(fmt.Sprintf("%.*s", limit, message), func(r rune) bool {
		return r == ' ' || unicode.IsControl(r)
	}), " ")
}
