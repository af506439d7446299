package view

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// ConfigCheck says whether a Rollout's status speaks of its ConfigMaps as they are now. No generation shows that.
type ConfigCheck int

// The outcomes.
const (
	// ConfigTakenUp is also for a Rollout that releases no configuration, or cannot release any now.
	ConfigTakenUp ConfigCheck = iota
	ConfigChanged
	// ConfigUnknown is for Secrets, which a client never reads, and for what it may not read.
	ConfigUnknown
)

// CheckConfig compares the digests of a Rollout's ConfigMaps with those that its newest revision was made for. It keeps nothing of them.
func CheckConfig(ctx context.Context, c client.Reader, ro *model.Rollout, template *revision.Template, newest *model.ReplicaSet) ConfigCheck {
	selection := GuardsOf(ro, template).Config
	switch {
	case !selection.Given(), ro.Condition(v1alpha1.ConditionInvalidSpec).Type != "", ro.Condition(model.ConditionConfigUnavailable).Type != "":
		return ConfigTakenUp
	case template == nil || !newest.OnCopies():
		return ConfigUnknown
	}
	var live podconfig.Versions
	had, differs := newest.Copies.Versions(), false
	unknown := slices.ContainsFunc(had, func(v podconfig.Version) bool { return v.Kind == podconfig.Secret })
	for _, use := range template.Uses {
		if use.Kind != podconfig.ConfigMap || !selection.Selects(use.Ref) {
			continue
		}
		var object corev1.ConfigMap
		switch err := c.Get(ctx, kube.Key{Namespace: ro.Namespace, Name: use.Name}, &object); {
		case apierrors.IsNotFound(err): // The deletion of one that is required starts no release.
			differs = differs || !use.Required && had.ID(use.Ref) != podconfig.Absent
		case err != nil:
			unknown = true
		default:
			live = append(live, podconfig.Version{Ref: use.Ref, ID: podconfig.IDOf(&object)})
			differs = differs || live.ID(use.Ref) != had.ID(use.Ref)
		}
	}
	if ro.Condition(model.ConditionConfigUndone).Type != "" {
		// They are meant to differ from its copies. It has one digest of them all, as they were at the undo.
		differs = !unknown && newest.StandsFor != podconfig.ShortSum(live)
	}
	switch {
	case differs:
		return ConfigChanged
	case unknown:
		return ConfigUnknown
	}
	return ConfigTakenUp
}

// CheckConfig asks the server for a workload's ConfigMaps.
func (s *Source) CheckConfig(ctx context.Context, id ID) ConfigCheck {
	f := s.gather(id, time.Now())
	if f == nil || f.release == nil {
		return ConfigTakenUp
	}
	ro := f.release.rollout
	if f.configKeyPending() {
		return ConfigUnknown
	}
	return CheckConfig(ctx, s.cluster.Client, ro, f.template(), f.withHash(ro.Status.CurrentPodHash))
}

// configKeyPending reports whether a Deployment has been given the key config, and its Rollout has yet to get it.
func (f *facts) configKeyPending() bool {
	if !f.inPlace() || f.stateful() || f.release.rollout.Keys[annotation.KeyConfig] != "" {
		return false
	}
	own, _ := annotation.ParseGuards(f.self.Own, nil) // Its Events tell of the faults.
	return own.Config.Given()
}
