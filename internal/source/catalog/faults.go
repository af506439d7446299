package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"evenkeel.dev/evenkeel/internal/source"
)

// faults says what is wrong with entries of --sources, by their names in lower case.
type faults map[string]error

func (f faults) join() error {
	var all []error
	for _, name := range slices.Sorted(maps.Keys(f)) {
		all = append(all, f[name])
	}
	return errors.Join(all...)
}

// leftOut takes the place of a source whose settings are wrong. It connects to nothing, and answers each
// question with the cause. So its workloads' annotations stay valid, and they behave as in an outage.
type leftOut struct{ cause string }

func (l leftOut) Validate() error {
	return errors.New("the source is left out until the administrator corrects it: " + l.cause)
}
func (l leftOut) Open() source.Source { return l }
func (leftOut) BatchSize() int        { return 100 }
func (leftOut) Close()                {}

func (l leftOut) Read(_ context.Context, questions []source.Question) []source.Answer {
	return source.Fail(questions, l.Validate())
}

// works reports whether there is a source of that name, with good settings.
func (c Catalog) works(name string) bool {
	entry, exists := c[name]
	_, isLeftOut := entry.Config.(leftOut)
	return exists && !isLeftOut
}

// keepLastGood gives each entry that has a fault the settings that it had before, if those were good.
func (c Catalog) keepLastGood(before Catalog, found faults) {
	for name := range found {
		if before.works(name) && !c.works(name) {
			c[name] = before[name]
		}
	}
}
