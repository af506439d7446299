package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// Risks warns of what does not stop a workload's releases, but would spoil one.
func (w World) Risks() []event.Event {
	settings, _ := w.settings()
	if settings == nil {
		return nil
	}
	risks := slices.Concat(w.sharedClaims(), w.leaks(settings), w.ownPartition())
	return risks[:min(len(risks), maxFaultsTold)]
}

// leaks finds the Services that send traffic to a blue-green preview as soon as its pods are ready.
func (w World) leaks(settings *annotation.Release) (risks []event.Event) {
	if settings.BlueGreen == nil {
		return nil
	}
	for i := range w.Services {
		s := &w.Services[i]
		_, pin := inplace.Pin(s)
		if pin == "" && Selects(s, w.Deployment) && !slices.Contains(switched(settings), s.Name) && !Made(s, w.Subject()) {
			risks = append(risks, event.Warningf(ReasonPreviewExposed,
				"Service %s selects the pods of every revision, so its clients reach a blue-green preview before it is promoted; "+
					"send them to Service %s, unless they only collect metrics", s.Name, settings.BlueGreen.Active))
		}
	}
	return risks
}

// sharedClaims finds the claims that the pods of two revisions cannot be sure to mount at once.
func (w World) sharedClaims() (risks []event.Event) {
	for _, claim := range w.Claims {
		has := func(mode corev1.PersistentVolumeAccessMode) bool {
			return slices.Contains(claim.Spec.AccessModes, mode)
		}
		const fix = "; use a ReadWriteMany claim, or remove the release keys"
		switch {
		case has(corev1.ReadWriteMany), has(corev1.ReadOnlyMany):
		case has(corev1.ReadWriteOncePod):
			risks = append(risks, event.Warningf(ReasonClaimShared,
				"PersistentVolumeClaim %s is ReadWriteOncePod, so a new revision's pod cannot start beside the stable one"+fix, claim.Name))
		case has(corev1.ReadWriteOnce):
			risks = append(risks, event.Warningf(ReasonClaimShared,
				"PersistentVolumeClaim %s is ReadWriteOnce, so a new revision's pods can start only on the stable one's node, and then share its files"+fix, claim.Name))
		}
	}
	return risks
}
