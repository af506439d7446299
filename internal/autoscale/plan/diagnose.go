package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
)

// settleTime is how long an HPA may fail for an unfamiliar cause before the
// user is told. It fails for a moment whenever all the pods are new.
const settleTime = time.Minute

// diagnose tells the user, on the workload, why its HPA cannot work.
func (p *Plan) diagnose(w World, live, wanted *HPA) {
	p.warnIfNotServed(w)
	if wanted.Annotations[keyToleranceDropped] != "" {
		p.warn(ReasonToleranceDropped, "This cluster does not store an HPA's tolerance, so the cluster-wide one applies; "+
			"remove the tolerance key, or turn on the HPAConfigurableTolerance feature gate and then delete the HPA, which Evenkeel restores")
	}
	if live == nil {
		return
	}
	for _, c := range live.Status.Conditions {
		if !failing(c) || (!p.Settings.HasMetric() && c.Type == autoscalingv2.ScalingActive) {
			continue
		}
		f := readFailure(c)
		if f.pod == "" || w.Workload.mayOwnPod(f.pod) {
			f.pod = "" // The workload's own pods come and go, and their names would make one problem look like many.
		} else {
			// Of several such pods the HPA names one at random each time. Keep to the first, so that it is told once.
			if podStem(f.pod) == podStem(w.Memory.ForeignPod) {
				f.pod = w.Memory.ForeignPod
			}
			p.Memory.ForeignPod = f.pod
		}
		if p.toldOtherwise(w.Workload, f) {
			continue
		}
		recognized := f.missingRequest != "" || f.noMetricsServer || f.onSelector
		if due := c.LastTransitionTime.Add(settleTime); !recognized && w.Now.Before(due) {
			p.wakeAt(due)
			continue
		}
		p.warn(ReasonCannotScale, fmt.Sprintf("HPA %s cannot work: %s", live.Name, describeFailure(f)))
	}
}

// toldOtherwise reports whether another warning covers the failure: that of the annotations, or of a query.
func (p *Plan) toldOtherwise(w Workload, f failure) bool {
	if f.onQuery {
		return slices.ContainsFunc(p.Standing, func(e event.Event) bool { return e.Reason == ReasonMetricUnknown })
	}
	return f.pod == "" && w.Pod != nil && slices.ContainsFunc(w.Pod.Containers, func(c annotation.Container) bool {
		return c.Name == f.container && (f.missingRequest == "cpu" && !c.CPU || f.missingRequest == "memory" && !c.Memory)
	})
}

// describeFailure gives the cause and the fix. It takes f.pod to be another workload's.
func describeFailure(f failure) string {
	container := "a container"
	if f.container != "" {
		container = "container " + f.container
	}
	const foreign = "That pod seems not to be this workload's, but the HPA measures all that match the selector; give it other labels"
	switch {
	case f.missingRequest != "" && f.pod != "":
		return fmt.Sprintf("%s of pod %s has no %s request. %s, or a request", container, f.pod, f.missingRequest, foreign)
	case f.missingRequest != "":
		return fmt.Sprintf("%s has no %s request; give it one, or scale on named containers", container, f.missingRequest)
	case f.noMetricsServer:
		return "no metrics server answers for metrics.k8s.io; install metrics-server, or repair it"
	case f.pod != "":
		return fmt.Sprintf("%s (pod %s). %s", f.text, f.pod, foreign)
	}
	return f.text
}

// generated matches a character of the random suffixes and the hashes in the names of pods. Kubernetes leaves out vowels.
const generated = `[bcdfghjklmnpqrstvwxz2456789]`

var (
	randomSuffix = regexp.MustCompile(generated + `{5}$`)
	// ownSuffix is what follows a workload's name in its pods': an ordinal, or a random suffix with or without a revision's hash.
	ownSuffix = regexp.MustCompile(`^-(\d+|(` + generated + `{1,10}-?)?` + generated + `{5})$`)
)

func podStem(pod string) string { return randomSuffix.ReplaceAllString(pod, "") }

// mayOwnPod reports whether a pod is named as the workload's are. Pods are not watched, so the name is all there is to go by.
func (w Workload) mayOwnPod(pod string) bool {
	return slices.ContainsFunc([]string{w.Name, w.Target().Name}, func(name string) bool {
		suffix, found := strings.CutPrefix(pod, name)
		cutShort := len(pod) == validation.DNS1123LabelMaxLength && strings.HasPrefix(name, podStem(pod))
		return found && ownSuffix.MatchString(suffix) || cutShort
	})
}
