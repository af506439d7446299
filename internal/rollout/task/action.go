package task

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// Action is one thing to do to the cluster. Doing it twice does no harm.
type Action interface {
	fmt.Stringer
	// subject tells apart actions of one type.
	subject() string
}

// SetReplicas writes the Rollout's own spec.replicas.
type SetReplicas struct {
	To int32
	// PassedOn says that this is the size of the Deployment that is released in place, which is recorded too.
	PassedOn bool
}

// Annotate sets annotations on the Rollout.
type Annotate struct{ Annotations map[string]string }

// RecordCohort writes on the Rollout who is released with it. A nil Cohort removes that record.
type RecordCohort struct{ Cohort *model.Cohort }

// Adopt makes the Rollout the controller of an orphaned ReplicaSet.
type Adopt struct{ ReplicaSet *model.ReplicaSet }

// CreateReplicaSet makes an empty ReplicaSet from the pod template.
type CreateReplicaSet struct {
	Name, Hash  string
	Annotations map[string]string
	// Record is written among the annotations.
	Record model.Record
	Role   *v1alpha1.Metadata
	// Avoid is the hash for its anti-affinity term, or empty for no term.
	Avoid string
	// Copies are what its pods read in place of the user's objects. They are made afterwards.
	Copies podconfig.Copies
}

// Refresh brings the newest ReplicaSet in line with the Rollout.
type Refresh struct {
	ReplicaSet      *model.ReplicaSet
	Annotations     map[string]string
	MinReadySeconds int32
	Avoid           string
	// Record, unless it is nil, is written together with a new revision number.
	Record *model.Record
}

// Record writes the newest ReplicaSet's record of its release.
type Record struct {
	ReplicaSet *model.ReplicaSet
	Record     model.Record
}

// ListReplicaSets asks the server, and not a cache, which ReplicaSets there are. It writes nothing.
// The caller reports that it has done so in Outcomes.Listed.
type ListReplicaSets struct{}

// Scale sets a ReplicaSet's size, and the annotations that go with it.
type Scale struct {
	ReplicaSet *model.ReplicaSet
	// Surge is how many pods it gets on top of To, for a restart.
	To, Surge, SizedFor int32
	// Deadline and FullLoad are removed if they are zero.
	Deadline time.Time
	FullLoad float64
	// Unready is set where pods go because they are not available. It is void once more of them are.
	Unready bool
}

// SetRole makes a ReplicaSet's template carry Want in place of the role
// metadata that it has now, and records Record.
type SetRole struct {
	ReplicaSet *model.ReplicaSet
	Want       v1alpha1.Metadata
	Record     revision.Role
}

// Relabel does to a ReplicaSet's running pods what SetRole did to its template, and then records that they have followed.
type Relabel struct {
	ReplicaSet *model.ReplicaSet
	Want       v1alpha1.Metadata
}

// DeleteReplicaSet removes an empty revision.
type DeleteReplicaSet struct{ ReplicaSet *model.ReplicaSet }

// Pin points a Service at a revision, whose pods have the label Label, and marks it as the Rollout's.
type Pin struct{ Service, Label, Hash string }

// Unpin takes the pin and the mark off a Service.
type Unpin struct{ Service string }

// Route hands the routers the whole desired routing. They write only what
// differs. The caller reports the outcome in Outcomes.Routed.
type Route struct {
	Target  traffic.Target
	Routing traffic.Routing
}

// CheckTargets asks whether a load balancer has registered a Service's pods. It
// writes nothing. The caller reports the answer in Outcomes.Targets.
type CheckTargets struct{ Service string }

// Measure asks for a look at the pods. It writes nothing. The caller reports the answer in World.Sample.
type Measure struct{ model.Probe }

// StartRun creates an AnalysisRun from Analysis, or an Experiment from Experiment.
type StartRun struct {
	Name string
	model.Gate
	Analysis     *v1alpha1.RolloutAnalysis
	Experiment   *v1alpha1.ExperimentStep
	Stable, Next *model.ReplicaSet
	// WaitsForData is set for a workload that may sleep.
	WaitsForData bool
}

// StopRun asks a run to terminate.
type StopRun struct{ Run *model.Run }

// DeleteRun removes a finished run.
type DeleteRun struct{ Run *model.Run }

// CallPlugin starts a call of a step plugin, and does not wait for it. The caller reports on it in World.PluginCall.
type CallPlugin struct{ model.PluginRequest }

// Evict removes a pod, if its disruption budgets allow.
type Evict struct {
	Pod string
	UID types.UID
}

// ScaleWorkload scales the Deployment that workloadRef names.
type ScaleWorkload struct{ To int32 }

func (a SetReplicas) String() string      { return fmt.Sprintf("set spec.replicas to %d", a.To) }
func (Annotate) String() string           { return "annotate the Rollout" }
func (RecordCohort) String() string       { return "record the members of the group" }
func (a Adopt) String() string            { return "adopt " + a.subject() }
func (a CreateReplicaSet) String() string { return "create " + a.Name }
func (a Refresh) String() string          { return "refresh " + a.subject() }
func (a Record) String() string           { return "record the release on " + a.subject() }
func (ListReplicaSets) String() string    { return "list the ReplicaSets" }
func (a Unpin) String() string            { return "unpin Service " + a.Service }
func (a SetRole) String() string          { return "set the role of " + a.subject() }
func (a Relabel) String() string          { return "relabel the pods of " + a.subject() }
func (a DeleteReplicaSet) String() string { return "delete " + a.subject() }
func (a Pin) String() string              { return fmt.Sprintf("point Service %s at %s", a.Service, a.Hash) }
func (a CheckTargets) String() string     { return "check the targets of Service " + a.Service }
func (Measure) String() string            { return "measure the pods" }
func (a StartRun) String() string         { return "start " + a.Name }
func (a StopRun) String() string          { return "terminate " + a.subject() }
func (a DeleteRun) String() string        { return "delete " + a.subject() }
func (a Evict) String() string            { return "evict " + a.Pod }
func (a ScaleWorkload) String() string    { return fmt.Sprintf("scale the Deployment to %d", a.To) }

func (a CallPlugin) String() string {
	return fmt.Sprintf("call %s of step plugin %s", a.Entry.Operation, a.Entry.Name)
}

func (a Route) String() string {
	r := a.Routing
	text := fmt.Sprintf("route %s to the canary", model.Percent(r.Canary.Weight, r.MaxWeight))
	for _, header := range r.Routes.Headers {
		text += ", with header route " + header.Name
	}
	for _, mirror := range r.Routes.Mirrors {
		text += ", with mirror route " + mirror.Name
	}
	for _, share := range r.Experiments {
		text += fmt.Sprintf(", and %s to %s", model.Percent(share.Weight, r.MaxWeight), share.ServiceName)
	}
	return text
}

func (a Scale) String() string {
	text := fmt.Sprintf("scale %s from %d to %d", a.subject(), a.ReplicaSet.Desired, a.To)
	if a.To == a.ReplicaSet.Desired {
		text = fmt.Sprintf("keep %s at %d", a.subject(), a.To)
	}
	if a.Surge > 0 {
		text += fmt.Sprintf(", with %d more for the restart", a.Surge)
	}
	return text
}

func (SetReplicas) subject() string        { return "" }
func (Annotate) subject() string           { return "" }
func (RecordCohort) subject() string       { return "" }
func (a Adopt) subject() string            { return a.ReplicaSet.Name }
func (a CreateReplicaSet) subject() string { return a.Name }
func (a Refresh) subject() string          { return a.ReplicaSet.Name }
func (a Scale) subject() string            { return a.ReplicaSet.Name }
func (a Record) subject() string           { return a.ReplicaSet.Name }
func (ListReplicaSets) subject() string    { return "" }
func (a Unpin) subject() string            { return a.Service }
func (a SetRole) subject() string          { return a.ReplicaSet.Name }
func (a Relabel) subject() string          { return a.ReplicaSet.Name }
func (a DeleteReplicaSet) subject() string { return a.ReplicaSet.Name }
func (a Pin) subject() string              { return a.Service }
func (Route) subject() string              { return "" }
func (CheckTargets) subject() string       { return "" }
func (Measure) subject() string            { return "" }
func (a StartRun) subject() string         { return a.Name }
func (a StopRun) subject() string          { return a.Run.Name }
func (a DeleteRun) subject() string        { return a.Run.Name }
func (CallPlugin) subject() string         { return "" }
func (a Evict) subject() string            { return a.Pod }
func (ScaleWorkload) subject() string      { return "" }
