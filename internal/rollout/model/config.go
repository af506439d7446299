package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/podconfig"
)

// Config is what was read of the ConfigMaps and Secrets whose changes are released, and of their copies.
// A client reads none of it, and takes the newest revision to have the values that are wanted.
type Config struct {
	Observed bool
	// CopiesSecrets is true if the administrator has allowed that.
	CopiesSecrets bool
	// Sources has those of Spec.Config.Tracked that exist.
	Sources map[podconfig.Ref]Source
	// Copies has the ID of each object that exists under the name of a copy that is in use.
	Copies map[podconfig.Ref]string
	// Fault says why some of that could not be read.
	Fault string
}

// Source is a user's ConfigMap or Secret.
type Source struct {
	ID string
	// Written is when it was last written to, which is Created if it never was again.
	Created, Written time.Time
}

// ConfigSpec is what the key config comes to for the pod template. Spec.Template has the versions that its pods are to read.
type ConfigSpec struct {
	// Tracked are the objects whose changes are released.
	Tracked []podconfig.Use
	// Live stands for the state of those objects.
	Live string
	// Undone is the revision whose copies take their place after an undo, or nil.
	Undone *ReplicaSet
	// Deferred is true until the ReplicaSets that Kubernetes made for a Deployment have been taken up.
	Deferred bool
	// Ignored names what the key asks for and does not get.
	Ignored string
	fault   string
}

const turnOnSecrets = "ask the platform team to set the chart's rollouts.copySecrets"

// resolveConfig works out which version of each tracked object the pod template stands for.
func (s *Spec) resolveConfig(w *World) {
	if !w.Config.Observed {
		return
	}
	s.Config = track(s.Guards.Config, s.Template.Uses, w.Config.CopiesSecrets)
	if s.Config.fault != "" || w.Config.Fault != "" {
		return
	}
	var wanted podconfig.Versions
	if len(s.Config.Tracked) > 0 {
		wanted = s.wantedVersions(w)
	}
	s.Template = s.Template.WithConfig(wanted)
}

func track(selection podconfig.Selection, uses []podconfig.Use, copiesSecrets bool) (config ConfigSpec) {
	var secrets []podconfig.Ref
	for _, use := range uses {
		switch {
		case !selection.Selects(use.Ref):
		case use.Kind == podconfig.Secret && !copiesSecrets:
			secrets = append(secrets, use.Ref)
		default:
			config.Tracked = append(config.Tracked, use)
		}
	}
	var ignored []string
	if unused := selection.Unused(uses); len(unused) > 0 {
		ignored = append(ignored, fmt.Sprintf("%s names %s, which the pods do not use", annotation.KeyConfig, podconfig.Join(unused)))
	}
	switch {
	case len(config.Tracked) > podconfig.MaxTracked:
		return ConfigSpec{fault: fmt.Sprintf("covers %d objects; name at most %d", len(config.Tracked), podconfig.MaxTracked)}
	case len(secrets) > 0 && !selection.All:
		return ConfigSpec{fault: fmt.Sprintf("names %s, but copying Secrets is off; take them out, or %s", podconfig.Join(secrets), turnOnSecrets)}
	case len(secrets) > 0:
		ignored = append(ignored, fmt.Sprintf("%s leaves out %s, because copying Secrets is off; name only the ConfigMaps, or %s",
			annotation.KeyConfig, podconfig.Join(secrets), turnOnSecrets))
	}
	config.Ignored = strings.Join(ignored, "; ")
	return config
}

// wantedVersions returns those of the user's objects, unless an undo has put a revision's copies in their place.
func (s *Spec) wantedVersions(w *World) podconfig.Versions {
	all := Members(w)
	if w.Deployment() != nil && s.Recorded().StableRS == "" && !slices.ContainsFunc(all, (*ReplicaSet).OnCopies) {
		s.Config.Deferred = true
		return nil
	}
	// The pod template has no versions yet, so this asks only whether the rest of it is the same.
	samePods := slices.DeleteFunc(slices.Clone(all), func(rs *ReplicaSet) bool { return !s.Rollout.RunsOn(&s.Template, rs) })
	live, wanted := s.liveVersions(w, samePods.Newest())
	s.Config.Live = podconfig.ShortSum(live)
	asked := slices.IndexFunc(samePods, func(rs *ReplicaSet) bool { return rs.OnCopies() && slices.Equal(rs.Copies, s.Template.Asks) })
	if asked < 0 {
		asked = slices.IndexFunc(samePods, func(rs *ReplicaSet) bool { return rs.StandsFor == s.Config.Live })
	}
	if asked < 0 || slices.Equal(samePods[asked].Copies.Versions(), wanted) {
		return wanted
	}
	s.Config.Undone = samePods[asked]
	return s.Config.Undone.Copies.Versions()
}

// liveVersions returns the versions of the tracked objects that exist, and those that a new revision would get.
// newest is the last revision of the pod template, or Absent.
func (s *Spec) liveVersions(w *World, newest *ReplicaSet) (live, wanted podconfig.Versions) {
	for _, use := range s.Config.Tracked {
		version := podconfig.Version{Ref: use.Ref, ID: w.Config.Sources[use.Ref].ID}
		switch {
		case version.ID != "":
			live = append(live, version)
		case !use.Required:
			version.ID = podconfig.Absent
		default:
			// As in Kubernetes, its deletion replaces no pod, and the pods of a new template name it and wait for it.
			version.ID = newest.Copies.Versions().ID(use.Ref)
		}
		if version.ID != "" {
			wanted = append(wanted, version)
		}
	}
	return live, wanted
}

// OnCopies reports whether its pods read copies of any ConfigMap or Secret.
func (rs *ReplicaSet) OnCopies() bool { return len(rs.Copies) > 0 }

// CopiesInUse returns the revisions whose copies must exist: those that have pods, or may be about to get some.
func (s *Spec) CopiesInUse(w *World) ReplicaSets {
	return slices.DeleteFunc(Members(w), func(rs *ReplicaSet) bool {
		inUse := rs.Desired > 0 || rs.Hash == s.Recorded().StableRS || rs.Hash == s.Recorded().CurrentPodHash ||
			s.Template.ConfigKnown && s.Rollout.RunsOn(&s.Template, rs)
		return !rs.OnCopies() || !inUse
	})
}
