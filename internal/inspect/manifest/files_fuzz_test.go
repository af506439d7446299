package manifest

import (
	"strings"
	"testing"
)

func FuzzLoad(f *testing.F) {
	f.Add("apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  annotations: &a\n    evenkeel.dev/maxReplicas: 10\nspec: {template: {metadata: {annotations: *a}}}\n---\n- 1\n")
	f.Add(`{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop","annotations":{"a":null}}}]}`)
	f.Add("\xff\xfek\x00:\x00 \x001\x00")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := Load([]string{Stdin}, strings.NewReader(text))
		if err != nil {
			return
		}
		for _, problem := range set.Problems {
			if problem.Line < 1 || problem.Message == "" {
				t.Errorf("%+v does not say where and what", problem)
			}
		}
		for _, object := range set.Objects {
			if at := object.Locate("evenkeel.dev/maxReplicas", true); at.Line < 1 || object.GetKind() == "" {
				t.Errorf("got %v at %+v", object.Object, at)
			}
		}
	})
}
