package plan

import (
	"encoding/json"
	"testing"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"evenkeel.dev/evenkeel/internal/workload"
)

// A sum that changed with an upgrade would be recorded as a new pod template of every workload.
func FuzzATemplateHasTheSumThatEarlierVersionsStored(f *testing.F) {
	for _, spec := range []string{
		`{"volumes":[], "containers":[{"name":"web","image":"web:1","args":["a<b && c>d","\u2028\b\f\u007f\/é😀"]}],"hostNetwork":true}`,
		`{"activeDeadlineSeconds":9007199254740993,"priority":-0.50,"big":1e21,"small":1E-7,"none":null}`, `null`, `[]`, `"text"`,
	} {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		var generic any
		if !jsontext.Value(spec).IsValid() || json.Unmarshal([]byte(spec), &generic) != nil || !asServed(generic) {
			t.Skip("no server sends that")
		}
		got := templateOf(jsontext.Value(`{"spec":` + spec + `,"metadata":{"labels":{"b":"2","a":"1"}}}`)).Sum
		if want := digest(map[string]string{"a": "1", "b": "2"}, map[string]string{}, generic); got != want {
			t.Errorf("the sum of %s is %s, and was %s", spec, got, want)
		}
	})
}

// asServed reports whether a value has only ASCII in its names, as a pod's spec does, and no negative zero.
func asServed(value any) bool {
	served := true
	switch value := value.(type) {
	case float64:
		text, _ := json.Marshal(value)
		served = string(text) != "-0"
	case []any:
		for _, entry := range value {
			served = served && asServed(entry)
		}
	case map[string]any:
		for name, entry := range value {
			for _, letter := range name {
				served = served && letter <= unicode.MaxASCII
			}
			served = served && asServed(entry)
		}
	}
	return served
}

func TestFieldsOfAnotherTypeCountAsMissing(t *testing.T) {
	o, err := Reader{Kind: workload.Rollout, ReplicasPath: []string{"spec", "replicas"}}.JSON([]byte(`{"metadata":{"name":"web"},"spec":{
		"replicas":null,"paused":"yes","strategy":[],"restartAt":5,
		"template":{"metadata":{"labels":7},"spec":{"containers":["web",{"image":3},{"image":"web:1"}],"initContainers":{}}}}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	if images := o.Spec.Template.Images; o.Spec.Replicas != nil || *o.Rollout != (Rollout{}) || len(images) != 1 || images[0] != "web:1" {
		t.Errorf("read %+v and %+v", o.Spec, o.Rollout)
	}
}
