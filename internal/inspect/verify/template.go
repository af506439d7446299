package verify

import (
	"fmt"

	"evenkeel.dev/evenkeel/internal/analysis/template"
)

// maxEntries bounds the lists of an analysis. Their entries are compared with each other, so the time grows with its square.
const maxEntries = 1000

func tooLarge(path string) Finding {
	return Finding{Warning: true,
		Message: fmt.Sprintf("%s is not checked, as it comes to more than %d templates, arguments and rules", path, maxEntries)}
}

// Template returns what would keep runs from being made of a template. A fault
// that could be mended by using it beside another template is only a warning.
func (k Known) Template(ref template.Ref, t template.Template) []Finding {
	if t.Err != nil {
		return []Finding{{Message: t.Err.Error()}}
	}
	if entriesIn(t) > maxEntries {
		return []Finding{tooLarge("spec")}
	}
	if err := template.Check(t.Spec); err != nil {
		return []Finding{{Message: err.Error()}}
	}
	set, state := k.collect(template.Refs(t.Spec.Templates))
	if state == oversized {
		return []Finding{tooLarge("spec.templates")}
	}
	if state == incomplete {
		return nil
	}
	set[ref] = t
	if err := set.CheckIncludes(ref); err != nil {
		return []Finding{{Message: err.Error()}}
	}
	if err := set.CheckAlone(ref); err != nil {
		return []Finding{{Message: "cannot run on its own: " + err.Error(), Warning: true}}
	}
	return nil
}

func entriesIn(t template.Template) int {
	return 1 + len(t.Spec.Templates) + len(t.Spec.Args) + len(t.Spec.DryRun) + len(t.Spec.MeasurementRetention)
}

// collected says whether a set of templates can be checked.
type collected int

const (
	complete collected = iota
	// incomplete lacks a template that is not known.
	incomplete
	// oversized has more than maxEntries.
	oversized
)

// collect returns the templates that refs name, and all that those include.
func (k Known) collect(refs []template.Ref) (template.Set, collected) {
	set, entries := template.Set{}, 0
	for todo := refs; len(todo) > 0; todo = todo[1:] {
		ref, from := todo[0], k.Templates
		if _, seen := set[ref]; seen {
			continue
		}
		if ref.Cluster {
			from = k.ClusterTemplates
		}
		t, known := from[ref.Name]
		if !known {
			return nil, incomplete
		}
		if entries += entriesIn(t); entries > maxEntries {
			return nil, oversized
		}
		set[ref], todo = t, append(todo, template.Refs(t.Spec.Templates)...)
	}
	return set, complete
}
