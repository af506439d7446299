package waker

import (
	"fmt"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/yaml"
)

func TestOnlyReadyPodsOfTheNamespaceAreDialled(t *testing.T) {
	var slice discoveryv1.EndpointSlice
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {namespace: shop}
ports: [{name: http, port: 8080}, {name: admin, port: 9090, protocol: TCP}, {name: dns, port: 53, protocol: UDP}, {name: any}]
endpoints:
  - {addresses: [10.0.0.1], targetRef: &pod {kind: Pod, namespace: shop}, conditions: {ready: true}}
  - {addresses: [10.0.0.2, 10.0.0.3], targetRef: *pod}
  - {addresses: [10.0.1.1], targetRef: *pod, conditions: {ready: false}}
  - {addresses: [10.0.1.2], targetRef: *pod, conditions: {ready: true, serving: false}}
  - {addresses: [10.0.1.3], targetRef: *pod, conditions: {ready: true, terminating: true}}
  - {addresses: [10.0.1.4], targetRef: {kind: Pod, namespace: bank}}
  - {addresses: [10.0.1.5], targetRef: {kind: Node, namespace: shop}}
  - {addresses: [10.0.1.6]}
  - {addresses: [web.test], targetRef: *pod}
  - {addresses: [], targetRef: *pod}`), &slice); err != nil {
		t.Fatal(err)
	}
	for port, want := range map[string]string{
		"http": "[10.0.0.1:8080 10.0.0.2:8080]", "admin": "[10.0.0.1:9090 10.0.0.2:9090]", "dns": "[]", "any": "[]", "": "[]",
	} {
		if got := fmt.Sprint(readyPods(&slice, port)); got != want {
			t.Errorf("the port %q leads to %s, want %s", port, got, want)
		}
	}
}
