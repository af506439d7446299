package plan

import (
	"regexp"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
)

// This file is the one place that reads the messages of Kubernetes' HPA controller. Its
// reasons are too coarse: FailedGetResourceMetric stands for nearly all that is told apart here.

var (
	missingRequestText  = regexp.MustCompile(`missing request for (\w+)(?: in container (\S+))?`)
	noMetricsServerText = regexp.MustCompile(
		`(could not find the requested resource|currently unable to handle the request).*\bpods\.metrics\.k8s\.io`)
	// askedText is all that comes before the answer of a metrics API.
	askedText = regexp.MustCompile(`^.*?unable to fetch metrics from (external|custom) metrics API: `)
	// Some messages name a pod as NAMESPACE/NAME. A lower-case "pod" is also an ordinary word, so there the name needs a dash.
	podText = regexp.MustCompile(`(?: (?:of|for|in))? (?:Pod (?:\S+/)?([a-z0-9.-]*[a-z0-9])|pod (?:\S+/)?([a-z0-9.-]+-[a-z0-9]+))`)
)

// failure is why an HPA cannot work. A message that is not recognized sets only text and pod.
type failure struct {
	// text is the message without the pod's name. pod is empty if it names none.
	text, pod string
	// missingRequest is the resource that a container does not request. Old versions do not name the container.
	missingRequest, container string
	noMetricsServer           bool
	// onQuery is set if a metric that Evenkeel serves has no value.
	onQuery bool
	// onSelector is set if the target's selector is missing, or another HPA's matches the same pods.
	onSelector bool
}

func failing(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
	return c.Status == corev1.ConditionFalse &&
		(c.Type == autoscalingv2.ScalingActive && c.Reason != "ScalingDisabled" ||
			c.Type == autoscalingv2.AbleToScale && c.Reason == "FailedGetScale")
}

func readFailure(c autoscalingv2.HorizontalPodAutoscalerCondition) failure {
	f := failure{
		text:            podText.ReplaceAllString(strings.TrimPrefix(c.Message, "the HPA was unable to compute the replica count: "), ""),
		noMetricsServer: noMetricsServerText.MatchString(c.Message),
		onQuery:         strings.Contains(c.Message, ServedMetric),
		onSelector:      c.Reason == "InvalidSelector" || c.Reason == "AmbiguousSelector",
	}
	if f.onQuery {
		f.text = askedText.ReplaceAllString(f.text, "")
	}
	if match := podText.FindStringSubmatch(c.Message); match != nil {
		f.pod = match[1] + match[2]
	}
	if match := missingRequestText.FindStringSubmatch(c.Message); match != nil {
		f.missingRequest, f.container = match[1], match[2]
	}
	return f
}
