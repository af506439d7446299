package plan

import (
	"bytes"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"evenkeel.dev/evenkeel/internal/quickjson"
)

// This file reads single fields out of JSON. Decoding whole objects into maps would be a third of all that a start-up allocates.

// member returns the part of an object that some names lead to, or nil.
func member(object jsontext.Value, path ...string) jsontext.Value {
	d := jsontext.NewDecoder(bytes.NewBuffer(object), quickjson.AsSent)
	for _, name := range path {
		if !enter(d, name) {
			return nil
		}
	}
	value, _ := d.ReadValue() // It stays valid, as the decoder is not used again.
	return value
}

// enter reads an object up to the value of one name, and reports whether it has that.
func enter(d *jsontext.Decoder, name string) bool {
	if opening, err := d.ReadToken(); err != nil || opening.Kind() != '{' {
		return false
	}
	for d.PeekKind() == '"' {
		if found, err := d.ReadToken(); err != nil || found.String() == name {
			return err == nil
		}
		if d.SkipValue() != nil {
			return false
		}
	}
	return false
}

// field returns the zero value for a field that is missing, null, or of another type.
func field[T any](object jsontext.Value, path ...string) (value T, found bool) {
	var decoded *T
	if jsonv2.Unmarshal(member(object, path...), &decoded, quickjson.AsSent) != nil || decoded == nil {
		return value, false
	}
	return *decoded, true
}
