package annotation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/podconfig"
)

// This file warns of release keys that are valid, but do not do what their user is likely to expect.

// ConfigKey is the key config of a workload that has releases, given or not.
type ConfigKey struct {
	podconfig.Selection
	given setting
	// onStatefulSet is true for the kind that cannot have copies.
	onStatefulSet bool
}

// ConfigKey returns the key config, wherever the workload has it from.
func (r *Release) ConfigKey() ConfigKey {
	return ConfigKey{r.Guards.Config, r.given[fieldConfig], r.onStatefulSet}
}

// RolloutConfigKey returns the key config of a Rollout. A faulty one selects nothing.
func RolloutConfigKey(own, template Keys) ConfigKey {
	r := readRelease(own, template)
	return ConfigKey{Selection: r.guards().Config, given: r.group(releaseSubject)[fieldConfig]}
}

// Copied returns the objects of which each revision of a pod template gets copies, if the install copies Secrets.
func (k ConfigKey) Copied(template *corev1.PodTemplateSpec) []podconfig.Ref {
	return refsOf(template, k.Selects)
}

func refsOf(template *corev1.PodTemplateSpec, match func(podconfig.Ref) bool) (refs []podconfig.Ref) {
	for _, use := range podconfig.Uses(&podconfig.Original(template).Spec) {
		if match(use.Ref) {
			refs = append(refs, use.Ref)
		}
	}
	return refs
}

// Check compares the key with what the pods read.
func (k ConfigKey) Check(template *corev1.PodTemplateSpec) Faults {
	var r reader
	if unused := k.Unused(podconfig.Uses(&podconfig.Original(template).Spec)); len(unused) > 0 {
		r.warn(k.given, "names %s, which the pods do not read through env, envFrom or a volume; correct the name, or take it out", someOf(unused))
	}
	if copied := k.Copied(template); len(copied) > podconfig.MaxTracked {
		r.fail(k.given, "covers %d objects; name at most %d", len(copied), podconfig.MaxTracked)
	}
	return append(r.faults, k.checkChecksum(template)...)
}

// CheckWithoutSecrets returns the fault that the key has in an install which does not copy Secrets.
// Secrets that it names keep any release from starting, and those that only "all" covers are left out.
func (k ConfigKey) CheckWithoutSecrets(template *corev1.PodTemplateSpec) Faults {
	const turnOn = "ask the platform team to set the chart's rollouts.copySecrets"
	var r reader
	switch secrets := refsOf(template, func(ref podconfig.Ref) bool { return ref.Kind == podconfig.Secret && k.Selects(ref) }); {
	case len(secrets) == 0:
	case k.All:
		r.warn(k.given, "leaves out %s, because copying Secrets is off; name only the ConfigMaps, or %s", someOf(secrets), turnOn)
	default:
		r.fail(k.given, "names %s, but copying Secrets is off, so nothing is released; take them out, or %s", someOf(secrets), turnOn)
	}
	return r.faults
}

// checkChecksum warns of an annotation that starts a release for new values, which the stable revision then reads too.
// A key that selects nothing is the user's word that they know.
func (k ConfigKey) checkChecksum(template *corev1.PodTemplateSpec) Faults {
	keys := slices.Sorted(maps.Keys(template.Annotations))
	at := slices.IndexFunc(keys, isChecksum)
	shared := refsOf(template, func(ref podconfig.Ref) bool { return podconfig.Selection{All: true}.Selects(ref) && !k.Selects(ref) })
	if at < 0 || len(shared) == 0 || k.given.given() && !k.Given() {
		return nil
	}
	fix := fmt.Sprintf(`add %s: "all" to give each revision its own copy`, KeyConfig)
	switch {
	case k.onStatefulSet:
		fix = fmt.Sprintf(`a StatefulSet gets no copies, so put the checksum in the name of each object, or accept this with %s: "none"`, KeyConfig)
	case k.Given():
		fix = "add what is missing to " + KeyConfig
	}
	return Faults{{Key: keys[at], Value: new(template.Annotations[keys[at]]), Origin: OnTemplate, Warning: true, Problem: fmt.Sprintf(
		"starts a release, but both revisions read the same %s, so new values reach stable pods too, and stay after an abort; %s", someOf(shared), fix)}}
}

// isChecksum knows the annotations by which charts restart pods for new values, such as checksum/config, checksum-secret and configHash.
func isChecksum(key string) bool {
	if strings.Contains(key, Domain+"/") {
		return false
	}
	key = strings.ToLower(key)
	return strings.Contains(key, "checksum") || strings.Contains(key, "hash") && (strings.Contains(key, "config") || strings.Contains(key, "secret"))
}

// someOf lists few enough objects to leave room for the fix.
func someOf(refs []podconfig.Ref) string {
	const most, longest = 3, 200
	text := shorten(podconfig.Join(refs[:min(len(refs), most)]), longest)
	if len(refs) > most {
		text += fmt.Sprintf(" and %d more", len(refs)-most)
	}
	return text
}

// FreezeKeys are the freeze and the windows of one object, with where they stand.
type FreezeKeys struct {
	// Rules have no Place. A key that is faulty counts as not given.
	Rules freeze.Rules
	given group
}

// ReadFreeze reads those of a Namespace, a Rollout, or a workload that takes keys from profiles.
func ReadFreeze(own, template Keys, profiles Profiles) FreezeKeys {
	r := readRelease(own, template)
	r.addProfileBeneath(own, template, profiles)
	return FreezeKeys{r.freezeRules(), r.group(releaseSubject)}
}

// CheckAt warns of a freeze that is over, and of rules that will let no release go on. around are those of the object's Namespace.
func (k FreezeKeys) CheckAt(now time.Time, around freeze.Rules) Faults {
	var r reader
	rules, frozen, window := k.Rules, k.given[fieldFreeze], k.given[fieldReleaseWindow]
	if until := rules.Freeze.Until; !until.IsZero() && !now.Before(until) || allOver(rules.Freeze.During, now) {
		r.warn(frozen, "has ended, and holds no release; remove it, or correct the date")
	}
	// A freeze with no end is meant to hold everything.
	rules.Freeze.Endless, around.Freeze.Endless = false, false
	switch {
	case allOver(rules.Windows, now):
		r.warn(window, "never opens again, so every release is held; add a window that is yet to come, or remove this key")
	case neverOpen(now, rules) && len(rules.Freeze.During) > 0:
		r.warn(frozen, "leaves no time in the coming year at which a release may go on; shorten it, or widen the release window")
	case len(rules.Windows) > 0 && !neverOpen(now, rules) && !neverOpen(now, around) && neverOpen(now, rules, around):
		r.warn(window, "is open only while its Namespace is frozen or outside its own window, so every release is held; make the two overlap")
	}
	return r.faults
}

func allOver(windows []schedule.Window, now time.Time) bool {
	return len(windows) > 0 && !slices.ContainsFunc(windows, func(w schedule.Window) bool { return !w.Over(now) })
}

func neverOpen(now time.Time, rules ...freeze.Rules) bool {
	verdict := freeze.At(now, rules...)
	return verdict.Holds() && verdict.Until.IsZero()
}
