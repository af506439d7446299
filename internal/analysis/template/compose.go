// Package template turns analysis templates into the spec of an AnalysisRun, and that spec into
// metrics that are ready to measure. Everything here is pure.
package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// Ref names a template, as seen from one namespace.
type Ref struct {
	Name    string
	Cluster bool
}

func (r Ref) String() string {
	if r.Cluster {
		return fmt.Sprintf("ClusterAnalysisTemplate '%s'", r.Name)
	}
	return fmt.Sprintf("AnalysisTemplate '%s'", r.Name)
}

// Refs converts references from their API form.
func Refs(refs []v1alpha1.TemplateRef) []Ref {
	converted := make([]Ref, len(refs))
	for i, ref := range refs {
		converted[i] = Ref{Name: ref.TemplateName, Cluster: ref.ClusterScope != nil && *ref.ClusterScope}
	}
	return converted
}

// Template is a template's spec, or the reason that it could not be decoded.
type Template struct {
	Spec v1alpha1.AnalysisTemplateSpec
	Err  error
}

// Decode reads an AnalysisTemplate or a ClusterAnalysisTemplate.
func Decode(data []byte) Template {
	var object struct {
		Spec v1alpha1.AnalysisTemplateSpec `json:"spec"`
	}
	err := v1alpha1.CheckAmounts(data)
	if err == nil {
		err = json.Unmarshal(data, &object)
	}
	return Template{Spec: object.Spec, Err: err}
}

// Set holds the templates that exist, for one namespace. Nothing here changes them.
type Set map[Ref]Template

// Request is what the creator of a run asks for.
type Request struct {
	Templates []Ref
	Args      []v1alpha1.Arg
	DryRun    []v1alpha1.DryRun
	Retention []v1alpha1.MeasurementRetention
	// Finite refuses metrics that measure without end, for a run that something waits for.
	Finite bool
}

// Build composes the templates into a valid spec. Its errors name the template and the field.
func (s Set) Build(req Request) (v1alpha1.AnalysisRunSpec, error) {
	refs, err := s.expand(req.Templates)
	if err != nil {
		return v1alpha1.AnalysisRunSpec{}, err
	}
	c := composition{
		spec:    v1alpha1.AnalysisRunSpec{DryRun: slices.Clone(req.DryRun), MeasurementRetention: slices.Clone(req.Retention)},
		origins: map[string][]string{},
	}
	for _, ref := range refs {
		if err := c.add(ref, s[ref].Spec); err != nil {
			return v1alpha1.AnalysisRunSpec{}, err
		}
	}
	c.supply(req.Args)
	if err := c.validate(req.Finite); err != nil {
		return v1alpha1.AnalysisRunSpec{}, c.attribute(err, req)
	}
	return *c.spec.DeepCopy(), nil
}

// expand follows references, and returns each template once, namespaced ones first.
func (s Set) expand(roots []Ref) ([]Ref, error) {
	if len(roots) == 0 {
		return nil, errors.New("templates: name at least one template")
	}
	var (
		found []Ref
		visit func(ref Ref, path []Ref) error
	)
	visit = func(ref Ref, path []Ref) error {
		template, exists := s[ref]
		switch {
		case slices.Contains(path, ref):
			return cycleError(append(path[slices.Index(path, ref):], ref))
		case slices.Contains(found, ref):
			return nil
		case !exists && len(path) > 0:
			return fmt.Errorf("%s: spec.templates: %s not found", path[len(path)-1], ref)
		case !exists:
			return fmt.Errorf("%s not found", ref)
		case template.Err != nil:
			return fmt.Errorf("%s cannot be read: %w", ref, template.Err)
		}
		found = append(found, ref)
		for _, next := range Refs(template.Spec.Templates) {
			if err := visit(next, append(path, ref)); err != nil {
				return err
			}
		}
		return nil
	}
	for _, ref := range roots {
		if err := visit(ref, nil); err != nil {
			return nil, err
		}
	}
	namespaced := slices.DeleteFunc(slices.Clone(found), func(r Ref) bool { return r.Cluster })
	return append(namespaced, slices.DeleteFunc(found, func(r Ref) bool { return !r.Cluster })...), nil
}

func cycleError(cycle []Ref) error {
	names := make([]string, len(cycle))
	for i, ref := range cycle {
		names[i] = ref.Name
	}
	return fmt.Errorf("%s: spec.templates: the templates include each other (%s); remove one reference",
		cycle[len(cycle)-2], strings.Join(names, " → "))
}

// composition is a run's spec in the making.
type composition struct {
	spec v1alpha1.AnalysisRunSpec
	// origins says, for each list of the spec, where each item that came from a template was written.
	origins map[string][]string
}

func (c *composition) note(ref Ref, list string, index int) {
	c.origins[list] = append(c.origins[list], fmt.Sprintf("%s: spec.%s[%d]", ref, list, index))
}

func (c *composition) add(ref Ref, spec v1alpha1.AnalysisTemplateSpec) error {
	c.spec.Metrics = append(c.spec.Metrics, spec.Metrics...)
	c.spec.DryRun = append(c.spec.DryRun, spec.DryRun...)
	c.spec.MeasurementRetention = append(c.spec.MeasurementRetention, spec.MeasurementRetention...)
	for list, n := range map[string]int{listMetrics: len(spec.Metrics), listDryRun: len(spec.DryRun), listRetention: len(spec.MeasurementRetention)} {
		for i := range n {
			c.note(ref, list, i)
		}
	}
	for i, arg := range spec.Args {
		at := slices.IndexFunc(c.spec.Args, func(a v1alpha1.Arg) bool { return a.Name == arg.Name })
		if at < 0 {
			c.spec.Args = append(c.spec.Args, arg)
			c.note(ref, listArgs, i)
			continue
		}
		merged, ok := mergeArgs(c.spec.Args[at], arg)
		if !ok {
			return fmt.Errorf("%s: spec.args[%d]: argument %q has a different value in %s", ref, i, arg.Name, c.origins[listArgs][at])
		}
		c.spec.Args[at] = merged
	}
	return nil
}

func mergeArgs(a, b v1alpha1.Arg) (merged v1alpha1.Arg, ok bool) {
	switch {
	case a.Value != nil && b.Value != nil:
		return a, *a.Value == *b.Value
	case a.Value != nil:
		return a, true
	case b.Value != nil:
		return b, true
	case secretOf(a) != nil && secretOf(b) != nil:
		return a, *secretOf(a) == *secretOf(b)
	case a.ValueFrom != nil:
		return a, true
	}
	return b, true
}

// supply overrides the declared arguments, and drops the caller's others.
func (c *composition) supply(args []v1alpha1.Arg) {
	for _, arg := range args {
		at := slices.IndexFunc(c.spec.Args, func(a v1alpha1.Arg) bool { return a.Name == arg.Name })
		if at >= 0 && (arg.Value != nil || arg.ValueFrom != nil) {
			c.spec.Args[at] = arg
		}
	}
}

// validate is stricter than a run's own check, which leaves a bad condition to each measurement.
func (c *composition) validate(finite bool) error {
	metrics, err := Resolve(c.spec)
	if err != nil {
		return err
	}
	for i, m := range metrics {
		if finite && m.Count == 0 {
			return &fieldError{listMetrics, i, "count",
				fmt.Errorf("metric %q runs indefinitely; set a count, or use it in background analysis", m.Name)}
		}
		if field, err := m.checkConditions(); err != nil {
			return &fieldError{listMetrics, i, field, err}
		}
	}
	return nil
}

// attribute rewords an error in the composed spec to point at the place that the user must edit.
func (c *composition) attribute(err error, req Request) error {
	bad, ok := errors.AsType[*fieldError](err)
	if !ok {
		return fmt.Errorf("%s: %w", req.Templates[0], err)
	}
	fromCaller := map[string]int{listDryRun: len(req.DryRun), listRetention: len(req.Retention)}[bad.list]
	if bad.index < fromCaller {
		return bad.at(fmt.Sprintf("%s[%d]", bad.list, bad.index))
	}
	return bad.at(c.origins[bad.list][bad.index-fromCaller])
}
