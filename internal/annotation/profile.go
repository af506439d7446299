package annotation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Profiles is the data of the profiles ConfigMap: for each name, a YAML map of
// annotation keys to values.
type Profiles map[string]string

const (
	maxProfileBytes = 64 << 10
	// maxProfileNodes leaves room for maxKeys keys and their values, and for maps that are merged in.
	maxProfileNodes = 5 * maxKeys
)

// profile returns the keys of the profile that s names.
func (r *reader) profile(s setting, profiles Profiles) Keys {
	text, found := profiles[s.value]
	switch {
	case !found && len(profiles) == 0:
		r.fail(s, "names a profile, but there are none; ask the platform team to add it to the profiles ConfigMap "+
			"(render and lint take that with --profiles), or remove this key")
		return nil
	case !found:
		r.fail(s, "is not a profile; %s", suggest(s.value, slices.Sorted(maps.Keys(profiles))))
		return nil
	}
	keys, err := parseProfile(text)
	if err != nil {
		r.fail(s, "names a profile that %v; ask the platform team to correct it", err)
	}
	return keys
}

func parseProfile(text string) (Keys, error) {
	if len(text) > maxProfileBytes {
		return nil, fmt.Errorf("is larger than %d bytes", maxProfileBytes)
	}
	const notMap = "is not a YAML map of keys to values (%w)"
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return nil, fmt.Errorf(notMap, err)
	}
	// The library compares every key with every other, and keeps a message for each pair that is equal.
	if left := maxProfileNodes; !fits(&root, &left) {
		return nil, fmt.Errorf("has more than %d keys", maxKeys)
	}
	var keys Keys
	if err := root.Decode(&keys); err != nil {
		return nil, fmt.Errorf(notMap, err)
	}
	if keys.Profile() != "" {
		return nil, errors.New("itself names a profile, and profiles do not nest")
	}
	return keys, nil
}

// fits counts a node and all under it, with aliases expanded, and stops once that is more than are left.
func fits(node *yaml.Node, left *int) bool {
	if *left--; *left < 0 {
		return false
	}
	if node.Alias != nil {
		return fits(node.Alias, left)
	}
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !fits(child, left) })
}

// ProfileOf returns the name of the profile that a workload's release keys start from, or "". Its own wins over its pod template's.
func ProfileOf(own, template Keys) string { return cmp.Or(own.Profile(), template.Profile()) }

// Readable reports whether there is a profile of this name that can be read.
func (p Profiles) Readable(name string) bool {
	text, found := p[name]
	_, err := parseProfile(text)
	return found && err == nil
}

// Releasing returns, sorted, the names of the profiles that have release keys. With strategy, only those that have steps or blueGreen count.
func (p Profiles) Releasing(strategy bool) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if keys := p.keys(name); hasStrategy(keys) || !strategy && keys.Release() != nil {
			names = append(names, name)
		}
	}
	return names
}

// keys returns none for a profile that is missing or cannot be read. That is reported on the workloads that name it.
func (p Profiles) keys(name string) Keys {
	keys, _ := parseProfile(p[name])
	return keys
}

func hasStrategy(keys Keys) bool {
	return keys.filter(func(k key) bool {
		return k.kind == kindRelease && k.name == "" && !k.legacy && (strings.EqualFold(k.field, fieldSteps) || strings.EqualFold(k.field, fieldBlueGreen))
	}) != nil
}

// NamesStrategy reports whether a workload or its profile has the key steps or blueGreen, whatever its value.
func NamesStrategy(own, template Keys, profiles Profiles) bool {
	return hasStrategy(own) || hasStrategy(template) || hasStrategy(profiles.keys(ProfileOf(own, template)))
}

// WithoutReleaseOnly returns keys without the one that names a profile, if that profile has release keys and no others.
// Naming such a profile asks for no autoscaling.
func (p Profiles) WithoutReleaseOnly(keys Keys) Keys {
	name := keys.Profile()
	if name == "" {
		return keys
	}
	if profile := p.keys(name); len(profile) == 0 || len(profile.withoutRelease()) > 0 {
		return keys
	}
	return keys.filter(func(k key) bool { return !k.is(fieldProfile) })
}

// OnlyProfile reports whether ks name a profile, and say nothing else.
func (ks Keys) OnlyProfile() bool {
	return len(ks) > 0 && len(ks.filter(func(k key) bool { return k.is(fieldProfile) })) == len(ks)
}

// profileKey returns the key that ProfileOf goes by.
func profileKey(own, template Keys) setting {
	var named scalingReader
	named.add(template.filter(func(k key) bool { return k.is(fieldProfile) }), OnTemplate)
	named.add(own.filter(func(k key) bool { return k.is(fieldProfile) }), "")
	return named.group(subject{})[fieldProfile]
}

// warnOfProfile warns of a profile's release keys on a kind that takes none from there.
func (r *releaseReader) warnOfProfile(kind string, own, template Keys, profiles Profiles) {
	if s := profileKey(own, template); s.given() && profiles.keys(s.value).Release() != nil {
		r.warn(s, "has release keys, which have no effect on a %s; only Deployments and StatefulSets take them from a profile, so name one with none but notify", kind)
	}
}

// addProfileBeneath adds the release keys of the workload's profile, where the workload does not give them itself.
func (r *releaseReader) addProfileBeneath(own, template Keys, profiles Profiles) {
	s, given := profileKey(own, template), r.group(releaseSubject)
	// Without release keys of its own, a workload may not be meant to have releases. Autoscaling reports that profile.
	if !s.given() || len(given) == 0 && !profiles.Readable(s.value) {
		return
	}
	var profile releaseReader
	profile.addRelease(r.profile(s, profiles).Release(), "in profile "+s.value)
	r.faults = append(r.faults, profile.faults...)
	// A workload that chooses the other strategy takes none of the keys that belong to the profile's.
	ofOther := map[string]string{fieldSteps: fieldBlueGreen, fieldRoute: fieldBlueGreen, fieldBlueGreen: fieldSteps, fieldAutoPromote: fieldSteps}
	for field, setting := range profile.group(releaseSubject) {
		if !given[field].given() && !given[ofOther[field]].given() {
			r.set(releaseSubject, field, setting)
		}
	}
}
