// Package admission holds the webhooks. One reports faulty annotations as they are applied,
// one reports faulty Rollouts and analysis templates, one keeps a manifest from undoing
// the autoscaler's work, one lets Helm's applies get that far, and one keeps a
// StatefulSet's partition closed. Two more tell history who gives each command. All fail open.
package admission

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// The webhooks' paths, under Prefix.
const (
	Prefix        = "/webhooks/"
	pathFaults    = Prefix + "annotations"
	pathSpecs     = Prefix + "specs"
	pathReplicas  = Prefix + "replicas"
	pathScale     = Prefix + "scale"
	pathPartition = Prefix + "partition"
)

// Mode is what happens to a request with a faulty annotation. It is a flag's value.
type Mode string

// The modes.
const (
	Warn   Mode = "warn"
	Deny   Mode = "deny"
	Ignore Mode = "ignore"
)

func (m *Mode) String() string { return string(*m) }

// Type implements pflag.Value.
func (*Mode) Type() string { return "mode" }

// Set implements pflag.Value.
func (m *Mode) Set(text string) error {
	mode := Mode(strings.ToLower(strings.TrimSpace(text)))
	if mode != Warn && mode != Deny && mode != Ignore {
		return fmt.Errorf("use %s, %s or %s", Warn, Deny, Ignore)
	}
	*m = mode
	return nil
}

// Autoscaler is the webhooks' view of the autoscaling controller.
type Autoscaler interface {
	Surroundings(namespace string) workload.Surroundings
	Scales(watch.Ref) bool
	HPAOn(watch.Ref) string
}

// Releases is the webhooks' view of the controller of releases by annotation.
type Releases interface {
	// Warnings takes a Deployment before and after a request, as JSON.
	Warnings(ctx context.Context, before, after []byte, profiles annotation.Profiles) []string
}

// Webhooks answers the API server.
type Webhooks struct {
	Faults       Mode
	ReplicaGuard bool
	// Rollouts turns on the warnings for the Rollouts and analysis templates that have this InstanceID.
	Rollouts   bool
	InstanceID string
	Workloads  *watch.Set
	Autoscaler Autoscaler
	Releases   Releases

	// paths holds for each kind the fields that lead to its replica count.
	mu    sync.Mutex
	paths map[schema.GroupKind]replicasPath
}

// Handler serves the paths under Prefix.
func (w *Webhooks) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+pathFaults, reviewer(w.reportFaults))
	mux.Handle("POST "+pathSpecs, reviewer(reportSpec))
	mux.Handle("POST "+pathReplicas, reviewer(w.guardReplicas))
	mux.Handle("POST "+pathScale, reviewer(disownScale))
	mux.Handle("POST "+pathPartition, reviewer(closePartition))
	return mux
}
