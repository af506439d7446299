package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// patience is how long a controller may take over a new object before that is a problem.
const patience = time.Minute

// built is a workload's summary, with what the planners made of it.
type built struct {
	Summary
	*facts
	// scaling and releasing are nil where that job is not done.
	scaling   *scaling
	releasing *releasing
	gating    gating
	revisions []Revision
	trouble   podTrouble
	// expires is when the summary may change by the clock alone.
	expires time.Time
}

// verdict is one job's part of a summary.
type verdict struct {
	state    State
	problem  bool
	headline string
}

func build(f *facts) *built {
	b := &built{facts: f, Summary: Summary{ID: f.id, Ambiguous: f.ambiguous}, expires: f.now.Add(patience)}
	sized := f.self
	if f.release != nil && f.self.Move.RolloutScales() {
		sized = f.release
	}
	b.Desired, b.Ready = ptr.Deref(sized.replicas, 0), sized.ready
	if sized.replicas == nil && len(f.hpas) > 0 {
		b.Desired, b.Ready = f.hpas[0].Status.DesiredReplicas, f.hpas[0].Status.CurrentReplicas
	}
	b.Held = f.heldSize(b.Desired)
	if b.releasing = newReleasing(f); b.releasing != nil {
		b.Release = &b.releasing.Release
		b.expireBy(b.releasing.rules.Next)
	}
	b.gating = newGating(f, b.Release)
	b.revise()
	b.Release = b.gating.amend(b.Release)
	if b.scaling = newScaling(f, b.Desired, b.Release != nil); b.scaling != nil {
		if !b.scaling.unbounded() || b.scaling.hpa != nil {
			b.Autoscaling = &b.scaling.Autoscaling
		}
		if b.scaling.sleep != nil {
			b.Sleep = &b.scaling.sleep.Sleep
		}
		b.expireBy(b.scaling.plan.Wake)
	}
	b.trouble = f.podTrouble()
	v := b.judge()
	b.State, b.Problem, b.Headline = v.state, v.problem || v.state == Degraded, v.headline
	b.Badge = badgeOf(b.State, b.Problem, b.trouble.text != "", b.scaling != nil && b.scaling.overloaded())
	if f.toldTime {
		b.timed = f
	}
	return b
}

func (b *built) expireBy(t time.Time) {
	if t.After(b.now) && t.Before(b.expires) {
		b.expires = t
	}
}

// worst takes the state from the verdict that is furthest from health, and the headline from a problem if there is one.
func worst(verdicts ...verdict) verdict {
	order := []State{Degraded, Paused, Progressing, Asleep, Scaling, Unknown, Healthy}
	slices.SortStableFunc(verdicts, func(a, b verdict) int { return slices.Index(order, a.state) - slices.Index(order, b.state) })
	all := verdicts[0]
	for _, v := range verdicts[1:] {
		if all.headline == "" || (v.problem && !all.problem && all.state != Degraded) {
			all.headline, all.problem = v.headline, v.problem
		}
	}
	return all
}

func (b *built) judge() verdict {
	verdicts, size := []verdict{b.gating.judge()}, b.judgeSize()
	if b.releasing != nil {
		verdicts = append(verdicts, b.releasing.judge())
	}
	all := worst(append(verdicts, size)...)
	if b.trouble.text != "" && all.headline != size.headline {
		all.headline = strings.TrimSuffix(all.headline, ".") + "; " + b.trouble.text
	}
	if all.headline == "" && b.releasing != nil {
		all.headline = fmt.Sprintf("revision %d is stable", b.Release.Revision)
	}
	if b.Sleep != nil && !b.Sleep.AwakeUntil.IsZero() && !all.problem && !b.Sleep.Paused && !b.scaling.zeroedByHand() {
		all.headline += "; kept awake until " + b.clock(b.Sleep.AwakeUntil)
	}
	if r := b.Release; r != nil && r.Freeze != nil && !r.Updating && !all.problem {
		all.headline += "; the next release will wait for " + b.releasing.awaitedThaw()
	}
	return all
}

// judgeSize puts what is wrong with the pods before what autoscaling makes of that.
func (b *built) judgeSize() verdict {
	v := b.judgeCounts()
	if b.scaling != nil {
		v = worst(b.scaling.judge(), v)
	}
	switch cause := b.trouble.text; {
	case v.state == Degraded && b.nothingToMeasure():
		v.problem, v.headline = true, cmp.Or(cause, fmt.Sprintf("0 of %s ready", pods(b.Size())))
	case cause == "":
	case v.problem || v.state == Degraded:
		v.problem, v.headline = true, strings.TrimSuffix(cause, ".")+"; "+v.headline
	default:
		v.problem, v.headline = true, cause
	}
	return v
}

// nothingToMeasure reports whether the HPA lacks the pods' metrics while no pod runs that could have any.
func (b *built) nothingToMeasure() bool {
	return b.scaling != nil && b.scaling.lacksPodMetrics() && b.Desired > 0 && (b.Ready == 0 || b.trouble.pods >= b.Desired)
}

func (b *built) judgeCounts() verdict {
	switch {
	case slices.ContainsFunc(b.replicaSets, cannotCreatePods):
		return verdict{state: Scaling}
	case b.release == nil && b.self.stalled != "":
		return verdict{state: Degraded, headline: "its update is stalled"}
	case b.release == nil && b.self.updating && !b.gating.hidden:
		return verdict{state: Progressing, headline: "replacing its pods"}
	case b.Desired == 0 && b.Ready == 0:
		return verdict{state: Asleep, headline: "scaled to zero"}
	case b.Ready < b.Size():
		return verdict{state: Scaling, headline: fmt.Sprintf("%d of %s ready", b.Ready, pods(b.Size()))}
	}
	return verdict{state: Healthy}
}

// revise lists the revisions, and shares the traffic among them.
func (b *built) revise() {
	sets := slices.SortedFunc(slices.Values(b.replicaSets), func(x, y *replicaSet) int {
		return cmp.Or(cmp.Compare(y.Revision, x.Revision), y.Created.Compare(x.Created))
	})
	var ready int32
	for i, rs := range sets {
		r := Revision{
			Share: Share{Name: rs.Name, Revision: rs.Revision, Role: Old, Desired: rs.Desired, Ready: rs.Ready},
			Hash:  rs.Hash, Images: rs.images, Created: rs.Created, GoesAt: rs.Deadline, Ordinals: b.ordinalsOf(rs),
		}
		switch {
		case b.gating.hidden && (i == 0 || rs.Desired+rs.Pods > 0):
			r.Role = UnknownRole
		case b.release == nil && i == 0:
			r.Role = Current
		case b.release != nil && b.owns(rs):
			r.Role, r.Why, r.Changes = b.releasing.roleOf(rs), b.releasing.whySized(rs), b.releasing.changes(rs.ReplicaSet)
		case b.release != nil && rs.Desired+rs.Pods == 0:
			continue
		case b.release != nil:
			r.Revision, r.Why = 0, "it is from before the first release"
		}
		b.revisions, ready = append(b.revisions, r), ready+rs.Ready
	}
	if len(sets) > 0 {
		b.Ready = ready
	} else if b.release == nil {
		b.revisions = []Revision{b.asOneRevision()}
	}
	if r := b.releasing; r != nil && r.Updating && b.revisionsUnknown {
		r.WeightUnknown = b.revision(r.ro.Status.CurrentPodHash).Name == ""
	}
	for i := range b.revisions {
		r := &b.revisions[i]
		if r.Role != UnknownRole {
			r.Weight = percent(r.Ready, b.Ready)
		}
		if b.release != nil {
			b.releasing.weigh(r)
		}
		if r.Desired+r.Ready > 0 {
			b.Shares = append(b.Shares, r.Share)
		}
	}
}

// asOneRevision stands for all the pods of a workload of which no revision is known.
// They have the images of its pod template only if nothing is replacing them.
func (b *built) asOneRevision() Revision {
	whole := Share{Name: b.id.Name, Role: Current, Desired: b.Desired, Ready: b.Ready}
	if b.self.updating || b.gating.hidden {
		whole.Role = UnknownRole
		return Revision{Share: whole, Why: "which revisions its pods run is unknown"}
	}
	return Revision{Share: whole, Images: imagesOf(b.self.containers)}
}

func percent(part, whole int32) int32 {
	if whole <= 0 {
		return 0
	}
	return int32((200*int64(part) + int64(whole)) / (2 * int64(whole)))
}

func imagesOf(containers []Container) (images []string) {
	for _, c := range containers {
		if !c.Init {
			images = append(images, c.Image)
		}
	}
	return images
}

func (b *built) detail() *Detail {
	d := &Detail{Summary: b.In(b.now.Location()), At: b.now, Containers: cmp.Or(b.lender, b.self).containers, Events: b.events, Members: b.members, Partition: b.partition()}
	b.placePods()
	d.Revisions = b.revisions
	for _, r := range b.runs {
		d.Runs = append(d.Runs, r.Run)
	}
	slices.SortStableFunc(d.Runs, func(x, y Run) int { return cmp.Or(cmp.Compare(y.Revision, x.Revision), y.Created.Compare(x.Created)) })

	s := &story{topic: TopicSize}
	sizeStory{b, s}.tell()
	if b.scaling != nil {
		t := b.scaling.timetable()
		d.Schedules, d.Week, d.ScheduleNote = t.schedules(), t.week(), t.note
	}
	s.topic = TopicRelease
	if b.gating.tell(s); b.releasing != nil {
		steps := stepList{b.releasing}
		d.Steps, d.Position = steps.all(), PositionOf(b.release.rollout, b.template()).String()
		d.StepsNote, d.Offers = steps.note(d.Steps), forecaster{b}.offers()
		releaseStory{forecaster{b}, s}.tell()
	}
	d.Explanation = s.sentences
	return d
}

func (b *built) placePods() {
	owners := map[string]string{string(b.self.UID): b.id.Name}
	for _, rs := range b.replicaSets {
		owners[string(rs.UID)] = rs.Name
	}
	for i := range b.revisions {
		for _, p := range b.pods {
			if r := &b.revisions[i]; owners[string(p.digest.Owner)] == r.Name || p.digest.Owner == b.self.UID && p.revision == r.Name {
				r.Pods = append(r.Pods, p.Pod)
			}
		}
	}
}

// revision returns the revision with this hash, or an empty one.
func (b *built) revision(hash string) Revision {
	for _, r := range b.revisions {
		if r.Hash == hash {
			return r
		}
	}
	return Revision{}
}

func final(phase string) bool { return v1alpha1.AnalysisPhase(phase).Final() }
