package keda

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	// SecretName is the Secret, in Evenkeel's namespace, that the printed values mount.
	SecretName   = "evenkeel-source-credentials"
	secretFolder = "/etc/source-credentials"

	// The Secret is optional so that Evenkeel starts without it. Until it exists, only those sources fail that need it.
	mountValues = `extraVolumes:
  - {name: source-credentials, secret: {secretName: ` + SecretName + `, optional: true}}
extraVolumeMounts:
  - {name: source-credentials, mountPath: ` + secretFolder + `, readOnly: true}
`
)

// Merge returns each distinct source once, in the order of their names, with all the namespaces that use it.
func Merge(sources []Source) []Source {
	byName := map[string]Source{}
	for _, s := range sources {
		earlier := byName[s.Name]
		s.Namespaces, s.Checks = union(earlier.Namespaces, s.Namespaces), union(earlier.Checks, s.Checks)
		if earlier.Name != "" {
			s.Files = earlier.Files // One place to copy each from is enough.
		}
		byName[s.Name] = s
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Source) int { return cmp.Compare(a.Name, b.Name) })
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Values returns the chart's values for merged sources, as YAML. A source with blanks is in comments.
func Values(sources []Source) string {
	var entries strings.Builder
	for _, s := range sources {
		entry, _ := yaml.Marshal(map[string]any{s.Name: map[string]any{s.Kind: s.Config, "namespaces": s.Namespaces}}) // finish has marshalled it.
		entries.WriteString(prefixLines("  ", commentedIf(len(s.Blanks) > 0, string(entry))))
	}
	// A key with nothing under it would make Helm drop the sources of earlier files.
	text := commentedIf(!slices.ContainsFunc(sources, func(s Source) bool { return len(s.Blanks) == 0 }), "sources:\n") + entries.String()
	if slices.ContainsFunc(sources, func(s Source) bool { return len(s.Files) > 0 }) {
		text += mountValues
	}
	return text
}

func commentedIf(unfinished bool, text string) string {
	if unfinished {
		return prefixLines("# ", text)
	}
	return text
}

func prefixLines(prefix, text string) string {
	var prefixed strings.Builder
	for line := range strings.Lines(text) {
		prefixed.WriteString(prefix + line)
	}
	return prefixed.String()
}

// Manifest returns annotations as the YAML of a workload's metadata. Those of an incomplete translation are in comments.
func Manifest(annotations map[string]string, complete bool) string {
	text := "metadata:\n  annotations:\n"
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		// YAML reads each of Go's escapes as Go does, and the result is one line of printable characters.
		text += "    " + key + ": " + strconv.Quote(annotations[key]) + "\n"
	}
	return commentedIf(!complete, text)
}
