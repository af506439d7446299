package kube

import (
	"encoding/json"
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDisownPatch(t *testing.T) {
	type entries = []metav1.ManagedFieldsEntry
	entry := func(manager string, operation metav1.ManagedFieldsOperationType, subresource, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, Subresource: subresource, FieldsV1: metav1.NewFieldsV1(fields)}
	}
	ours := func(subresource, fields string) metav1.ManagedFieldsEntry {
		return entry(FieldOwner, "Update", subresource, fields)
	}
	const (
		replicas = `{"f:spec":{"f:replicas":{}}}`
		status   = `{"f:status":{"f:phase":{}}}`
		mark     = `{"f:metadata":{"f:annotations":{"f:mark":{}}}}`
	)
	applier, updater := entry("kubectl", "Apply", "", replicas), entry("helm", "Update", "", replicas)
	for name, c := range map[string]struct {
		helm       bool
		have, want entries
	}{
		"spec goes, and the rest stays": {
			have: entries{applier, ours("", `{"f:metadata":{"f:annotations":{"f:mark":{}}},"f:spec":{"f:selector":{}}}`), ours("status", status)},
			want: entries{applier, ours("", mark), ours("status", status)},
		},
		"an entry of the scale subresource goes whole": {have: entries{applier, ours("scale", replicas)}, want: entries{applier}},
		"a client-side Helm release counts":            {helm: true, have: entries{updater, ours("", replicas)}, want: entries{updater}},
		"annotations go by prefix": {
			have: entries{applier, ours("", `{"f:metadata":{"f:annotations":{"f:mark":{},"f:router.example/a":{}}}}`)},
			want: entries{applier, ours("", mark)},
		},
		"the last annotation takes its parents along": {
			have: entries{applier, ours("", `{"f:metadata":{"f:annotations":{"f:router.example/a":{}}}}`)}, want: entries{applier},
		},
		"nothing to give up":       {have: entries{applier, ours("", mark), entry("kube-controller-manager", "Update", "scale", replicas)}},
		"nobody applies":           {have: entries{updater, ours("", replicas)}},
		"only a status is applied": {have: entries{entry("gateway", "Apply", "status", status), ours("", replicas)}},
		"no entry would be left":   {helm: true, have: entries{ours("", replicas)}},
	} {
		t.Run(name, func(t *testing.T) {
			object := &metav1.ObjectMeta{ResourceVersion: "7", ManagedFields: c.have}
			if c.helm {
				object.Annotations = map[string]string{HelmReleaseAnnotation: "web"}
			}
			var got, want metav1.PartialObjectMetadata
			if c.want != nil {
				want.ResourceVersion, want.ManagedFields = "7", c.want
			}
			if patch := DisownPatch(object, "router.example/"); patch != nil {
				data, _ := patch.Data(nil)
				if err := json.Unmarshal(data, &got); err != nil {
					t.Fatal(err)
				}
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("the patch is\n%v, want\n%v", got, want)
			}
		})
	}
}
