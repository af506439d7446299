// Package rolloutinfo describes Rollouts in the shapes that clients of the Argo
// Rollouts dashboard expect. Empty values are left out, as they are there.
package rolloutinfo

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// ObjectMeta is the part of an object's metadata that is shown.
type ObjectMeta struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               types.UID         `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	Generation        int64             `json:"generation,omitempty"`
	CreationTimestamp metav1.Time       `json:"creationTimestamp,omitzero"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`

	// owner is the UID of the object's controller.
	owner types.UID
}

// RolloutInfo is a Rollout with everything that it owns.
type RolloutInfo struct {
	ObjectMeta     ObjectMeta        `json:"objectMeta"`
	Status         string            `json:"status,omitempty"`
	Message        string            `json:"message,omitempty"`
	Icon           string            `json:"icon,omitempty"`
	Strategy       string            `json:"strategy,omitempty"`
	Step           string            `json:"step,omitempty"`
	SetWeight      string            `json:"setWeight,omitempty"`
	ActualWeight   string            `json:"actualWeight,omitempty"`
	Ready          int32             `json:"ready,omitempty"`
	Current        int32             `json:"current,omitempty"`
	Desired        int32             `json:"desired,omitempty"`
	Updated        int32             `json:"updated,omitempty"`
	Available      int32             `json:"available,omitempty"`
	RestartedAt    string            `json:"restartedAt,omitempty"`
	Generation     string            `json:"generation,omitempty"`
	ReplicaSets    []ReplicaSetInfo  `json:"replicaSets,omitempty"`
	Experiments    []ExperimentInfo  `json:"experiments,omitempty"`
	AnalysisRuns   []AnalysisRunInfo `json:"analysisRuns,omitempty"`
	Containers     []ContainerInfo   `json:"containers,omitempty"`
	InitContainers []ContainerInfo   `json:"initContainers,omitempty"`
	Steps          []v1alpha1.Step   `json:"steps,omitempty"`
}

// ContainerInfo is a container's name and image.
type ContainerInfo struct {
	Name  string `json:"name"`
	Image string `json:"image,omitempty"`
}

// ReplicaSetInfo is one revision, or one template of an Experiment.
type ReplicaSetInfo struct {
	ObjectMeta          ObjectMeta `json:"objectMeta"`
	Status              string     `json:"status,omitempty"`
	Icon                string     `json:"icon,omitempty"`
	Revision            int64      `json:"revision,omitempty"`
	Stable              bool       `json:"stable,omitempty"`
	Canary              bool       `json:"canary,omitempty"`
	Active              bool       `json:"active,omitempty"`
	Preview             bool       `json:"preview,omitempty"`
	Ping                bool       `json:"ping,omitempty"`
	Pong                bool       `json:"pong,omitempty"`
	Replicas            int32      `json:"replicas,omitempty"`
	Available           int32      `json:"available,omitempty"`
	Template            string     `json:"template,omitempty"`
	ScaleDownDeadline   string     `json:"scaleDownDeadline,omitempty"`
	Images              []string   `json:"images,omitempty"`
	InitContainerImages []string   `json:"initContainerImages,omitempty"`
	Pods                []PodInfo  `json:"pods,omitempty"`

	hash                       string
	containers, initContainers []ContainerInfo
}

// PodInfo is one pod.
type PodInfo struct {
	ObjectMeta ObjectMeta `json:"objectMeta"`
	Status     string     `json:"status,omitempty"`
	Icon       string     `json:"icon,omitempty"`
	Ready      string     `json:"ready,omitempty"`
	Restarts   int32      `json:"restarts,omitempty"`

	// These are set for a pod of a StatefulSet.
	revision string
	serving  bool
}

// ExperimentInfo is an Experiment with everything that it owns.
type ExperimentInfo struct {
	ObjectMeta   ObjectMeta        `json:"objectMeta"`
	Icon         string            `json:"icon,omitempty"`
	Revision     int64             `json:"revision,omitempty"`
	Status       string            `json:"status,omitempty"`
	Message      string            `json:"message,omitempty"`
	ReplicaSets  []ReplicaSetInfo  `json:"replicaSets,omitempty"`
	AnalysisRuns []AnalysisRunInfo `json:"analysisRuns,omitempty"`
}

// AnalysisRunInfo is one AnalysisRun. Its counts are of measurements.
type AnalysisRunInfo struct {
	ObjectMeta    ObjectMeta    `json:"objectMeta"`
	Icon          string        `json:"icon,omitempty"`
	Revision      int64         `json:"revision,omitempty"`
	Status        string        `json:"status,omitempty"`
	Successful    int32         `json:"successful,omitempty"`
	Failed        int32         `json:"failed,omitempty"`
	Inconclusive  int32         `json:"inconclusive,omitempty"`
	Error         int32         `json:"error,omitempty"`
	Jobs          []JobInfo     `json:"jobs,omitempty"`
	NonJobInfo    []NonJobInfo  `json:"nonJobInfo,omitempty"`
	Metrics       []MetricInfo  `json:"metrics,omitempty"`
	SpecAndStatus SpecAndStatus `json:"specAndStatus"`
}

// SpecAndStatus is an AnalysisRun as stored, but with its spec passed through Conceal.
type SpecAndStatus struct {
	Spec   json.RawMessage            `json:"spec,omitempty"`
	Status v1alpha1.AnalysisRunStatus `json:"status"`
}

// JobInfo is a measurement that a Job takes.
type JobInfo struct {
	ObjectMeta ObjectMeta   `json:"objectMeta"`
	Status     string       `json:"status,omitempty"`
	Icon       string       `json:"icon,omitempty"`
	MetricName string       `json:"metricName,omitempty"`
	StartedAt  *metav1.Time `json:"startedAt,omitempty"`
}

// NonJobInfo is any other measurement.
type NonJobInfo struct {
	Value      string       `json:"value,omitempty"`
	Status     string       `json:"status,omitempty"`
	MetricName string       `json:"metricName,omitempty"`
	StartedAt  *metav1.Time `json:"startedAt,omitempty"`
}

// MetricInfo is what a metric must achieve.
type MetricInfo struct {
	Name              string `json:"name"`
	SuccessCondition  string `json:"successCondition,omitempty"`
	Count             int32  `json:"count,omitempty"`
	InconclusiveLimit int32  `json:"inconclusiveLimit,omitempty"`
	FailureLimit      int32  `json:"failureLimit,omitempty"`
}

const (
	iconFine    = "✔"
	iconBad     = "✖"
	iconBusy    = "◌"
	iconWaiting = "◷"
	iconWarning = "⚠"
)

// icon is the symbol for the status of any kind but a pod.
func icon(status string) string {
	switch status {
	case "Healthy", "Successful":
		return iconFine
	case "Degraded", "Failed", "ReplicaFailure":
		return iconBad
	case "Progressing", "Running":
		return iconBusy
	case "Pending":
		return iconWaiting
	case "Error":
		return iconWarning
	case "Inconclusive":
		return "?"
	case "Paused":
		return "॥"
	case "ScaledDown":
		return "•"
	}
	return ""
}
