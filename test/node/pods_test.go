package node_test

import (
	"testing"

	"evenkeel.dev/evenkeel/test/harness/podstory"
)

// The sandbox's nodes are checked against the same stories.
func TestPodStoriesAreTrueOfAKubelet(t *testing.T) {
	needNode(t)
	podstory.Check(t, cluster, 4)
}
