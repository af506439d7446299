package annotation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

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
		keys, _ := parseProfile(p[name]) // One that cannot be read is reported on the workloads that name it.
		if g := readRelease(keys, nil).group(releaseSubject); g[fieldSteps].given() || g[fieldBlueGreen].given() || !strategy && keys.Release() != nil {
			names = append(names, name)
		}
	}
	return names
}

// addProfileBeneath adds the release keys of the workload's profile, where the workload does not give them itself.
func (r *reader) addProfileBeneath(own, template Keys, profiles Profiles) {
	var named reader
	named.add(template.filter(func(k key) bool { return k.is(fieldProfile) }), OnTemplate)
	named.add(own.filter(func(k key) bool { return k.is(fieldProfile) }), "")
	s, given := named.group(subject{})[fieldProfile], r.group(releaseSubject)
	// Without release keys of its own, a workload may not be meant to have releases. Autoscaling reports that profile.
	if !s.given() || len(given) == 0 && !profiles.Readable(s.value) {
		return
	}
	var profile reader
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
