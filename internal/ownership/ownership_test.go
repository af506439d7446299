package ownership

import (
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type entries = []metav1.ManagedFieldsEntry

const (
	replicas = `{"f:spec":{"f:replicas":{}}}`
	status   = `{"f:status":{"f:phase":{}}}`
	record   = `{"f:metadata":{"f:annotations":{"f:status.evenkeel.dev/claims":{}}}}`
)

var (
	applier = entry("kubectl", "Apply", "", replicas)
	updater = entry("helm", "Update", "", replicas)
	hpa     = entry("kube-controller-manager", "Update", "scale", replicas)
)

func entry(manager string, operation metav1.ManagedFieldsOperationType, subresource, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, Subresource: subresource, FieldsV1: metav1.NewFieldsV1(fields)}
}

func ours(subresource, fields string) metav1.ManagedFieldsEntry {
	return entry(Manager, "Update", subresource, fields)
}

func plain(all ...metav1.ManagedFieldsEntry) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{ManagedFields: all}
}

func fromHelm(all ...metav1.ManagedFieldsEntry) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Annotations: map[string]string{HelmAnnotation: "web"}, ManagedFields: all}
}

func TestDisowned(t *testing.T) {
	generated := fromHelm(updater, ours("", replicas))
	generated.OwnerReferences = []metav1.OwnerReference{{Controller: new(true)}}
	for name, c := range map[string]struct {
		object *metav1.ObjectMeta
		want   entries
	}{
		"spec goes, and the rest stays": {
			plain(applier, ours("status", status),
				ours("", `{"f:metadata":{"f:annotations":{"f:status.evenkeel.dev/claims":{}}},"f:spec":{"f:selector":{}}}`)),
			entries{applier, ours("status", status), ours("", record)},
		},
		"an entry of the scale subresource goes whole": {plain(applier, ours("scale", replicas)), entries{applier}},
		"a PodTemplate has no spec":                    {plain(applier, ours("", `{"f:template":{"f:spec":{}}}`)), entries{applier}},
		"a client-side Helm release counts":            {fromHelm(updater, ours("", replicas)), entries{updater}},
		"a router's annotation goes": {
			plain(applier, ours("", `{"f:metadata":{"f:annotations":{"f:status.evenkeel.dev/claims":{},"f:router.example/a":{}}}}`)),
			entries{applier, ours("", record)},
		},
		"the last annotation takes its parents along": {
			plain(applier, ours("", `{"f:metadata":{"f:annotations":{"f:router.example/a":{}}}}`)), entries{applier},
		},
		"nothing to give up":          {plain(applier, ours("", record), hpa), nil},
		"what Evenkeel applies stays": {plain(applier, entry(Manager, "Apply", "", replicas)), nil},
		"nobody applies":              {plain(updater, ours("", replicas)), nil},
		"only a status is applied":    {plain(entry("gateway", "Apply", "status", status), ours("", replicas)), nil},
		"a copy of Helm's annotation": {generated, nil},
		"no entry would be left":      {fromHelm(ours("", replicas)), nil},
	} {
		if got := Disowned(c.object); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got\n%v, want\n%v", name, got, c.want)
		}
	}
}

func TestScaleInTheWay(t *testing.T) {
	for name, c := range map[string]struct {
		object *metav1.ObjectMeta
		want   bool
	}{
		"the HPA's, in a Helm release":       {fromHelm(updater, hpa), true},
		"the HPA's, under another applier":   {plain(applier, hpa), false},
		"Evenkeel's, under another applier":  {plain(applier, ours("scale", replicas)), true},
		"Evenkeel's, where nobody applies":   {plain(updater, ours("scale", replicas)), false},
		"a count that was applied to /scale": {fromHelm(updater, entry("kubectl", "Apply", "scale", replicas)), false},
		"nobody has scaled":                  {fromHelm(applier), false},
	} {
		if got := ScaleInTheWay(c.object); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
