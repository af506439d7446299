package preflight

import (
	"slices"
	"testing"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/operator"
)

func TestTheControllerNeedsItsOwnRightsForWakersAndNotTheirs(t *testing.T) {
	for flag, hasWakers := range map[string]bool{"--waker-service=": false, "--waker-service=evenkeel-waker": true} {
		live := &install{Options: *operator.OptionsFrom([]string{flag})}
		in, err := planned(deploy.Release{Name: "evenkeel", Values: []string{live.values()}})
		if err != nil {
			t.Fatal(err)
		}
		may := func(verb string) bool {
			return slices.Contains(in.rights(), right{Verb: verb, Group: "discovery.k8s.io", Resource: "endpointslices"})
		}
		if may("create") != hasWakers || may("get") {
			t.Errorf("with %s the rights are %v", flag, describe(in.rights()))
		}
	}
}
