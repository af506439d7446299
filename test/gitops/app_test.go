package gitops_test

import (
	"fmt"
	"strings"
	"testing"
	"text/template"
)

type (
	kind       string
	strategy   string
	autoscaler string
)

const (
	rollout     kind = "Rollout"
	deployment  kind = "Deployment"
	statefulSet kind = "StatefulSet"

	// Each strategy waits once to be promoted. A Deployment with none has no release keys.
	canary    strategy = "canary"
	blueGreen strategy = "blue-green"
	// These canaries have no route and no pins. They pause when half of the pods are new, and when all are.
	halfThePods strategy = "half-the-pods"
	allPods     strategy = "all-pods"

	// Each autoscaler keeps a Deployment at 4 replicas.
	byEvenkeel autoscaler = "Evenkeel"
	byOwnHPA   autoscaler = "HPA"
)

// app is what Git says of the workload web, its Services and its route.
type app struct {
	Kind       kind
	Strategy   strategy
	Autoscaler autoscaler
	// Replicas is left out if it is 0.
	Replicas int
	// Image is the pods', ServiceLabel a label of each Service, and Path what the route matches.
	Image, ServiceLabel, Path string
	// ServiceSyncOptions are Argo CD's for each Service.
	ServiceSyncOptions string
	// SelectsTier has the Services select a second label of the pods.
	SelectsTier bool
	// PingPong has a Rollout's canary use its two Services in turn.
	PingPong bool
	// Color, if set, is in a ConfigMap whose changes are released. HasChecksum has the pod template change with it, as many charts do.
	Color       string
	HasChecksum bool
	// SpellsOutPartition has a StatefulSet's manifest set the field by which Evenkeel holds it.
	SpellsOutPartition bool
}

func newApp(kind kind, strategy strategy) app {
	return app{Kind: kind, Strategy: strategy, Replicas: 2, Image: "web:1", ServiceLabel: "1", Path: "/"}
}

// apps are the ways to release that every tool is tested with.
var apps = []app{
	newApp(rollout, canary), newApp(rollout, blueGreen), newApp(deployment, canary), newApp(deployment, blueGreen),
	newApp(deployment, canary).scaled(byEvenkeel),
}

func (a app) scaled(by autoscaler) app {
	a.Autoscaler = by
	return a
}

func (a app) String() string {
	if a.Autoscaler != "" {
		return fmt.Sprintf("%s-%s-autoscaled", a.Kind, a.Strategy)
	}
	return fmt.Sprintf("%s-%s", a.Kind, a.Strategy)
}

// Services are those in Git. Evenkeel makes the second one for a Deployment's canary.
func (a app) Services() []string {
	if a.Kind == rollout || a.Strategy == blueGreen {
		return []string{"web", "web-next"}
	}
	return []string{"web"}
}

// flags are what `evenkeel gitops` must be told of the app.
func (a app) flags() []string {
	if a.Autoscaler != "" {
		return []string{"--autoscaled=web"}
	}
	if a.SpellsOutPartition {
		return []string{"--partitioned=web"}
	}
	return nil
}

func (a app) pinKey() string {
	if a.Kind == rollout {
		return "rollouts-pod-template-hash"
	}
	return "pod-template-hash"
}

func (a app) manifests(t *testing.T) string {
	parsed, err := template.ParseFiles("testdata/app.yaml")
	must(t, err)
	var text strings.Builder
	must(t, parsed.Execute(&text, a))
	return text.String()
}

const laterName = "later"

// laterWave is a ConfigMap that must not name an image before that has been released.
func (a app) laterWave() string {
	return fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata:
  name: %s
  annotations: {argocd.argoproj.io/sync-wave: "1"}
data: {image: %q}`, laterName, a.Image)
}
