package podconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

// everyPlace names an object in each place that a pod can, and has a ConfigMap and a Secret of one name.
const everyPlace = `
spec:
  imagePullSecrets: [{name: registry}]
  initContainers:
    - env: [{name: A, valueFrom: {configMapKeyRef: {name: init, key: a}}}, {name: PLAIN, value: init}]
  containers:
    - env:
        - {name: B, valueFrom: {secretKeyRef: {name: key, key: b, optional: true}}}
        - {name: C, valueFrom: {configMapKeyRef: {name: app, key: c, optional: true}}}
      envFrom: [{configMapRef: {name: app}}, {secretRef: {name: app}}]
  volumes:
    - {name: a, configMap: {name: file, optional: true}}
    - {name: b, secret: {secretName: file}}
    - {name: c, projected: {sources: [{configMap: {name: projected}}, {secret: {name: projected}}, {configMap: {name: kube-root-ca.crt}}]}}
`

func templateOf(t *testing.T) *corev1.PodTemplateSpec {
	template := &corev1.PodTemplateSpec{}
	if err := yaml.UnmarshalStrict([]byte(everyPlace), template); err != nil {
		t.Fatal(err)
	}
	return template
}

func TestUses(t *testing.T) {
	var got []string
	for _, use := range Uses(&templateOf(t).Spec) {
		got = append(got, fmt.Sprint(use.Ref, " ", use.Required))
	}
	want := []string{
		"ConfigMap/app true", "ConfigMap/file false", "ConfigMap/init true", "ConfigMap/kube-root-ca.crt true", "ConfigMap/projected true",
		"Secret/app true", "Secret/file true", "Secret/key false", "Secret/projected true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCopiesTakeEveryPlaceAndGiveItBack(t *testing.T) {
	template := templateOf(t)
	var versions Versions
	for _, use := range Uses(&template.Spec) {
		if (Selection{All: true}).Selects(use.Ref) {
			versions = append(versions, Version{use.Ref, "1"})
		}
	}
	copies := versions.CopiesFor("web-abc")
	copies.PointAt(template)

	want := []Ref{clusterCA}
	for _, c := range copies {
		want = append(want, c.Object())
	}
	if uses := Uses(&template.Spec); len(uses) != len(want) || len(Selection{Named: want}.Unused(uses)) > 0 {
		t.Errorf("the pods read %v, want %v", uses, want)
	}
	if diff := cmp.Diff(copies, CopiesOf(template)); diff != "" {
		t.Errorf("the record differs: %s", diff)
	}
	if diff := cmp.Diff(templateOf(t), Original(template)); diff != "" {
		t.Errorf("the original differs: %s", diff)
	}
}

// These are stored, and a change would release every workload that has copies.
func TestNamesAndIDsNeverChange(t *testing.T) {
	id := IDOf(&corev1.ConfigMap{Data: map[string]string{"a": "1"}, BinaryData: map[string][]byte{"b": {2}}})
	versions := Versions{{Ref{ConfigMap, "app"}, id}}
	template := &corev1.PodTemplateSpec{}
	versions.CopiesFor("web-abc").PointAt(template)
	const want = `89996d7648fe86b9feb4 [{"kind":"ConfigMap","name":"app","id":"0da58f9e00dcbecb4793","as":"app-6cef429ab1"}]`
	if got := versions.Digest() + " " + template.Annotations[KeyCopies]; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCopiesOfLongNamesAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("a", 250)
	versions := Versions{{Ref{ConfigMap, long + ".x"}, "1"}, {Ref{ConfigMap, long + ".y"}, "1"}}
	seen := map[string]bool{}
	for _, c := range append(versions.CopiesFor("web-1"), versions.CopiesFor("web-2")...) {
		if faults := validation.IsDNS1123Subdomain(c.As); len(faults) > 0 || seen[c.As] {
			t.Errorf("%s is taken or invalid: %v", c.As, faults)
		}
		seen[c.As] = true
	}
}
