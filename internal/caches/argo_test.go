package caches

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

func TestAnInstanceIsChosenAsTheServerWould(t *testing.T) {
	for _, id := range []string{"", "blue"} {
		selector, err := labels.Parse(instanceSelector(id))
		if err != nil {
			t.Fatal(err)
		}
		for _, set := range []labels.Set{nil, {"app": "blue"}, {v1alpha1.LabelInstanceID: ""}, {v1alpha1.LabelInstanceID: "blue"}, {v1alpha1.LabelInstanceID: "green"}} {
			if got, want := OfInstance(id)(set), selector.Matches(set); got != want {
				t.Errorf("instance %q, labels %v: got %t, want %t", id, set, got, want)
			}
		}
	}
}
