package condition

import (
	"math"
	"slices"
	"time"
)

// LacksData reports whether a verdict other than Pass is due only to data that is not there, as when nothing has had traffic.
// An infinite value is data: something was counted, and divided by zero.
func (c Conditions) LacksData(document Document, verdict Verdict, now time.Time) bool {
	switch {
	case verdict.Outcome == Pass, verdict.Gap == Infinite:
		return false
	case verdict.Gap == NoData:
		return true
	case verdict.Gap == NotANumber:
		// A series that fails must not hide behind one that is idle.
		rest := slices.DeleteFunc(numbersIn(document.Value), math.IsNaN)
		return len(rest) == 0 || !slices.Contains([]Outcome{Fail, Inconclusive}, c.Judge(rest, now).Outcome)
	}
	// Look for any gap in the fields that the conditions name, even one that they test for.
	fields := c.fieldsUsed(document)
	fields.tests = [...]bool{Infinite: true}
	clear(fields.tested)
	clear(fields.computed)
	return fields.untested(anyItem, document.Value) != "" && (verdict.Outcome == Error || len(numbersIn(document.Value)) == 0)
}

// numbersIn returns a copy of the numbers in a value, at any depth.
func numbersIn(value any) (numbers []float64) {
	switch value := value.(type) {
	case []float64:
		return slices.Clone(value)
	case []any:
		for _, item := range value {
			numbers = append(numbers, numbersIn(item)...)
		}
	case map[string]any:
		for _, item := range value {
			numbers = append(numbers, numbersIn(item)...)
		}
	default:
		if number, err := asFloat(value); err == nil {
			return []float64{number}
		}
	}
	return numbers
}
