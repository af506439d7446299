package harness_test

import (
	"testing"

	"evenkeel.dev/evenkeel/test/harness/podstory"
)

func TestPodsAreReportedAsByAKubelet(t *testing.T) {
	podstory.Check(t, cluster, 20)
}
