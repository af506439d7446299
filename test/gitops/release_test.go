package gitops_test

import (
	"slices"
	"testing"
)

// testReleases takes an app through install, a good release, an aborted one and a revert.
// Each commit also changes a label of the Services, as a new version of a chart does, so the tool applies those too.
func testReleases(t *testing.T, tool tool, app app) {
	s := install(t, setUp{tool: tool, app: app, hasLaterWave: true, flags: app.flags()})
	s.await(s.laterWaveHas("web:1"), s.serves("web:1"))
	s.rests(s.laterWaveHas("web:1"), s.serves("web:1"))

	if app.Autoscaler != "" {
		s.await(s.isScaled)
		counts := s.recordReplicas()
		t.Cleanup(func() {
			if got := counts.all(); !slices.Equal(got, []int64{4}) {
				t.Errorf("the Deployment has had the counts %v, want only the autoscaler's 4", got)
			}
		})
	}

	t.Log("a good release")
	s.app.Image, s.app.ServiceLabel = "web:2", "2"
	s.push()
	s.await(s.isPaused, s.says(tool.atPause(s)), s.servicesAreLabelled)
	s.rests(s.isPaused, s.says(tool.atPause(s)), s.laterWaveHas("web:1"), s.weightsWere(0, 25), s.keptPins)
	s.run("promote")
	s.await(s.says(healthy), s.laterWaveHas("web:2"), s.serves("web:2"))
	s.rests(s.serves("web:2"), s.keptPins)

	t.Log("an aborted release")
	s.app.Image, s.app.ServiceLabel = "web:3", "3"
	s.push()
	s.await(s.isPaused, s.says(tool.atPause(s)))
	s.run("abort")
	s.await(s.says(failed), s.serves("web:2"))
	// A Kustomization is progressing for a moment each time that it looks again.
	s.rests(s.says(failed, progressing), s.laterWaveHas("web:2"), s.serves("web:2"), s.keptPins)
	s.await(s.says(failed))

	t.Log("a revert")
	s.app.Image, s.app.ServiceLabel = "web:2", "2"
	s.push()
	s.await(s.says(healthy), s.servicesAreLabelled)
	s.rests(s.laterWaveHas("web:2"), s.serves("web:2"), s.keptPins)

	if app.Strategy == canary {
		t.Log("a change to the route")
		s.app.Path = "/shop"
		s.push()
		s.await(s.says(healthy), s.routeMatches("/shop"))
	}

	t.Log("drift")
	s.drift()
	s.rests(s.serves("web:2"), s.keptPins)
	s.await(s.says(healthy))
}

// testSyncInMidRelease has the tool apply a commit and repair drift while a release is paused.
// With a later wave, Argo CD would do neither until the release had ended.
func testSyncInMidRelease(t *testing.T, in setUp) {
	s := install(t, in)
	s.startRelease()
	undisturbed := all(s.isPaused, s.serves("web:1"), s.weightsWere(0, 25), s.keptPins)

	s.app.ServiceLabel = "2"
	s.push()
	s.await(s.servicesAreLabelled)
	s.rests(undisturbed)
	s.drift()
	s.rests(undisturbed)

	s.run("promote")
	s.await(s.says(healthy), s.serves("web:2"))
	must(t, s.keptPins())
}

// testNoSettings shows that a tool judges an annotated Deployment rightly as it comes.
func testNoSettings(t *testing.T, tool tool) {
	// A Kustomization judges nothing unless it is told to wait.
	in := setUp{tool: tool, app: newApp(deployment, halfThePods), noSettings: true}
	if _, ok := tool.(kustomization); ok {
		in.override = "spec: {wait: true}"
	}
	s := install(t, in)
	s.rests(s.serves("web:1"))
	s.startRelease()
	s.await(s.says(progressing))
	s.rests(s.says(progressing))
	s.run("abort")
	s.await(s.says(failed), s.serves("web:1"))
	s.app.Image = "web:1"
	s.push()
	s.await(s.says(healthy))
	s.rests(s.serves("web:1"))
}
