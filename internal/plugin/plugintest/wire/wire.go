// Package wire spells out what Argo Rollouts' plugins receive and answer. It shares no type with the product,
// so a field that the product renames arrives empty here, as it would in a real plugin.
package wire

import (
	"encoding/json"
	"time"
)

// Call is one call of a plugin. It has the fields of every method's argument.
type Call struct {
	// Method and PID are filled in by the plugin's process.
	Method string
	PID    int

	Rollout                Rollout
	CanaryHash, StableHash string
	DesiredWeight          int32
	AdditionalDestinations []Destination
	SetHeaderRoute         HeaderRoute
	SetMirrorRoute         MirrorRoute

	AnalysisRun AnalysisRun
	Metric      Metric
	Measurement Measurement
	Limit       int

	Context StepContext
}

// Reply has the fields of every method's answer. The zero value is a plain success for most.
type Reply struct {
	// Crash ends the plugin's process instead.
	Crash bool
	Error string
	// Verified is 0 for no, 1 for yes and 2 for "not implemented".
	Verified    int32
	Measurement Measurement
	Metadata    map[string]string
	Result      StepResult
}

// Meta is an object's metadata.
type Meta struct {
	Name, Namespace, UID string
	Generation           int64
	Labels, Annotations  map[string]string
}

// Rollout has the fields that published plugins are known to read.
type Rollout struct {
	ObjectMeta Meta
	Spec       struct {
		Replicas *int32
		Template struct {
			ObjectMeta Meta
			Spec       struct {
				Containers []struct{ Name, Image string }
			}
		}
		Strategy struct{ Canary Canary }
	}
	Status struct {
		Abort, PromoteFull                                  bool
		Phase, CurrentPodHash, StableRS, ObservedGeneration string
		CurrentStepIndex                                    *int32
		Conditions                                          []struct{ Type, Status, Reason string }
		Canary                                              struct {
			Weights *struct{ Canary, Stable Destination }
		}
	}
}

// Canary is a Rollout's strategy.
type Canary struct {
	CanaryService, StableService string
	Steps                        []struct {
		SetWeight      *int32
		SetHeaderRoute *HeaderRoute
		SetMirrorRoute *MirrorRoute
	}
	TrafficRouting struct {
		ManagedRoutes    []struct{ Name string }
		MaxTrafficWeight *int32
		Plugins          map[string]json.RawMessage
	}
}

// Destination is a share of traffic.
type Destination struct {
	Weight                       int32
	ServiceName, PodTemplateHash string
}

// Match is a test on a string.
type Match struct{ Exact, Prefix, Regex string }

// HeaderRoute sends some requests to the canary.
type HeaderRoute struct {
	Name  string
	Match []struct {
		HeaderName  string
		HeaderValue *Match
	}
}

// MirrorRoute copies some requests to the canary.
type MirrorRoute struct {
	Name  string
	Match []struct {
		Method, Path *Match
		Headers      map[string]Match
	}
	Percentage *int32
}

// AnalysisRun is the run that a measurement is for.
type AnalysisRun struct {
	ObjectMeta Meta
	Spec       struct {
		Metrics []Metric
		Args    []struct {
			Name  string
			Value *string
		}
	}
	Status struct {
		MetricResults []struct {
			Name         string
			Measurements []Measurement
		}
	}
}

// Metric is what to measure.
type Metric struct {
	Name, Interval, SuccessCondition, FailureCondition string
	Provider                                           struct{ Plugin map[string]json.RawMessage }
}

// Measurement is one result of a metric.
type Measurement struct {
	Phase, Message, Value           string
	Metadata                        map[string]string
	StartedAt, FinishedAt, ResumeAt *time.Time
}

// StepContext is what a step plugin is told of its step.
type StepContext struct {
	PluginName     string
	Config, Status []byte
}

// StepResult is a step plugin's answer.
type StepResult struct {
	Phase, Message string
	RequeueAfter   time.Duration
	Status         []byte
}
