// Package group says how the other members of a release's group stand, and keeps the record of who is released with it.
//
// No member writes to another. Each records its own stage in its status and reads the others', so a process that is killed
// between two members' writes leaves nothing half done: the next one comes to the same conclusion from what is stored.
package group

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Gather is how far apart changes may arrive and still count as one. No member is promoted sooner after its start.
const Gather = 10 * time.Second

// View is a group as one member sees it.
type View struct {
	progress.Group
	// cohort is the member's record, brought up to date.
	cohort model.Cohort
}

// Observe returns the view of a member whose newest revision has the hash next. It is empty for a Rollout in no group.
func Observe(w *model.World, spec *model.Spec, next string) View {
	name, had := spec.Guards.Group, spec.Rollout.Cohort
	if name == "" && spec.Invalid() && had != nil { // The key may only be mistyped.
		name = had.Group
	}
	if name == "" {
		return View{}
	}
	v := View{Group: progress.Group{Name: name}, cohort: model.Cohort{Group: name, Revision: next, Since: w.Now.UTC()}}
	if had != nil && had.Group == name && had.Revision == next {
		v.cohort = *had
	}
	v.cohort.With, v.cohort.Behind = cloned(v.cohort.With), cloned(v.cohort.Behind)
	if recorded := spec.Recorded(); recorded.AbortedAt != nil && recorded.CurrentPodHash == next {
		fallBehind(&v.cohort) // A retry may come before the abort has been noted in the record.
	}
	v.GatheredAt = v.cohort.Since.Add(Gather)

	missing := slices.Concat(slices.Collect(maps.Keys(v.cohort.With)), slices.Collect(maps.Keys(v.cohort.Behind)))
	for _, peer := range w.Peers {
		if peer.Name != spec.Rollout.Name && v.see(peer, spec.Rollout.Name) {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == peer.Name })
		}
	}
	v.await(missing, w.Now)
	slices.SortFunc(v.Others, progress.Member.Compare)
	return v
}

func cloned(revisions map[string]string) map[string]string {
	clone := map[string]string{}
	maps.Copy(clone, revisions)
	return clone
}

// fallBehind is for a member that has been aborted. The aborts of the others that follow are no news to its retry.
func fallBehind(cohort *model.Cohort) {
	behind := cloned(cohort.Behind)
	maps.Copy(behind, cohort.With)
	cohort.With, cohort.Behind = map[string]string{}, behind
}

// see takes note of another Rollout, and reports whether it is clear how that stands.
func (v *View) see(peer *model.Rollout, self string) bool {
	s, cohort := &peer.Status, &v.cohort
	member := peer.Cohort != nil && peer.Cohort.Group == v.Name
	stage := model.Conditions(s.Conditions).Stage()
	switch with := cohort.With[peer.Name]; {
	case s.StableRS == "":
		return false
	case s.CurrentPodHash == s.StableRS:
		delete(cohort.Behind, peer.Name)
		if with == s.StableRS {
			v.Promoted = append(v.Promoted, peer.Name)
		} else if with != "" {
			v.Failed = fmt.Sprintf("%s, of group %s, went back to its stable revision", peer.Name, v.Name)
		}
	case !member:
		return false
	case !s.Abort:
		cohort.With[peer.Name] = s.CurrentPodHash
		delete(cohort.Behind, peer.Name)
		v.Others = append(v.Others, progress.Member{Name: peer.Name, Stage: stage})
		return true
	case with != "" || !cohort.Knows(peer.Name) && v.beganWith(peer.Cohort, self):
		cohort.With[peer.Name] = s.CurrentPodHash
		v.Failed = fmt.Sprintf("%s, of group %s, was aborted", peer.Name, v.Name)
	case cohort.Knows(peer.Name):
		v.Others = append(v.Others, progress.Member{Name: peer.Name, Aborted: true})
		return true
	}
	if member && stage == model.StagePreparing {
		v.Others = append(v.Others, progress.Member{Name: peer.Name, Stage: stage})
	}
	return true
}

// beganWith reports whether a release that was aborted before this member saw it is part of the same change.
// One that knows this member is from an earlier change, unless it began later.
func (v *View) beganWith(other *model.Cohort, self string) bool {
	return other.Since.After(v.cohort.Since) || !other.Knows(self) && other.Since.After(v.cohort.Since.Add(-Gather))
}

// await waits for members that are gone or have left the group. A Rollout that was deleted by mistake is soon made again, so they are not given up at once.
func (v *View) await(missing []string, now time.Time) {
	cohort := &v.cohort
	if len(missing) > 0 && cohort.MissedAt.IsZero() {
		cohort.MissedAt = now.UTC()
	}
	end := cohort.MissedAt.Add(model.RestoreGrace)
	for _, name := range missing {
		if now.Before(end) {
			v.Others, v.Wake = append(v.Others, progress.Member{Name: name, Missing: true}), end
		} else {
			delete(cohort.With, name)
			delete(cohort.Behind, name)
		}
	}
	if v.Wake.IsZero() {
		cohort.MissedAt = time.Time{}
	}
}

// Record returns the task that brings the member's record up to date with its release. A member with nothing to release has none.
func (v View) Record(ro *model.Rollout, release *progress.Release, failed task.Failures) []task.Task {
	var cohort *model.Cohort
	switch aborted := release.Updating() && release.Status.Abort; {
	case v.Name == "":
	case aborted:
		cohort = &v.cohort
		fallBehind(cohort)
	case release.Releasing() && release.Conditions().Stage() != "":
		cohort = &v.cohort
	case release.Conditions().Stage() != "": // Its change has yet to be taken up, so it has no revision and no company yet.
		cohort = &model.Cohort{Group: v.Name}
	}
	if cohort.String() == ro.Cohort.String() {
		return nil
	}
	return failed.Untried(task.New(task.RecordCohort{Cohort: cohort}, "the members of its group go by that"))
}
