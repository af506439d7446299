package routers

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/traffic/gateway"
)

func TestOnlyALastingRefusalIsTheUsersProblem(t *testing.T) {
	ref := gateway.HTTPRoute.At("shop", "web")
	resource := ref.Kind.Resources[0]
	for err, want := range map[*apierrors.StatusError]bool{
		apierrors.NewForbidden(resource, ref.Name, errors.New("policy")): true,
		apierrors.NewRequestEntityTooLargeError("limit"):                 true,
		apierrors.NewNotFound(resource, ref.Name):                        false,
		apierrors.NewServiceUnavailable("restarting"):                    false,
	} {
		p := New(&kube.Cluster{}, Options{}, func(kube.Key) {}).open(t.Context(), kube.Key{})
		if got := isProblem(p.explain(err, "update", ref)); got != want || (p.memory.retry != nil) != want {
			t.Errorf("%v: Problem %t and retry %t, want both %t", err, got, p.memory.retry != nil, want)
		}
	}
}
