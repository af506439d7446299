package analysis

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/test/harness"
)

// mutate has the API server apply a JSON patch, written in CEL, to each write of a resource in the scene.
// It also changes generateName each time, so that even a write that is undone wakes its watchers.
func (s *scene) mutate(resource, patches string) {
	s.Helper()
	cluster.NeedMutatingPolicies(s)
	const stamp = `[JSONPatch{op: "add", path: "/metadata/generateName", value: "v" + (oldObject == null ? "0" : oldObject.metadata.resourceVersion)}]`
	s.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: [%[2]s, configmaps], operations: [CREATE, UPDATE]}]
  mutations:
    - {patchType: JSONPatch, jsonPatch: {expression: '%[3]s'}}
    - {patchType: JSONPatch, jsonPatch: {expression: 'request.kind.kind == "ConfigMap" ? [] : %[4]s'}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s}`, s.namespace, resource, stamp, patches))
	harness.Eventually(s, func() error {
		probe := &corev1.ConfigMap{ObjectMeta: s.named("probe")}
		if err := cluster.Client.Create(s.Context(), probe, client.DryRunAll); err != nil || probe.GenerateName != "" {
			return err
		}
		return errors.New("the policy is not in force yet")
	})
}

// rests checks that the operator has told once of a changed field, and writes to a resource no more than it must.
func (s *scene) rests(object, field, resource string, since harness.Mark, most int) {
	s.Helper()
	s.awaitEvents(object, "WriteAltered")
	harness.Consistently(s, 2*time.Second, func() error {
		// An adoption can lose a race with the ReplicaSet's status, and then stores nothing.
		conflict := func(w harness.Write) bool { return w.Code == http.StatusConflict }
		if writes := slices.DeleteFunc(s.writes(operator.Operator, since, resource), conflict); len(writes) > most {
			return fmt.Errorf("more than %d writes: %v", most, writes)
		}
		var events corev1.EventList
		s.list(&events)
		var told []string
		for _, e := range events.Items {
			if e.Reason == "WriteAltered" {
				told = append(told, e.Message)
			}
		}
		if len(told) != 1 || !strings.Contains(told[0], field) {
			return fmt.Errorf("want one Event about %s, got %q", field, told)
		}
		return nil
	})
}

func TestAnExperimentCarriesOnUnderAPolicy(t *testing.T) {
	set := func(path, value string) string {
		return fmt.Sprintf(`[JSONPatch{op: "add", path: %q, value: %s}]`, path, value)
	}
	for field, c := range map[string]struct {
		resource, patches string
		finalSize         int32
		writes            int
	}{
		"spec.replicas":            {"replicasets", set("/spec/replicas", "1"), 1, 3},
		"spec.minReadySeconds":     {"replicasets", set("/spec/minReadySeconds", "1"), 0, 3},
		"metadata.annotations":     {"replicasets", set("/metadata/annotations", `{"a": "b"}`), 0, 3},
		"metadata.ownerReferences": {"replicasets", `has(object.metadata.ownerReferences) ? [JSONPatch{op: "remove", path: "/metadata/ownerReferences"}] : []`, 0, 4},
		"spec.ports[0].port":       {"services", set("/spec/ports/0/port", "8080"), 0, 2},
	} {
		t.Run(field, func(t *testing.T) {
			s, mark := newScene(t), cluster.Mark()
			s.mutate(c.resource, c.patches)
			s.create("Experiment", "trial", "duration: 1s, scaleDownDelaySeconds: 1, templates: ["+pods("a", "replicas: 2, service: {}, ")+"]")
			s.experiment("trial", successful)
			s.awaitGone("trial-a", &corev1.Service{})
			await(s, "trial-a", func(rs *appsv1.ReplicaSet) bool { return *rs.Spec.Replicas == c.finalSize })
			s.rests("trial", field, c.resource, mark, c.writes)
		})
	}
}

func TestJobsDecideUnderAPolicy(t *testing.T) {
	for field, c := range map[string]struct {
		patches string
		writes  int
	}{
		"spec.ttlSecondsAfterFinished": {`has(object.spec.ttlSecondsAfterFinished) ? [JSONPatch{op: "remove", path: "/spec/ttlSecondsAfterFinished"}] : []`, 3},
		"metadata.labels":              {`[JSONPatch{op: "add", path: "/metadata/labels", value: {"a": "b"}}]`, 2},
	} {
		t.Run(field, func(t *testing.T) {
			s, mark := newScene(t), cluster.Mark()
			s.mutate("jobs", c.patches)
			metric := strings.Replace(job("true"), "backoffLimit", "ttlSecondsAfterFinished: 600, backoffLimit", 1)
			s.create("AnalysisRun", "run", "metrics: [{name: a, "+metric+"}, {name: b, "+metric+"}]")
			s.verdict("run", successful)
			s.rests("run", field, "jobs", mark, c.writes)
			var jobs batchv1.JobList
			s.list(&jobs)
			s.check(expect("Jobs", len(jobs.Items), 2))
		})
	}
}

// Just after the CRDs are installed, the API server may refuse what an Experiment or a run owns, because it does not know
// their kinds yet. An owner whose kind does not exist gets the same answer, for as long as the test needs it.
func TestAnOwnerKindThatIsNotKnownYetOnlyDelays(t *testing.T) {
	// refused creates an object, and returns once the operator has been refused a resource twice, and no longer is.
	refused := func(t *testing.T, resource, kind, spec string) *scene {
		cluster.NeedMutatingPolicies(t)
		s, mark := newScene(t), cluster.Mark()
		policy := harness.Policy{
			Namespace: s.namespace, Resource: resource, When: "request.operation == 'CREATE'",
			Patch: `JSONPatch{op: 'add', path: '/metadata/ownerReferences/0/kind', value: 'NotKnownYet'}`,
		}
		s.check(cluster.Enforce(s.Context(), policy))
		s.create(kind, "early", spec)
		harness.Eventually(s, func() error {
			accepted := func(w harness.Write) bool { return w.Code != http.StatusForbidden }
			if refusals := slices.DeleteFunc(s.writes(operator.Operator, mark, resource), accepted); len(refusals) < 2 {
				return fmt.Errorf("want a refused write and another try, got %v", refusals)
			}
			return nil
		})
		s.check(cluster.Lift(s.Context(), policy))
		return s
	}
	t.Run("an Experiment", func(t *testing.T) {
		s := refused(t, "replicasets", "Experiment", "duration: 1s, templates: ["+pods("a", "")+"]")
		s.experiment("early", successful)
	})
	t.Run("a Job", func(t *testing.T) {
		s := refused(t, "jobs", "AnalysisRun", "metrics: [{name: a, consecutiveErrorLimit: 0, "+job("true")+"}]")
		s.verdict("early", successful)
	})
}
