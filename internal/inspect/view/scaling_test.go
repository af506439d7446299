package view

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

func TestARolloutIsExplainedByTheKeysOfTheDeploymentThatItTookOver(t *testing.T) {
	f := &facts{
		now: monday,
		self: decodeRollout([]byte(`{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "next"},
			"spec": {"replicas": 3, "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}}`)),
		lender: trimDeployment(decode[appsv1.Deployment](t, []byte(`{spec: {replicas: 0},
			metadata: {name: web, annotations: {evenkeel.dev/maxReplicas: "7", cpu.evenkeel.dev/targetAverageUtilization: "70"}}}`))),
	}
	if s := newScaling(f, 3, false); s == nil || s.Max != 7 {
		t.Errorf("got %+v, want a maximum of 7", s)
	}
	f.lender.Stopped = false
	if s := newScaling(f, 3, false); s != nil {
		t.Errorf("got %+v while the Deployment still runs the pods", s)
	}
}
