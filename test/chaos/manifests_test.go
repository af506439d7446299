package chaos

import (
	"fmt"
	"strings"
)

// shape is one way to run a workload named web. Every release has one gate, at which it waits for a user.
type shape struct {
	name string
	// kind is that of the object whose template the user edits. spec and annotations are its own.
	kind, spec, annotations string
	services                []string
	// backends are those of its route, if it has one.
	backends string
	// sizedBy is the annotation on the Service that sets the load, in tens for each pod. Without one, the user scales.
	sizedBy string
	// gate is what a release may have before a user promotes it.
	gate allowance
	// configured has its versions in a ConfigMap, and not in its image.
	configured bool
	// beside is the manifest of what else it needs.
	beside string
}

const (
	requests = "sandbox.evenkeel.test/requestsPerSecond"
	queue    = "gauge.sandbox.evenkeel.test/queue"

	bounds  = "evenkeel.dev/minReplicas: '2', evenkeel.dev/maxReplicas: '6', "
	onCPU   = "cpu.evenkeel.dev/targetAverageUtilization: '110'"
	onQueue = `prometheus.queue.evenkeel.dev/query: 'sum(queue{namespace="NAMESPACE", service="web"})', prometheus.queue.evenkeel.dev/targetAverageValue: '10'`

	gatewayAPI   = "stableService: web, canaryService: web-canary, trafficRouting: {plugins: {argoproj-labs/gatewayAPI: {httpRoute: web}}}"
	bothBackends = "{name: web, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}"
	briefDelays  = "scaleDownDelaySeconds: 1, abortScaleDownDelaySeconds: 1"
)

var (
	routed = shape{
		name: "routed", kind: "Rollout", annotations: bounds + onCPU, sizedBy: requests, services: []string{"web", "web-canary"}, backends: bothBackends,
		spec: "strategy: {canary: {" + gatewayAPI + ", " + briefDelays + ", steps: [{setWeight: 25}, {pause: {}}, {analysis: {templates: [{templateName: up}]}}, {setWeight: 60}]}}",
		gate: allowance{traffic: 25, pods: 100}, // Under an HPA on CPU, a canary gets the pods that its load is measured to take.
	}
	dynamicScale = shape{
		name: "dynamic", kind: "Rollout", services: []string{"web", "web-canary"}, backends: bothBackends,
		spec: "strategy: {canary: {" + gatewayAPI + ", dynamicStableScale: true, steps: [{setWeight: 30}, {setWeight: 70}, {pause: {}}]}}",
		gate: allowance{traffic: 70, pods: 70},
	}
	basic = shape{
		name: "basic", kind: "Rollout", services: []string{"web"},
		spec: "strategy: {canary: {maxUnavailable: 0, maxSurge: 2, steps: [{setWeight: 50}, {pause: {}}]}}",
		gate: allowance{pods: 50},
	}
	blueGreen = shape{
		name: "blue-green", kind: "Rollout", annotations: bounds + onQueue, sizedBy: queue, services: []string{"web", "web-preview"},
		spec: "strategy: {blueGreen: {activeService: web, previewService: web-preview, autoPromotionEnabled: false, " + briefDelays + "}}",
		gate: allowance{pods: 100},
	}
	annotated = shape{
		name: "annotated", kind: "Deployment", sizedBy: queue, services: []string{"web"}, backends: "{name: web, port: 80}",
		annotations: bounds + onQueue + ", release.evenkeel.dev/steps: '40%, pause', release.evenkeel.dev/route: HTTPRoute/web",
		gate:        allowance{traffic: 40, pods: 40},
	}
	annotatedBasic = shape{
		name: "annotated-basic", kind: "Deployment", services: []string{"web"},
		annotations: "release.evenkeel.dev/steps: '40%, pause'", spec: "strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 2}}",
		gate: allowance{pods: 40},
	}
	releasing = []shape{routed, dynamicScale, basic, blueGreen, annotated, annotatedBasic}

	// These four have users in the full run only, as their releases take longer.
	configured = shape{
		name: "config", kind: "Deployment", services: []string{"web"}, spec: annotatedBasic.spec, gate: annotatedBasic.gate,
		annotations: annotatedBasic.annotations + ", release.evenkeel.dev/config: all", configured: true, beside: settings(1),
	}
	stateful = shape{
		name: "statefulset", kind: "StatefulSet", services: []string{"web"}, spec: "serviceName: web", gate: annotatedBasic.gate,
		annotations: annotatedBasic.annotations,
	}
	freezing = shape{
		name: "freeze", kind: "Deployment", services: []string{"web"}, spec: annotatedBasic.spec, gate: annotatedBasic.gate,
		annotations: annotatedBasic.annotations,
	}
	grouped = shape{
		name: "group", kind: "Deployment", services: []string{"web"}, spec: annotatedBasic.spec, gate: annotatedBasic.gate,
		annotations: annotatedBasic.annotations + ", " + inGroup, beside: partnerManifest,
	}

	// These two only autoscale.
	sleeper = shape{
		name: "sleeper", kind: "Deployment", sizedBy: queue, services: []string{"web"},
		annotations: "evenkeel.dev/minReplicas: '0', evenkeel.dev/maxReplicas: '6', evenkeel.dev/idleAfter: 3s, " + onQueue,
	}
	cpuBound = shape{name: "cpu", kind: "Deployment", sizedBy: requests, services: []string{"web"}, annotations: bounds + onCPU}
)

func (s shape) apiVersion() string { return watched[s.kind].GroupVersion().String() }

func (s shape) workload(namespace string) string {
	podLabels, first := "app: web", container(1)
	if s.kind == "StatefulSet" {
		podLabels += ", " + ordinalLabel + ": 'true'"
	}
	if s.configured {
		first = readerOf(settingsName)
	}
	return fmt.Sprintf(`---
{apiVersion: %s, kind: %s, metadata: {name: web, labels: {%s: user}, annotations: {%s}}, spec: {replicas: 3, revisionHistoryLimit: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {%s}}, spec: {containers: [%s]}}, %s}}
`, s.apiVersion(), s.kind, ownerLabel, strings.ReplaceAll(s.annotations, "NAMESPACE", namespace), podLabels, first, s.spec)
}

func container(version int) string {
	return fmt.Sprintf("{name: web, image: 'web:%d', resources: {requests: {cpu: 100m}}}", version)
}

func (s shape) service(name string) string {
	load := ""
	if name == "web" && s.sizedBy != "" {
		load = s.sizedBy + ": '30'"
	}
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {%s: user}, annotations: {%s}}, spec: {selector: {app: web}, ports: [{port: 80}]}}\n",
		name, ownerLabel, load)
}

func (s shape) route() string {
	return fmt.Sprintf(`---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web, labels: {%s: user}}, spec: {hostnames: [web.test],
  rules: [{backendRefs: [%s]}, {matches: [{path: {value: /other}}], backendRefs: [{name: other, port: 80}]}]}}
`, ownerLabel, s.backends)
}

// neighbours stand beside every workload. Only the template is Evenkeel's business.
const neighbours = `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: up}, spec: {metrics: [
  {name: up, successCondition: "result[0] == 1", consecutiveErrorLimit: 1000, provider: {prometheus: {address: %q, query: vector(1)}}}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: other, labels: {%[2]s: bystander}}, spec: {replicas: 0, selector: {matchLabels: {app: other}},
  template: {metadata: {labels: {app: other}}, spec: {containers: [{name: other, image: other}]}}}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: other, labels: {%[2]s: bystander}},
  spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}}}
`

func (s shape) manifests(namespace, prometheus string) string {
	all := fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", namespace) + fmt.Sprintf(neighbours, prometheus, ownerLabel)
	for _, name := range s.services {
		all += s.service(name)
	}
	if s.backends != "" {
		all += s.route()
	}
	return all + s.beside + s.workload(namespace)
}

func (s shape) releases() bool {
	return s.kind == "Rollout" || strings.Contains(s.annotations, "release.")
}
