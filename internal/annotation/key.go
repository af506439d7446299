// Package annotation reads Evenkeel's annotations. It is pure: the controller,
// the admission webhook, render and lint all call it and so cannot disagree.
package annotation

import (
	"maps"
	"strings"
)

const (
	// Domain ends the prefix of every key.
	Domain = "evenkeel.dev"
	// LegacyDomain is hpa-operator's spelling of the same grammar.
	LegacyDomain = "hpa.autoscaling.banzaicloud.io"
)

// Keys are annotations, by their keys as the user wrote them.
type Keys map[string]string

// key is an annotation key taken apart: kind.name.DOMAIN/field.
type key struct {
	kind, name, field string
	legacy            bool
}

// parseKey takes apart a key in either domain. The kind comes back in lower
// case. A prefix that merely resembles ours, such as "notevenkeel.dev" or
// "evenkeel.dev.example.com", is someone else's.
func parseKey(text string) (key, bool) {
	prefix, field, found := strings.Cut(text, "/")
	if !found {
		return key{}, false
	}
	for _, domain := range []string{Domain, LegacyDomain} {
		cut := len(prefix) - len(domain)
		if cut < 0 || !strings.EqualFold(prefix[cut:], domain) || (cut > 0 && prefix[cut-1] != '.') {
			continue
		}
		kind, name, _ := strings.Cut(prefix[:max(cut-1, 0)], ".")
		return key{kind: strings.ToLower(kind), name: name, field: field, legacy: domain == LegacyDomain}, true
	}
	return key{}, false
}

// Subjects in our domain that are not about autoscaling.
const (
	kindRelease = "release"
	kindStatus  = "status" // What the controller records.
)

// Ours returns the annotations that configure Evenkeel, or nil if there are none.
func Ours(annotations map[string]string) Keys {
	return Keys(annotations).filter(func(k key) bool { return k.kind != kindStatus })
}

// Autoscaling returns the keys among ks that ask for autoscaling, or nil.
func (ks Keys) Autoscaling() Keys {
	return Ours(ks).filter(func(k key) bool { return k.kind != kindRelease && !k.isExemption() })
}

// With returns both sets of keys, and changes neither.
func (ks Keys) With(more Keys) Keys {
	if len(more) == 0 {
		return ks
	}
	both := maps.Clone(more)
	maps.Copy(both, ks)
	return both
}

// withoutRelease keeps every other key, even one that is not ours.
func (ks Keys) withoutRelease() Keys {
	rest := maps.Clone(ks)
	for text := range ks.UnderRelease() {
		delete(rest, text)
	}
	return rest
}

// Schedules returns the schedule keys among ks, or nil.
func (ks Keys) Schedules() Keys {
	return ks.filter(func(k key) bool { return k.kind == kindSchedule })
}

// Profile returns the name of the profile that ks start from, or "".
func (ks Keys) Profile() string { return ks.value(fieldProfile) }

// value returns that of a key with no subject, in whichever spelling counts, or "".
func (ks Keys) value(field string) string {
	var r scalingReader
	r.add(ks.filter(func(k key) bool { return k.is(field) }), "")
	return r.group(subject{})[field].value
}

func (k key) is(field string) bool { return k.kind == "" && strings.EqualFold(k.field, field) }

func (ks Keys) filter(keep func(key) bool) Keys {
	var kept Keys
	for text, value := range ks {
		if k, ok := parseKey(text); ok && keep(k) {
			if kept == nil {
				kept = Keys{}
			}
			kept[text] = value
		}
	}
	return kept
}

// Select picks the autoscaling keys that count for a workload: its own or, if it
// has none, its pod template's. It also reports whether the template has other
// keys that are ignored. A lone "paused" on the workload joins the template's
// keys, so that pausing does not have to restart the pods.
func Select(own, template Keys) (keys Keys, templateIgnored bool) {
	own, template = own.Autoscaling(), template.Autoscaling()
	switch {
	case len(own) == 0:
		return template, false
	case len(template) == 0:
		return own, false
	}
	unpaused := func(k key) bool { return !k.is(fieldPaused) }
	if len(own.filter(unpaused)) > 0 {
		return own, !maps.Equal(own, template)
	}
	maps.Copy(own, template.filter(unpaused))
	return own, false
}
