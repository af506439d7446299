package chaos

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/validation"
)

// feedUndecodable stores Rollouts that the CRD lets through and no Go type fits. The pods stay, and go on scaling.
func (s *stage) feedUndecodable(t *testing.T) {
	a := s.newApp(t, basic)
	for i, nonsense := range dose(undecodable[:1], undecodable) {
		a.send(a.own(), "{spec: {template: {spec: {containers: [{name: web, image: 'web:9', "+nonsense+"}]}}}}")
		a.resize(4 + i%2)
		a.await("word of "+nonsense+", and the new size", func(s scene) bool {
			return s.invalid() && s.rollout().Spec.Replicas == 4+i%2 && a.servedBy(s, 1)
		})
	}
	a.release()
	a.finish()
}

var undecodable = []string{
	"resources: {requests: {cpu: 2 cores}}",
	"resources: {limits: {memory: {much: true}}}",
	"resources: {limits: {memory: [1]}}",
}

// feedHugeAnnotations fills a workload's annotations to the API server's limit: first with a key of Evenkeel's, then with someone else's.
func (s *stage) feedHugeAnnotations(t *testing.T) {
	cases := map[string]func(*testing.T){}
	for _, of := range dose([]shape{blueGreen}, []shape{blueGreen, annotated}) {
		cases[of.name] = func(t *testing.T) {
			a := s.newApp(t, of)
			const ours = "prometheus.huge.evenkeel.dev/query"
			a.fill(ours)
			a.resize(4)
			a.awaitSize(4) // The last good keys stay in force.
			a.send(a.own(), fmt.Sprintf("{metadata: {annotations: {%s: null}}}", ours))

			a.fill("example.test/notes")
			a.release()
			a.resize(5)
			a.finish()
			a.awaitSize(5)
		}
	}
	together(t, cases)
}

func (a *app) fill(key string) {
	object := a.own()
	a.send(object, "{}") // The answer has the annotations as they are now.
	room := validation.TotalAnnotationSizeLimitB - len(key)
	if inPlace(a.shape) {
		room -= 8 << 10 // Kubernetes copies them to a ReplicaSet, beside its own, and scales no Deployment for which that fails.
	}
	for name, value := range object.GetAnnotations() {
		room -= len(name) + len(value)
	}
	a.send(object, fmt.Sprintf("{metadata: {annotations: {%s: %s}}}", key, strings.Repeat("x", room)))
}
