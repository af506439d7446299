// Package plan decides what the release annotations of a Deployment or a StatefulSet call for: its Rollout, its canary Service,
// and the removal of both and of Evenkeel's marks once the annotations are gone. It takes values and returns values.
package plan

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/altered"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/workload"
)

// World is everything that a decision may depend on. Its objects are as the server has them.
type World struct {
	// One of Deployment and StatefulSet is the workload. A StatefulSet has no ReplicaSets, Services, claims or route to look at.
	Deployment  *appsv1.Deployment
	StatefulSet *appsv1.StatefulSet
	// Rollout is the one of the same name, whoever made it, or nil.
	Rollout *v1alpha1.Rollout
	// Borrower names another Rollout whose workloadRef is the Deployment. It matters only before the first Rollout is made.
	Borrower string
	// ReplicaSets are those that the Deployment's selector matches, if Needs asks for them.
	ReplicaSets []appsv1.ReplicaSet
	// ControllerRevisions are those that a StatefulSet's selector matches. They matter only while it is held and has no Rollout.
	ControllerRevisions []appsv1.ControllerRevision
	// Services holds at least those that Needs asks for, where they exist.
	Services []corev1.Service
	// Claims are those of the pod template's PersistentVolumeClaims that exist.
	Claims   []corev1.PersistentVolumeClaim
	Route    Route
	Profiles annotation.Profiles

	// Instance is this install's instance id.
	Instance string
	// Ungated says why the admission policy is not in force, if it is not.
	Ungated string
	// Skip names, as Write.String does, optional writes that did not last. All else goes on without them.
	Skip []string
}

// Subject returns the workload, whichever kind it is.
func (w World) Subject() workload.Whole {
	if w.StatefulSet != nil {
		return workload.WholeStatefulSet(w.StatefulSet)
	}
	return workload.WholeDeployment(w.Deployment)
}

// Route is what was found of the route that the annotations name.
type Route struct {
	// Backends are the Services in its namespace that it leads to.
	Backends []string
	// Problem says why it could not be read. It follows the route's kind and name.
	Problem string
	// Forbidden is true if that is for want of the right.
	Forbidden bool
}

// Plan is what to do next about a workload, and why.
type Plan struct {
	// Write is nil when there is nothing to do now. After one, observe and plan again.
	Write *Write
	// Standing holds what is true until it changes. It is complete only without a Write.
	Standing []event.Event
	// Wake is how long the plan holds if no watched object changes. Zero is for ever.
	Wake time.Duration
	// FollowsRelease is true if it waits for the end of a release, and so depends on the status of the workload and the Rollout.
	FollowsRelease bool
}

// Object is a Deployment, StatefulSet, Rollout, ReplicaSet, ControllerRevision or Service.
type Object interface {
	metav1.Object
	runtime.Object
}

// Verb is the kind of a write.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Update Verb = "update"
	Delete Verb = "delete"
)

// Write is one request. It must fail if From has changed since it was read.
type Write struct {
	Verb Verb
	// From is the object as observed, and To as it should be. Create has no From, and Delete no To.
	From, To Object
	// Event is told once the write succeeds, if it has a Reason.
	Event event.Event
	// Optional is set on a write that only undoes drift, and that no later step depends on.
	Optional bool
}

func (w *Write) String() string {
	object, kind := w.From, "Deployment"
	if object == nil {
		object = w.To
	}
	switch object.(type) {
	case *appsv1.StatefulSet:
		kind = "StatefulSet"
	case *appsv1.ControllerRevision:
		kind = "ControllerRevision"
	case *v1alpha1.Rollout:
		kind = "Rollout"
	case *appsv1.ReplicaSet:
		kind = "ReplicaSet"
	case *corev1.Service:
		kind = "Service"
	}
	return string(w.Verb) + " " + kind + " " + object.GetName()
}

// The reasons of the Events that Evenkeel records on a workload about its releases. Package inplace has the rest.
const (
	ReasonMovingIn         event.Reason = "MovingIn"
	ReasonMovingOut        event.Reason = "MovingOut"
	ReasonMovedOut         event.Reason = "MovedOut"
	ReasonWaiting          event.Reason = "MoveWaiting"
	ReasonBlocked          event.Reason = "MoveBlocked"
	ReasonRolloutUpdated   event.Reason = "RolloutUpdated"
	ReasonRolloutRestored  event.Reason = "RolloutRestored"
	ReasonDegraded         event.Reason = "ReleaseDegraded"
	ReasonUnverified       event.Reason = "UnverifiedTemplate"
	ReasonInvalid          event.Reason = "InvalidAnnotation"
	ReasonSuspect          event.Reason = "SuspectAnnotation"
	ReasonRefused          event.Reason = "WriteRefused"
	ReasonAltered          event.Reason = altered.Reason
	ReasonNotRunning       event.Reason = "RolloutsNotRunning"
	ReasonNotGated         event.Reason = "ReleaseNotGated"
	ReasonPreviewExposed   event.Reason = "PreviewExposed"
	ReasonClaimShared      event.Reason = "ClaimShared"
	ReasonPartitionIgnored event.Reason = "PartitionIgnored"
)

// maxFaultsTold keeps a badly broken manifest from flooding the Events.
const maxFaultsTold = 10

// Notices words faults as Events.
func Notices(faults annotation.Faults) (notices []event.Event) {
	for _, fault := range faults[:min(len(faults), maxFaultsTold)] {
		reason := ReasonInvalid
		if fault.Warning {
			reason = ReasonSuspect
		}
		notices = append(notices, event.Event{Reason: reason, Message: fault.String(), Warning: true})
	}
	return notices
}
