package preview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	"evenkeel.dev/evenkeel/internal/podconfig"
)

// This file says what release keys bring about that no rendered object shows.

func (p *previewer) note(source *manifest.Object, format string, args ...any) {
	p.Notes = append(p.Notes, nameOf(source)+": "+escape(fmt.Sprintf(format, args...), 20000))
}

func (p *previewer) noteCopies(source *manifest.Object, key annotation.ConfigKey, template *corev1.PodTemplateSpec) {
	switch copied := key.Copied(template); {
	case !key.Given() || len(copied) > podconfig.MaxTracked:
	case len(copied) == 0:
		p.note(source, "nothing is copied, as the pods read no ConfigMap or Secret that %s covers", annotation.KeyConfig)
	case slices.ContainsFunc(copied, func(ref podconfig.Ref) bool { return ref.Kind == podconfig.Secret }):
		p.note(source, "each revision gets its own copy of %s. Secrets need the chart's rollouts.copySecrets", podconfig.Join(copied))
	default:
		p.note(source, "each revision gets its own copy of %s", podconfig.Join(copied))
	}
}

func (p *previewer) join(source *manifest.Object, group string) {
	if in := p.index(source.GetNamespace()); group != "" {
		in.groups[group] = append(in.groups[group], nameOf(source))
	}
}

// noteGroups lists the members of each group. One that is alone here is no fault, as other manifests may have the rest.
func (p *previewer) noteGroups() {
	for _, namespace := range slices.Sorted(maps.Keys(p.indexes)) {
		groups, where := p.indexes[namespace].groups, ""
		if namespace != "" {
			where = " in " + escape(namespace, 63)
		}
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			p.Notes = append(p.Notes, fmt.Sprintf("Group %s%s: these manifests have %s", name, where, strings.Join(groups[name], ", ")))
		}
	}
}
