// Package quickjson decodes JSON as Kubernetes does, in a fraction of the time.
package quickjson

import (
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/json"
)

// AsSent is for the quick decoder. It trusts the API server's JSON as encoding/json would, which spares two checks.
var AsSent = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Unmarshal replaces *into by what data holds. Names are case-sensitive. Kubernetes' own decoder
// has the last word on whatever the quick one refuses, so errors and partial results are as its are.
// It is not for values of type any, in which that decoder would make whole numbers an int64.
func Unmarshal[T any](data []byte, into *T) error {
	var zero T
	if *into = zero; jsonv2.Unmarshal(data, into) == nil {
		return nil
	}
	*into = zero
	return json.Unmarshal(data, into)
}
