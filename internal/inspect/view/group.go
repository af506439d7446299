package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/group"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// NoMembers is the error for a group that no workload of a namespace is in.
type NoMembers struct {
	Namespace, Group string
	// Others are the groups that the namespace has, sorted.
	Others []string
}

func (e NoMembers) Error() string {
	text := fmt.Sprintf("no release in namespace %s is in group %s; ", e.Namespace, e.Group)
	if len(e.Others) == 0 {
		return text + "it has no groups, which the annotation " + annotation.KeyGroup + " makes"
	}
	return text + "it has " + list(e.Others)
}

// StandsIn reports whether Evenkeel made a Rollout to record the releases of the Deployment or StatefulSet of its name.
func StandsIn(ro *model.Rollout) bool { return ro.InPlace() || ro.OfStatefulSet() }

// GuardsOf reads the release keys of a Rollout and of its pod template, which is nil if that is unknown.
func GuardsOf(ro *model.Rollout, template *revision.Template) annotation.Guards {
	var onTemplate annotation.Keys
	if template != nil {
		onTemplate = template.Keys
	}
	guards, _ := annotation.ParseGuards(ro.Keys, onTemplate) // Status tells of the faults.
	return guards
}

// GroupOf returns the name of a Rollout's group, or nothing. One whose key is mistyped in mid-release stays in the group that it had.
func GroupOf(ro *model.Rollout, template *revision.Template) string {
	name := GuardsOf(ro, template).Group
	if name == "" && ro.Cohort != nil {
		return ro.Cohort.Group
	}
	return name
}

// Group is a release's place among those that finish together.
type Group struct {
	Name string `json:"name"`
	// Stage is Preparing, Releasing, Verified, Switching or Ready. It is empty with nothing to release, and after an abort.
	Stage model.Stage `json:"stage,omitempty"`
	// WaitsFor names the members that it waits for now, having done all that it can alone.
	WaitsFor []string `json:"waitsFor,omitempty"`
}

// Member is a workload of a group.
type Member struct {
	ID
	State    State  `json:"state"`
	Badge    Badge  `json:"badge"`
	Headline string `json:"headline"`
}

// Members returns the workloads of a group. If there are none, the error is a NoMembers.
func (s *Source) Members(namespace, name string) ([]Summary, error) {
	members := slices.DeleteFunc(s.grouped(namespace), func(row Summary) bool { return row.Release.Group.Name != name })
	if len(members) == 0 {
		return nil, NoMembers{Namespace: namespace, Group: name, Others: s.Groups(namespace)}
	}
	return members, nil
}

// Groups returns the names of a namespace's groups, sorted.
func (s *Source) Groups(namespace string) (names []string) {
	for _, row := range s.grouped(namespace) {
		names = append(names, row.Release.Group.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Source) grouped(namespace string) []Summary {
	return slices.DeleteFunc(s.summariesIn(namespace), func(row Summary) bool { return row.Release == nil || row.Release.Group == nil })
}

// cohortKeys indexes the Rollouts that have something to release by their group.
func cohortKeys(o *object) []kube.Key {
	if o.rollout.Cohort == nil {
		return nil
	}
	return []kube.Key{{Namespace: o.Namespace, Name: o.rollout.Cohort.Group}}
}

// peersOf returns World.Peers.
func (w *watches) peersOf(o *object) (peers []*model.Rollout) {
	cohort := o.rollout.Cohort
	if cohort == nil {
		return nil
	}
	keys := w.cohorts.Keys(cohortKeys(o)[0])
	for _, name := range slices.Concat(slices.Collect(maps.Keys(cohort.With)), slices.Collect(maps.Keys(cohort.Behind))) {
		keys = append(keys, kube.Key{Namespace: o.Namespace, Name: name})
	}
	slices.SortFunc(keys, func(a, b kube.Key) int { return cmp.Compare(a.Name, b.Name) })
	for _, key := range slices.Compact(keys) {
		if peer := w.rollouts.Get(key); peer != nil {
			peers = append(peers, peer.rollout)
		}
	}
	return peers
}

// group returns nil for a release that is in none.
func (r *releasing) group(world *model.World, spec *model.Spec) *Group {
	g := &Group{Name: GroupOf(r.ro, r.template()), Stage: model.Conditions(r.ro.Status.Conditions).Stage()}
	if g.Name = cmp.Or(r.askedGroup(), g.Name); g.Name == "" {
		return nil
	}
	if g.Stage == model.StageVerified || g.Stage == model.StageReady {
		for _, other := range group.Observe(world, spec, r.ro.Status.CurrentPodHash).Others {
			if other.Stage.Before(g.Stage) {
				g.WaitsFor = append(g.WaitsFor, other.Name)
			}
		}
	}
	return g
}

// askedGroup returns the group in the workload's own keys, which its Rollout may have yet to get.
func (f *facts) askedGroup() string {
	if f.release == f.self {
		return ""
	}
	guards, _ := annotation.ParseGuards(f.self.Own, f.self.Template) // The faults are told elsewhere.
	return guards.Group
}

// awaitsGroup is true while a release has done all that it can alone.
func (r *releasing) awaitsGroup() bool {
	return r.Group != nil && (r.Group.Stage == model.StageVerified || r.Group.Stage == model.StageReady)
}

// awaitedGroup completes "waiting for".
func (r *releasing) awaitedGroup() string {
	const most = 5
	names := r.Group.WaitsFor
	if len(names) == 0 {
		return "the rest of group " + r.Group.Name
	}
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), fmt.Sprintf("%d more", len(names)-most+1))
	}
	return fmt.Sprintf("%s, of group %s", list(names), r.Group.Name)
}

// tellGroup names the group, and says how its other members stand.
func (s releaseStory) tellGroup() {
	g := s.releasing.Group
	if g == nil {
		return
	}
	s.say("It is in group %s, whose members are promoted or aborted together when they are released at the same time", g.Name)
	for _, m := range s.members {
		if m.ID != s.id && (m.State == Degraded || m.State == Paused || m.State == Progressing) {
			s.say("Member %s is %s: %s", m.ID, m.State, m.Headline)
		}
	}
}

// groupCommand returns a command line about the workload's whole group.
func (r *releasing) groupCommand(start string) string {
	return fmt.Sprintf("%s --group %s -n %s", start, r.Group.Name, r.id.Namespace)
}
