package admission

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/quickjson"
	"evenkeel.dev/evenkeel/internal/workload"
)

// maxWarnings keeps the API server from cutting every warning short, which it does past 4 KB in all.
const maxWarnings = 8

func (w *Webhooks) reportFaults(ctx context.Context, request admission.Request) admission.Response {
	object, err := workload.Decode(request.Object.Raw)
	if err != nil || object.Deleting || w.Workloads.Inherits(object) {
		return admission.Allowed("")
	}
	var warnings, refusals []string
	// An unrelated change, such as an urgent new image, must not be refused for an old fault.
	deny := w.Faults == Deny && !sameKeys(object, request.OldObject.Raw)
	around := w.Autoscaler.Surroundings(request.Namespace)
	around.Now = time.Now()
	for _, fault := range append(object.Check(around), misspelt(request.Object.Raw)...) {
		if deny && !fault.Warning {
			refusals = append(refusals, fault.String())
		} else {
			warnings = append(warnings, fault.String())
		}
	}
	if warning := w.foreseeConflict(ctx, object.ForAutoscaling(around.Profiles), request); warning != "" {
		warnings = append(warnings, warning)
	}
	if object.MayGetRollout() && len(refusals) == 0 {
		warnings = w.addReleaseWarnings(ctx, warnings, request, around.Profiles)
	}
	response := admission.Allowed("")
	if len(refusals) > 0 {
		response = admission.Denied(strings.Join(refusals[:min(len(refusals), maxWarnings)], "\n"))
	}
	return response.WithWarnings(warnings[:min(len(warnings), maxWarnings)]...)
}

// addReleaseWarnings puts first what becomes of a workload's pod template, if it cannot take its steps.
func (w *Webhooks) addReleaseWarnings(ctx context.Context, faults []string, request admission.Request, profiles annotation.Profiles) []string {
	// The other warnings must reach the API server before it gives up on the webhook.
	ctx, cancel := context.WithTimeout(ctx, timeoutSeconds*time.Second/2)
	defer cancel()
	var warnings []string
	for _, warning := range w.Releases.Warnings(ctx, request.OldObject.Raw, request.Object.Raw, profiles) {
		warnings = append(warnings, oneLine(warning))
	}
	// A fault that one of them gives as its cause is not repeated.
	faults = slices.DeleteFunc(faults, func(fault string) bool { return len(warnings) > 0 && strings.HasSuffix(warnings[0], fault) })
	return append(warnings, faults...)
}

// misspelt warns of annotations whose domain is not quite ours.
func misspelt(data []byte) annotation.Faults {
	type metadata struct {
		Annotations map[string]string `json:"annotations"`
	}
	var object struct {
		Metadata metadata `json:"metadata"`
		Spec     struct {
			Template struct {
				Metadata metadata `json:"metadata"`
			} `json:"template"`
		} `json:"spec"`
	}
	_ = quickjson.Unmarshal(data, &object) // A custom resource may use spec.template for something else.
	return append(annotation.CheckMisspelt(object.Metadata.Annotations, ""),
		annotation.CheckMisspelt(object.Spec.Template.Metadata.Annotations, annotation.OnTemplate)...)
}

func sameKeys(object *workload.Object, oldJSON []byte) bool {
	old, err := workload.Decode(oldJSON)
	return err == nil && maps.Equal(old.Own, object.Own) && maps.Equal(old.Template, object.Template)
}
