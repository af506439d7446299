package view

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// ChangedConfig returns, sorted, the objects that two revisions both read, and not from copies of the same values.
func ChangedConfig(a, b *model.ReplicaSet) (refs []podconfig.Ref) {
	for _, c := range slices.Concat(a.Copies, b.Copies) {
		if reads(a, c.Ref) && reads(b, c.Ref) && a.Copies.Versions().ID(c.Ref) != b.Copies.Versions().ID(c.Ref) {
			refs = append(refs, c.Ref)
		}
	}
	slices.SortFunc(refs, podconfig.Ref.Compare)
	return slices.Compact(refs)
}

// UndoneValues sorts the objects whose values differ between two revisions: an undo from one to the
// other brings back those that are kept, and cannot bring back those that are lost. template is the present one.
func UndoneValues(ro *model.Rollout, template *revision.Template, from, to *model.ReplicaSet) (kept, lost []podconfig.Ref) {
	selection := GuardsOf(ro, template).Config
	for _, ref := range ChangedConfig(to, from) {
		if selection.Selects(ref) && to.Copies.Versions().ID(ref) != "" {
			kept = append(kept, ref)
		} else {
			lost = append(lost, ref)
		}
	}
	return kept, lost
}

// reads reports whether a revision's pods read an object, or their copy of it.
func reads(rs *model.ReplicaSet, ref podconfig.Ref) bool {
	return rs.Copies.Versions().ID(ref) != "" || slices.ContainsFunc(rs.Uses, func(use podconfig.Use) bool { return use.Ref == ref })
}

// Settling reports whether a change to the configuration or the pod template waits a few seconds for others, and so has no revision yet.
func Settling(ro *model.Rollout) bool {
	return ro.Condition(model.ConditionConfigSettling).Status == corev1.ConditionTrue
}

// Config is what is known of the ConfigMaps and Secrets whose changes are released. It has their names, and never their contents.
type Config struct {
	// Tracked are those of which the newest revision has copies, like ConfigMap/web.
	Tracked []string `json:"tracked,omitempty"`
	// Changed are those whose values the release under way changes.
	Changed []string `json:"changed,omitempty"`
	// Settling is true for the few seconds in which a change waits for others that may have been applied with it.
	Settling bool `json:"settling,omitempty"`
	// Undone says which objects the pods do not read, after an undo.
	Undone string `json:"undone,omitempty"`
	// Unavailable says which cannot be read, or which copy is lost.
	Unavailable string `json:"unavailable,omitempty"`
	// Direct is true while the stable revision still reads the user's own objects.
	Direct bool `json:"direct,omitempty"`
	// Continues is the revision with the same pod template, and no copies, that came just before the newest one. It is zero if there is none.
	Continues int64 `json:"-"`
}

// config returns nil for a release that has no copies and asks for none.
func (r *releasing) config() *Config {
	next := r.withHash(r.ro.Status.CurrentPodHash)
	if !next.OnCopies() && !GuardsOf(r.ro, r.template()).Config.Given() && !r.configKeyPending() {
		return nil
	}
	c := &Config{
		Changed: r.changes(next), Settling: Settling(r.ro),
		Undone: r.ro.Condition(model.ConditionConfigUndone).Message, Unavailable: r.ro.Condition(model.ConditionConfigUnavailable).Message,
	}
	if stable := r.withHash(r.ro.Status.StableRS); stable.Exists() {
		c.Direct = next.OnCopies() && !stable.OnCopies()
	}
	for _, copied := range next.Copies {
		c.Tracked = append(c.Tracked, copied.String())
	}
	for _, rs := range r.replicaSets {
		if template := r.template(); template != nil && next.OnCopies() && !rs.OnCopies() && rs.Revision == next.Revision-1 && r.ro.RunsOn(template, rs.ReplicaSet) {
			c.Continues = rs.Revision
		}
	}
	return c
}

// withHash returns one of the release's revisions, or model.Absent.
func (f *facts) withHash(hash string) *model.ReplicaSet {
	for _, rs := range f.replicaSets {
		if f.owns(rs) && rs.Hash == hash {
			return rs.ReplicaSet
		}
	}
	return model.Absent
}

// changes names the objects of which a revision and the stable one have copies with different values.
func (r *releasing) changes(rs *model.ReplicaSet) []string {
	return otherValues(rs, r.withHash(r.ro.Status.StableRS))
}

func otherValues(rs, stable *model.ReplicaSet) (names []string) {
	for _, ref := range ChangedConfig(rs, stable) {
		if rs.Copies.Versions().ID(ref) != "" && stable.Copies.Versions().ID(ref) != "" {
			names = append(names, ref.String())
		}
	}
	return names
}

func (r *releasing) configUnavailable() bool { return r.Config != nil && r.Config.Unavailable != "" }

// tellChanges says what a release changes beside its images.
func (s releaseStory) tellChanges() {
	switch r := s.releasing; {
	case r.Config == nil || !r.Updating:
	case len(r.Config.Changed) > 0:
		s.say("Revision %d has other values of %s than the stable revision", r.Revision, list(r.Config.Changed))
	case r.Config.Continues != 0:
		s.say("Revision %d has the same pod template, and reads its own copies of %s", r.Revision, list(r.Config.Tracked))
	}
}

// tellConfig says where the pods' values are not those of the user's objects, or cannot be had.
func (s releaseStory) tellConfig() {
	switch c := s.releasing.Config; {
	case c == nil:
	case c.Unavailable != "":
		s.warn("%s", c.Unavailable)
	case c.Undone != "":
		s.warn("%s", c.Undone)
	case len(c.Tracked) > 0 && !s.releasing.Updating:
		s.say("Its pods read copies of %s, and a change there starts a release", list(c.Tracked))
	}
}
