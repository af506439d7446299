package plugin

import (
	"context"
	"encoding/gob"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// Router calls one traffic router plugin. Its methods only read their arguments.
type Router struct{ client client }

// Router returns the client of the router plugin with a name, which need not be listed or running.
func (h *Host) Router(name string) Router { return Router{client{h, id{KindRouter, name}}} }

// Verification is a router's answer to whether its weights are in force.
type Verification int32

// The answers, with their numbers on the wire.
const (
	NotVerified  Verification = 0
	Verified     Verification = 1
	CannotVerify Verification = 2
)

// The arguments on the wire. Fields are matched by name.
type (
	updateHashArgs struct {
		Rollout                *v1alpha1.Rollout
		CanaryHash, StableHash string
		AdditionalDestinations []v1alpha1.WeightDestination
	}
	weightArgs struct {
		Rollout                *v1alpha1.Rollout
		DesiredWeight          int32
		AdditionalDestinations []v1alpha1.WeightDestination
	}
	headerArgs struct {
		Rollout        *v1alpha1.Rollout
		SetHeaderRoute v1alpha1.SetHeaderRoute
	}
	mirrorArgs struct {
		Rollout        *v1alpha1.Rollout
		SetMirrorRoute v1alpha1.SetMirrorRoute
	}
	removeRoutesArgs struct{ Rollout *v1alpha1.Rollout }
)

func init() {
	gob.RegisterName("UpdateHashArgs", updateHashArgs{})
	gob.RegisterName("SetWeightAndVerifyWeightArgs", weightArgs{})
	gob.RegisterName("SetHeaderArgs", headerArgs{})
	gob.RegisterName("SetMirrorArgs", mirrorArgs{})
	gob.RegisterName("RemoveManagedRoutesArgs", removeRoutesArgs{})
}

// UpdateHash says which revisions are the canary and the stable one.
func (r Router) UpdateHash(ctx context.Context, ro *v1alpha1.Rollout, canaryHash, stableHash string, additional []v1alpha1.WeightDestination) error {
	return r.client.do(ctx, "UpdateHash", updateHashArgs{ro, canaryHash, stableHash, additional})
}

// SetWeight sets the shares of the canary and of an Experiment's templates.
func (r Router) SetWeight(ctx context.Context, ro *v1alpha1.Rollout, weight int32, additional []v1alpha1.WeightDestination) error {
	return r.client.do(ctx, "SetWeight", weightArgs{ro, weight, additional})
}

// VerifyWeight asks whether those shares are in force. With an error, or an unknown answer, it returns NotVerified.
func (r Router) VerifyWeight(ctx context.Context, ro *v1alpha1.Rollout, weight int32, additional []v1alpha1.WeightDestination) (Verification, error) {
	reply, err := call[struct {
		Verified Verification
		Err      replyError
	}](ctx, r.client, "VerifyWeight", weightArgs{ro, weight, additional})
	if err == nil {
		err = r.client.refusal("VerifyWeight", reply.Err)
	}
	if err != nil || (reply.Verified != Verified && reply.Verified != CannotVerify) {
		return NotVerified, err
	}
	return reply.Verified, nil
}

// SetHeaderRoute creates or replaces a managed route, or removes it if it has no match.
func (r Router) SetHeaderRoute(ctx context.Context, ro *v1alpha1.Rollout, route v1alpha1.SetHeaderRoute) error {
	return r.client.do(ctx, "SetHeaderRoute", headerArgs{ro, route})
}

// SetMirrorRoute creates or replaces a managed route that copies requests, or removes it if it has no match.
func (r Router) SetMirrorRoute(ctx context.Context, ro *v1alpha1.Rollout, route v1alpha1.SetMirrorRoute) error {
	return r.client.do(ctx, "SetMirrorRoute", mirrorArgs{ro, route})
}

// RemoveManagedRoutes removes every header and mirror route.
func (r Router) RemoveManagedRoutes(ctx context.Context, ro *v1alpha1.Rollout) error {
	return r.client.do(ctx, "RemoveManagedRoutes", removeRoutesArgs{ro})
}
