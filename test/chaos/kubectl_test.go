package chaos

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// This file writes what kubectl does, for the two commands that overwrite all of a Deployment's annotations.

// replace is kubectl replace, with a version in the app's manifest.
func (a *app) replace(version int) {
	a.version, a.isAborted = version, a.isAborted && version == a.version
	manifest := strings.Replace(a.workload(a.namespace), container(1), container(version), 1)
	a.persist("replace the Deployment", func(ctx context.Context) error {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(manifest), &object.Object); err != nil {
			return err
		}
		object.SetNamespace(a.namespace)
		return a.stage.cluster.Client.Update(ctx, object)
	})
}

// undo is kubectl rollout undo --to-revision. The Deployment gets a ReplicaSet's pod template, and its annotations but for Kubernetes' own.
func (a *app) undo(version int) {
	a.version, a.isAborted = version, false
	revision := a.fetch("ReplicaSet", "web-"+a.scene().hashOf(version))
	unstructured.RemoveNestedField(revision.Object, "spec", "template", "metadata", "labels", deploymentHashLabel)
	annotations := revision.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "deployment.kubernetes.io/") })
	a.persist("undo", func(ctx context.Context) error {
		template, _, err := unstructured.NestedMap(revision.Object, "spec", "template")
		if err != nil {
			return err
		}
		patch, err := json.Marshal([]map[string]any{
			{"op": "replace", "path": "/spec/template", "value": template},
			{"op": "replace", "path": "/metadata/annotations", "value": annotations},
		})
		if err != nil {
			return err
		}
		return a.stage.cluster.Client.Patch(ctx, a.own(), client.RawPatch(types.JSONPatchType, patch))
	})
}
