package quickjson

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

func TestItDecodesAsKubernetesDoes(t *testing.T) {
	for _, data := range []string{
		`{"kind":"Deployment","metadata":{"creationTimestamp":null,"annotations":{"a":null}},"spec":{"strategy":{"rollingUpdate":{"maxSurge":"25%"}}}}`,
		`{"spec":{"template":{"spec":{"volumes":[{"name":"v","emptyDir":{"sizeLimit":"1Gi"}}],"containers":[]}}}}`,
		`{"Kind":"Deployment","unknown":[1]}`,
		`{"kind":"One","kind":"Other"}`,
		"{\"kind\":\"\xff\"}",
		`{"metadata":{"name":1,"namespace":"after the fault"}}`,
		`{"spec":{"replicas":1.5}}`,
		`{"kind":"Cut short"`,
		`null`,
		``,
	} {
		var want appsv1.Deployment
		got := appsv1.Deployment{Spec: appsv1.DeploymentSpec{Paused: true}}
		wantErr, err := json.Unmarshal([]byte(data), &want), Unmarshal([]byte(data), &got)
		if diff := cmp.Diff(want, got); diff != "" || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("%s: got error %v, want %v (-want +got):\n%s", data, err, wantErr, diff)
		}
	}
}
