package plan

import (
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

func TestAMissingRequestNamesItsContainerAndNoPod(t *testing.T) {
	for message, want := range map[string]string{
		"missing request for cpu in container proxy of Pod web-1": "container proxy has no cpu request;",
		"missing request for memory":                              "a container has no memory request;",
	} {
		if got := new(Plan).cause(World{}, autoscalingv2.HorizontalPodAutoscalerCondition{Message: message}); !strings.HasPrefix(got, want) || strings.Contains(got, "web-1") {
			t.Errorf("%q gives %q, want %q", message, got, want)
		}
	}
}
