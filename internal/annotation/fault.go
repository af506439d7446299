package annotation

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// OnTemplate is the Origin of a key on a pod template that must not be taken for the workload's own.
	OnTemplate = "on the pod template"
	// OnNamespace is the Origin of a schedule's key that a workload gets from its namespace.
	OnNamespace = "on the namespace"
)

// Fault is something wrong with an annotation, and how to put it right.
type Fault struct {
	// Key is as the user wrote it, or as they should if it is missing.
	Key string
	// Value is nil when the key is missing.
	Value *string
	// Origin says where the key stands, if not on the object itself.
	Origin string
	// Problem completes a sentence that starts with the key and value, and ends with the fix.
	Problem string
	// Warning is set when the settings are used all the same.
	Warning bool
}

// String returns the message that users see. It is always one line.
func (f Fault) String() string {
	text := printable(f.Key, 320)
	if f.Value != nil {
		text += fmt.Sprintf(": %q", shorten(*f.Value, 80))
	}
	if f.Origin != "" {
		text += " (" + printable(f.Origin, 320) + ")"
	}
	return text + " " + printable(f.Problem, 600)
}

// Faults are in a stable order: the same input yields the same text.
type Faults []Fault

// Fatal reports whether any fault is more than a warning.
func (fs Faults) Fatal() bool {
	return slices.ContainsFunc(fs, func(f Fault) bool { return !f.Warning })
}

// FirstFatal returns the message of the first fault that is more than a warning, or "".
func (fs Faults) FirstFatal() string {
	for _, f := range fs {
		if !f.Warning {
			return f.String()
		}
	}
	return ""
}

func printable(text string, limit int) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if r < ' ' || (r >= 0x7f && r < 0xa0) {
			return ' '
		}
		return r
	}, shorten(text, limit))), " ")
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

// suggest names the choice that word most likely stands for, or lists them all.
func suggest(word string, choices []string) string {
	if meant := Meant(word, choices...); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// Meant returns the choice that word is a typing mistake away from, or "".
func Meant(word string, choices ...string) string {
	word = strings.ToLower(shorten(word, 64))
	best, least := "", max(2, len(word)/3)+1
	for _, choice := range choices {
		if d := distance(word, strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	return best
}

// distance counts the single-byte edits that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
