// Package plan decides which detours one workload should have, and whether they can be relied on.
package plan

import (
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	autoscale "evenkeel.dev/evenkeel/internal/autoscale/plan"
)

// Family is IPv4 or IPv6.
type Family = discoveryv1.AddressType

// World is all that one plan is made from.
type World struct {
	Now      time.Time
	Workload Workload
	Mode     autoscale.DetourMode
	// Services are those that the workload names, in that order.
	Services []Service
	// Slices are the workload's detours as they are stored.
	Slices []Slice
	// WakerService is written as namespace/name. It is empty if no waker is installed.
	WakerService string
	Wakers       []Waker
	Ports        Ports
	Memory       Memory
}

// Workload is the owner of the detours.
type Workload struct {
	Group, Kind, Name string
	UID               types.UID
}

func (w Workload) String() string { return w.Kind + "/" + w.Name }

// Service is one Service that the workload names.
type Service struct {
	Name string
	// Spec is nil if it does not exist.
	Spec *ServiceSpec
	// HasReadyPod is what its EndpointSlices say, leaving out detours.
	HasReadyPod bool
	Selects     Selection
}

// Slice is one detour: the EndpointSlice that leads one IP family of a Service to the wakers.
type Slice struct {
	Name string
	// UID is empty for one that is only planned.
	UID     types.UID
	Service string
	Family  Family
	// Workload is written as Kind/name.
	Workload string
	Owner    types.UID
	Ports    []Port
	// Endpoints is empty while the detour is closed.
	Endpoints []Endpoint
	// Spoilt marks one that has been given something that the fields above cannot show, such as an endpoint that is not ready.
	Spoilt bool
}

// Port pairs a port of the Service, by its name, with the number that stands for it on the wakers.
type Port struct {
	Name        string
	Number      int32
	AppProtocol string
}

// Endpoint is a waker as a detour lists it.
type Endpoint struct{ Address, Node, Zone string }

// Same reports whether two slices say the same. Either may be nil.
func (s *Slice) Same(other *Slice) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.Service == other.Service && s.Family == other.Family && s.Workload == other.Workload && s.Owner == other.Owner &&
		s.Spoilt == other.Spoilt && slices.Equal(s.Ports, other.Ports) && slices.Equal(s.Endpoints, other.Endpoints)
}

func (s *Slice) open() bool { return s != nil && len(s.Endpoints) > 0 }

// Contact says how a waker's stream stands.
type Contact int

const (
	// Unheard is a waker that is being called for the first time.
	Unheard Contact = iota
	// Following is one whose stream is open.
	Following
	// Lost is one that did not answer, or whose stream has ended.
	Lost
)

// Waker is one pod of the wakers' Service.
type Waker struct {
	Addresses  map[Family]string
	Node, Zone string
	// Ready is false for one that is starting or stopping.
	Ready   bool
	Contact Contact
	// Listens has the ports that it listens on, for each slice of the workload that it has reported.
	Listens map[types.UID][]int32
}

// Action is what a write does.
type Action string

// The actions. To store a slice is to create or patch it.
const (
	Store  Action = "store"
	Delete Action = "delete"
	// Try is a dry run of Store, which shows whether a refusal has ended.
	Try Action = "try"
)

// Write is one request to the API server.
type Write struct {
	Action Action
	Slice  Slice
}

// Plan is what to do for one workload, and how it stands before that is done.
type Plan struct {
	Writes []Write
	// Problem is the first reason why some request could not wake the workload.
	Problem  string
	Warnings []string
	// InPlace is set if every Service leads to a waker that listens for it, and the mode is DetourOn.
	InPlace bool
	// Recheck is how soon the plan may change by itself. It is zero for never.
	Recheck time.Duration
	Memory  Memory
}
