package model

import (
	"iter"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Labels is a label set as "a=1,b=2", which takes a fraction of the memory of a map. No valid label has either sign in it.
type Labels string

// NewLabels packs a label set.
func NewLabels(set map[string]string) Labels { return Labels(labels.Set(set).String()) }

// All yields each key with its value.
func (l Labels) All() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for pair := range strings.SplitSeq(string(l), ",") {
			if key, value, found := strings.Cut(pair, "="); found && !yield(key, value) {
				return
			}
		}
	}
}

// Lookup implements labels.Labels.
func (l Labels) Lookup(key string) (value string, found bool) {
	for has, value := range l.All() {
		if has == key {
			return value, true
		}
	}
	return "", false
}

// Has implements labels.Labels.
func (l Labels) Has(key string) bool { _, found := l.Lookup(key); return found }

// Get implements labels.Labels.
func (l Labels) Get(key string) string { value, _ := l.Lookup(key); return value }
