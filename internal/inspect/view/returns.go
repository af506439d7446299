package view

import (
	"slices"

	"evenkeel.dev/evenkeel/internal/rollout/plan"
)

// This file forecasts a Set image that brings back an earlier revision. The controller takes that for a rollback.

// returnable returns the revisions that other images could bring back, newest first.
func (fc forecaster) returnable() (sets []*replicaSet) {
	for _, revision := range fc.revisions {
		for _, rs := range fc.replicaSets {
			if rs.Name == revision.Name && (commands{fc.releasing}).canGoBackTo(rs) && len(rs.images) > 0 && !slices.Equal(rs.images, fc.releasing.Images) {
				sets = append(sets, rs)
			}
		}
	}
	return sets
}

// earlierImages returns the images of those revisions that the pod template does not have.
func (fc forecaster) earlierImages() (images []string) {
	for _, rs := range fc.returnable() {
		for _, image := range rs.images {
			if !slices.Contains(images, image) && !slices.Contains(fc.releasing.Images, image) {
				images = append(images, image)
			}
		}
	}
	return images
}

// returns has a forecast for each set of earlier images. Only a hash is kept of the rest of a pod template,
// so it cannot tell whether images alone bring a revision back, and gives both outcomes.
func (fc forecaster) returns() (returns []Return) {
	sets := fc.returnable()
	if len(sets) == 0 {
		return nil
	}
	asNew := &forecast{forecaster: fc, outlook: fc.foresee(plan.AfterNewTemplate(fc.world()))}
	asNew.say("If anything else differs, it is a new release")
	asNew.tellStart()
	for _, rs := range sets {
		f := &forecast{forecaster: fc, outlook: fc.foreseeReturn(rs)}
		f.say("Revision %d has these images. If it differs in nothing else, this is a rollback to it", rs.Revision)
		f.tellReturn(rs)
		if at := slices.IndexFunc(returns, func(r Return) bool { return slices.Equal(r.Images, rs.images) }); at >= 0 {
			returns[at].Forecast += " " + f.inFull()
		} else {
			returns = append(returns, Return{Images: rs.images, Forecast: f.inFull()})
		}
	}
	for i := range returns {
		returns[i].Otherwise = asNew.inFull()
	}
	return returns
}

// foreseeReturn is foresee for the pod template of an earlier revision.
func (fc forecaster) foreseeReturn(to *replicaSet) *plan.Outlook {
	if world, known := plan.AfterUndo(fc.world(), to.ReplicaSet); known {
		return fc.foresee(world)
	}
	return nil
}
