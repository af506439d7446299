package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/workload"
)

// blueprint says what the Rollout and the canary Service of a workload look like. It plans no writes.
type blueprint struct {
	subject workload.Whole
	// deployment is nil for a StatefulSet.
	deployment *appsv1.Deployment
	instance   string
	// asked is true if there are keys that ask for a Rollout, and settings is nil unless they can be carried out.
	asked    bool
	settings *resolvedSettings
}

func (p *pass) blueprint() blueprint {
	return blueprint{subject: p.subject, deployment: p.Deployment, instance: p.Instance, asked: p.asked, settings: p.settings}
}

// markAsOurs marks an object as Evenkeel's, and as going with the workload.
func (b blueprint) markAsOurs(meta *metav1.ObjectMeta, name string) {
	w, kind := b.subject, b.subject.Kind.Kind
	meta.Namespace, meta.Name = w.Namespace, name
	metav1.SetMetaDataLabel(meta, inplace.LabelManagedBy, inplace.Manager)
	if !metav1.IsControlledBy(meta, w) {
		meta.OwnerReferences = slices.DeleteFunc(meta.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == kind && owner.Name == w.Name })
		meta.OwnerReferences = append(meta.OwnerReferences, metav1.OwnerReference{APIVersion: "apps/v1", Kind: kind, Name: w.Name, UID: w.UID, Controller: new(true)})
	}
}

func (b blueprint) newRollout(size int32) *v1alpha1.Rollout {
	ro := &v1alpha1.Rollout{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.RolloutKind.Kind},
		Spec:     v1alpha1.RolloutSpec{Replicas: &size},
	}
	b.shape(ro)
	return ro
}

// shape sets what Evenkeel manages of a Rollout. Without settings, the strategy and the guards stay as they are.
func (b blueprint) shape(ro *v1alpha1.Rollout) {
	w := b.subject
	b.markAsOurs(&ro.ObjectMeta, w.Name)
	if b.instance != "" {
		metav1.SetMetaDataLabel(&ro.ObjectMeta, v1alpha1.LabelInstanceID, b.instance)
	}
	ro.Spec.WorkloadRef, ro.Spec.Selector = &v1alpha1.WorkloadRef{APIVersion: "apps/v1", Kind: w.Kind.Kind, Name: w.Name}, w.Selector
	ro.Spec.MinReadySeconds, ro.Spec.RevisionHistoryLimit = w.MinReadySeconds, w.RevisionHistoryLimit
	if b.deployment != nil { // A StatefulSet has no deadline, so its user may set one on the Rollout.
		ro.Spec.ProgressDeadlineSeconds = b.deployment.Spec.ProgressDeadlineSeconds
	}
	for key := range workload.Subscriptions(ro.Annotations) {
		delete(ro.Annotations, key)
	}
	for key, value := range workload.Subscriptions(w.Annotations) {
		metav1.SetMetaDataAnnotation(&ro.ObjectMeta, key, value)
	}
	if !b.asked {
		// A last release takes the pods off their copies. No freeze that the user has removed may hold that, or one that is under way.
		for _, key := range []string{annotation.KeyConfig, annotation.KeyFreeze, annotation.KeyFreezeReason, annotation.KeyWindow} {
			delete(ro.Annotations, key)
		}
	}
	if b.settings == nil {
		return
	}
	for key := range annotation.Keys(ro.Annotations).Release() {
		delete(ro.Annotations, key)
	}
	keys := b.settings.RolloutKeys()
	keys[annotation.KeyAbortOnCrash] = cmp.Or(keys[annotation.KeyAbortOnCrash], "true")
	for key, value := range keys {
		metav1.SetMetaDataAnnotation(&ro.ObjectMeta, key, value)
	}
	if b.settings.BlueGreen != nil {
		ro.Spec.Strategy = v1alpha1.Strategy{BlueGreen: b.blueGreen()}
	} else {
		ro.Spec.Strategy = v1alpha1.Strategy{Canary: b.canary()}
	}
}

func (b blueprint) blueGreen() *v1alpha1.BlueGreenStrategy {
	wanted := b.settings.BlueGreen
	return &v1alpha1.BlueGreenStrategy{
		ActiveService: wanted.Active, PreviewService: wanted.Preview,
		AutoPromotionEnabled: new(!wanted.Manual), AutoPromotionSeconds: int32(wanted.Delay.Seconds()),
		MaxUnavailable: b.paced().MaxUnavailable, PrePromotionAnalysis: analysisOf(b.settings.Analysis...),
	}
}

func (b blueprint) canary() *v1alpha1.CanaryStrategy {
	canary := b.paced()
	for _, step := range b.settings.Steps {
		canary.Steps = append(canary.Steps, stepOf(step))
	}
	if analysis := analysisOf(b.settings.Analysis...); analysis != nil {
		canary.Analysis = &v1alpha1.BackgroundAnalysis{RolloutAnalysis: *analysis}
	}
	if route := b.settings.Route; route != nil {
		canary.StableService, canary.CanaryService, canary.TrafficRouting = b.settings.stable.Name, CanaryName(b.subject.Name), routingOf(*route)
	}
	return canary
}

// paced returns a canary with no steps that replaces pods as fast as the Deployment would. A StatefulSet's go one at a time.
func (b blueprint) paced() *v1alpha1.CanaryStrategy {
	if b.deployment == nil {
		return &v1alpha1.CanaryStrategy{}
	}
	pace := cmp.Or(b.deployment.Spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
	return &v1alpha1.CanaryStrategy{MaxSurge: pace.MaxSurge, MaxUnavailable: pace.MaxUnavailable}
}

func stepOf(step annotation.Step) v1alpha1.Step {
	switch step.Kind {
	case annotation.TimedPause:
		// Go spells five minutes "5m0s", and an hour "1h0m0s".
		text := strings.Replace(strings.Replace(step.Duration.String(), "m0s", "m", 1), "h0m", "h", 1)
		return v1alpha1.Step{Pause: &v1alpha1.Pause{Duration: new(intstr.FromString(text))}}
	case annotation.ManualPause:
		return v1alpha1.Step{Pause: &v1alpha1.Pause{}}
	case annotation.RunAnalysis:
		return v1alpha1.Step{Analysis: analysisOf(step.Template)}
	}
	return v1alpha1.Step{SetWeight: new(step.Weight)}
}

// analysisOf offers every template the same arguments. A template gets those that it declares.
func analysisOf(templates ...annotation.Template) *v1alpha1.RolloutAnalysis {
	if len(templates) == 0 {
		return nil
	}
	analysis := &v1alpha1.RolloutAnalysis{Args: []v1alpha1.RolloutArg{
		{Name: "namespace", ValueFrom: &v1alpha1.RolloutArgSource{FieldRef: &v1alpha1.FieldRef{FieldPath: "metadata.namespace"}}},
		{Name: "deployment", ValueFrom: &v1alpha1.RolloutArgSource{FieldRef: &v1alpha1.FieldRef{FieldPath: "metadata.name"}}},
		{Name: "stable-hash", ValueFrom: &v1alpha1.RolloutArgSource{PodTemplateHashValue: new(v1alpha1.HashValueStable)}},
		{Name: "canary-hash", ValueFrom: &v1alpha1.RolloutArgSource{PodTemplateHashValue: new(v1alpha1.HashValueLatest)}},
	}}
	for _, template := range templates {
		ref := v1alpha1.TemplateRef{TemplateName: template.Name}
		if template.Cluster {
			ref.ClusterScope = new(true)
		}
		analysis.Templates = append(analysis.Templates, ref)
	}
	return analysis
}

func routingOf(route annotation.Route) *v1alpha1.TrafficRouting {
	if route.Kind == annotation.Ingress {
		return &v1alpha1.TrafficRouting{Nginx: &v1alpha1.NginxRouting{StableIngress: route.Name}}
	}
	// The fields are in the order in which the server returns them, so that the bytes compare equal.
	config, _ := json.Marshal(struct { // It has nothing that can fail to encode.
		AddCanaryBackend bool   `json:"addCanaryBackend"`
		HTTPRoute        string `json:"httpRoute"`
	}{true, route.Name})
	return &v1alpha1.TrafficRouting{Plugins: map[string]json.RawMessage{v1alpha1.PluginGatewayAPI: config}}
}
