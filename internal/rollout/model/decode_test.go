package model

import (
	stdjson "encoding/json"
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/randfill"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

func TestBothDecodersAgree(t *testing.T) {
	inputs := [][]byte{
		[]byte(`{"spec":{"Replicas":3,"template":{"metadata":{"creationTimestamp":null},"spec":{"volumes":[{"EMPTYDIR":{}},null],"containers":[]}}}}`),
		[]byte(`{"spec":{"unknown":[1.5],"selector":null,"strategy":{"canary":{"maxSurge":"25%","steps":[{"pause":{"duration":30}}]}}},"status":null}`),
	}
	for seed := range int64(200) {
		var ro v1alpha1.Rollout
		randfill.NewWithSeed(seed).NilChance(0.3).NumElements(0, 2).Funcs(
			func(raw *stdjson.RawMessage, _ randfill.Continue) { *raw = []byte(`{"a":[1]}`) },
			func(*metav1.FieldsV1, randfill.Continue) {},
		).Fill(&ro)
		data, err := json.Marshal(&ro)
		if err != nil {
			t.Fatal(err)
		}
		inputs = append(inputs, data)
	}
	for _, data := range inputs {
		var want v1alpha1.Rollout
		if err := json.Unmarshal(data, &want); err != nil {
			t.Fatal(err)
		}
		if got, err := DecodeWhole(data); err != nil || !reflect.DeepEqual(got, &want) {
			t.Fatalf("the quick decoder (error: %v) differs on %s", err, data)
		}
	}
}
