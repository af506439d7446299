package chaos

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	hashLabel = "rollouts-pod-template-hash"
	// deploymentHashLabel takes its place in the selectors of a Deployment's ReplicaSets and Services.
	deploymentHashLabel = "pod-template-hash"
	// ownerLabel marks what a user made. With the value "bystander", none of its spec is Evenkeel's.
	ownerLabel = "chaos.evenkeel.test/owner"
	// floorKey is set on a workload for as long as its metrics are unknown.
	floorKey = "chaos.evenkeel.test/mustNotShrink"
	// editKey gets a new value with each write in which a user edits a spec. That tells those from the operator's.
	editKey = "chaos.evenkeel.test/edit"
	// ordinalLabel marks the pods of a StatefulSet, which are the only ones that the observer watches.
	ordinalLabel = "chaos.evenkeel.test/ordinal"
)

// object is what the observer reads of any kind. It shares no type with the operator.
type object struct {
	Kind              string
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas int
		Selector struct {
			Hash           string `json:"rollouts-pod-template-hash"`
			DeploymentHash string `json:"pod-template-hash"`
		}
		podTemplate
		// Containers are a pod's.
		Containers []podContainer
		Strategy   strategy
		Rules      []struct {
			BackendRefs []struct {
				Name   string
				Weight int
			}
		}
		ScaleTargetRef struct{ Name string }
	}
	Data struct {
		// Version is what a ConfigMap holds, and Spec what a ControllerRevision does.
		Version string
		Spec    podTemplate
	}
	Status struct {
		Replicas, UpdatedReplicas, AvailableReplicas int
		WorkloadObservedGeneration                   string
		ObservedGeneration                           json.Number
		Phase, Message, CurrentPodHash, StableRS     string
		Abort, PromoteFull                           bool
		CurrentStepIndex                             int
		Conditions                                   []condition
		AbortedAt                                    string
		PauseConditions                              []pauseCondition
	}
	// theirs is the part of a user's object that Evenkeel does not manage.
	theirs string
	// written is when the API server handled its last write, in whole seconds.
	written time.Time
}

type podTemplate struct {
	Template struct {
		Spec struct{ Containers []podContainer }
	}
}

type podContainer struct {
	Image   string
	EnvFrom []struct{ ConfigMapRef struct{ Name string } }
}

type condition struct{ Type, Status string }

// has reports whether a condition is true.
func (o *object) has(name string) bool {
	return slices.Contains(o.Status.Conditions, condition{name, "True"})
}

// container returns the first of a pod, or of any kind that has a pod template.
func (o *object) container() podContainer {
	return slices.Concat(o.Spec.Containers, o.Spec.Template.Spec.Containers, o.Data.Spec.Template.Spec.Containers, []podContainer{{}})[0]
}

type strategy struct {
	BlueGreen *struct{}
	Canary    *struct {
		TrafficRouting *struct{}
		Steps          json.RawMessage
	}
}

// ambiguous is true for both strategies and for neither.
func (s strategy) ambiguous() bool { return (s.BlueGreen == nil) == (s.Canary == nil) }

type pauseCondition struct{ Reason string }

func readObject(whole *unstructured.Unstructured) *object {
	o := &object{}
	for _, entry := range whole.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(o.written) {
			o.written = entry.Time.Time
		}
	}
	whole.SetManagedFields(nil)
	data, _ := whole.MarshalJSON() // It came as JSON.
	_ = json.Unmarshal(data, o)    // Some tests store nonsense. The other fields are still read.
	o.Spec.Selector.Hash = cmp.Or(o.Spec.Selector.Hash, o.Spec.Selector.DeploymentHash)
	if o.Kind == "Namespace" {
		o.Namespace = o.Name // It is part of its own scene.
	}

	spec, _, _ := unstructured.NestedMap(whole.Object, "spec")
	switch owner := o.Labels[ownerLabel]; {
	case owner == "":
		return o
	case owner == "bystander":
	case o.Kind == "Service":
		unstructured.RemoveNestedField(spec, "selector", hashLabel)
		unstructured.RemoveNestedField(spec, "selector", deploymentHashLabel)
	case o.Kind == "HTTPRoute" && len(o.Spec.Rules) > 0: // The first rule leads to the app.
		spec["rules"] = spec["rules"].([]any)[1:]
	case o.Kind == "Rollout", o.Kind == "Deployment", o.Kind == "StatefulSet":
		unstructured.RemoveNestedField(spec, "updateStrategy", "rollingUpdate", "partition")
		delete(spec, "replicas")
		delete(spec, "template")
	}
	data, _ = json.Marshal(spec)
	o.theirs = string(data)
	return o
}

func (o *object) key() string { return o.Kind + "/" + o.Name }

// version orders all changes, because the sandbox has one etcd.
func (o *object) version() int { return number(o.ResourceVersion) }

func number(text string) int {
	n, _ := strconv.Atoi(text) // What is not set counts as 0.
	return n
}

// hash is empty unless the object is a ReplicaSet of the workload. One that Kubernetes has made counts before Evenkeel has labelled it.
func (o *object) hash() string {
	if o.Kind != "ReplicaSet" || !strings.HasPrefix(o.Name, "web-") {
		return ""
	}
	return cmp.Or(o.Labels[hashLabel], o.Labels[deploymentHashLabel])
}

// rolledOut reports whether kubectl rollout status would call a Deployment done.
func (o *object) rolledOut() bool {
	status, replicas := o.Status, o.Spec.Replicas
	return o.Kind == "Deployment" && number(status.ObservedGeneration.String()) >= int(o.Generation) &&
		status.UpdatedReplicas >= max(replicas, status.Replicas) && status.AvailableReplicas >= status.UpdatedReplicas
}

// serving counts a ReplicaSet's available pods that will stay.
func (o *object) serving() int { return min(o.Spec.Replicas, o.Status.AvailableReplicas) }

// scene is the objects of one namespace, by key. Its workload is named web. Only a group has a second one.
type scene map[string]*object

// get returns an empty object for one that does not exist.
func (s scene) get(key string) *object {
	if o := s[key]; o != nil {
		return o
	}
	return &object{}
}

func (s scene) rollout() *object { return s.get("Rollout/web") }

func (s scene) deployment() *object { return s.get("Deployment/web") }

// inPlace returns the Deployment or StatefulSet that the Rollout stands for.
func (s scene) inPlace() *object { return cmp.Or(s["StatefulSet/web"], s.deployment()) }

func (s scene) invalid() bool { return strings.HasPrefix(s.rollout().Status.Message, "InvalidSpec") }

func (s scene) revision(hash string) *object { return s.get("ReplicaSet/web-" + hash) }

func (s scene) revisions() (all []*object) {
	for _, o := range s {
		if o.hash() != "" {
			all = append(all, o)
		}
	}
	return all
}

func (s scene) serving() (pods int) {
	for _, revision := range s.revisions() {
		pods += revision.serving()
	}
	return pods
}

// paced is true where traffic follows pod counts.
func (s scene) paced() bool {
	strategy := s.rollout().Spec.Strategy
	return strategy.BlueGreen == nil && (strategy.Canary == nil || strategy.Canary.TrafficRouting == nil)
}

// steps returns a canary's steps as JSON.
func (s scene) steps() string {
	if canary := s.rollout().Spec.Strategy.Canary; canary != nil {
		return string(canary.Steps)
	}
	return ""
}

// shares returns the percentage of traffic by hash. What goes to no one revision is under the empty hash.
func (s scene) shares() map[string]int { return s.sharesUnder(s.rollout().Spec.Strategy) }

func (s scene) sharesUnder(strategy strategy) map[string]int {
	shares := map[string]int{}
	behind := func(service string) string { return s.get("Service/" + service).Spec.Selector.Hash }
	if rules := s.get("HTTPRoute/web").Spec.Rules; len(rules) > 0 {
		whole := 0
		for _, backend := range rules[0].BackendRefs {
			whole += backend.Weight
		}
		for _, backend := range rules[0].BackendRefs {
			shares[behind(backend.Name)] += 100 * backend.Weight / max(whole, 1)
		}
	} else if strategy.BlueGreen != nil {
		shares[behind("web")] = 100
	}
	return shares
}
