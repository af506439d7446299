package annotation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// setting is the annotation that counts for one field of one subject.
type setting struct {
	key, value, origin string
	// rank grows with precedence.
	rank int
	// legacy says that the key is in hpa-operator's domain.
	legacy bool
}

func (s setting) given() bool { return s.key != "" }

// group is the settings of one subject, by field.
type group map[string]setting

// first returns the setting at which to report a fault of the subject as a whole.
func (g group) first() setting { return g[slices.Min(slices.Collect(maps.Keys(g)))] }

// reader merges layers of keys, and collects the faults found in them. What the keys mean is for scalingReader and releaseReader.
type reader struct {
	groups map[subject]group
	layers int
	faults Faults
}

// beginLayer returns the keys of a new layer in order, or none if they are too many.
func (r *reader) beginLayer(keys Keys, origin string) []string {
	r.layers++
	texts := slices.Sorted(maps.Keys(keys))
	if len(texts) > maxKeys {
		r.fail(setting{key: texts[0], value: keys[texts[0]], origin: origin}, "is one of %d keys; use at most %d", len(texts), maxKeys)
		return nil
	}
	return texts
}

// trim drops the spaces, line ends and byte order marks that editors leave around a value.
func trim(value string) string {
	return strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(value), "\ufeff"))
}

func (r *reader) set(sub subject, field string, s setting) {
	if len(s.value) > maxValueBytes {
		r.fail(s, "is %d bytes long; use at most %d", len(s.value), maxValueBytes)
		return
	}
	if r.groups == nil {
		r.groups = map[subject]group{}
	}
	if r.groups[sub] == nil {
		r.groups[sub] = group{}
	}
	switch earlier := r.groups[sub][field]; {
	case earlier.rank < s.rank:
		r.groups[sub][field] = s
	case earlier.rank == s.rank && earlier.value != s.value:
		r.fail(s, "contradicts %s, which differs only in letter case; remove one", earlier.key)
	}
}

func (r *reader) group(sub subject) group { return r.groups[sub] }

// subjects returns those of the given kinds, in that order and then by name.
func (r *reader) subjects(kinds ...string) []subject {
	found := slices.DeleteFunc(slices.Collect(maps.Keys(r.groups)), func(s subject) bool { return !slices.Contains(kinds, s.kind) })
	slices.SortFunc(found, func(a, b subject) int {
		return cmp.Or(slices.Index(kinds, a.kind)-slices.Index(kinds, b.kind), cmp.Compare(a.name, b.name))
	})
	return found
}

func (r *reader) fail(s setting, format string, args ...any) {
	r.faults = append(r.faults, Fault{Key: s.key, Value: &s.value, Origin: s.origin, Problem: fmt.Sprintf(format, args...)})
}

func (r *reader) warn(s setting, format string, args ...any) {
	r.fail(s, format, args...)
	r.faults[len(r.faults)-1].Warning = true
}

func (r *reader) missing(sub subject, field, fix string) {
	r.faults = append(r.faults, Fault{Key: sub.key(field), Problem: "is missing; " + fix})
}

// failer is any of the readers.
type failer interface {
	fail(s setting, format string, args ...any)
}

// read parses a setting if it is given. ok is false if it is absent or faulty.
func read[T any](r failer, s setting, parse func(string) (T, error)) (value T, ok bool) {
	if !s.given() {
		return value, false
	}
	value, err := parse(s.value)
	if err != nil {
		r.fail(s, "%s", explain(s.value, err))
	}
	return value, err == nil
}

// optional is read for fields that are pointers.
func optional[T any](r failer, s setting, parse func(string) (T, error)) *T {
	if value, ok := read(r, s, parse); ok {
		return &value
	}
	return nil
}
