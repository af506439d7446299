package gitops_test

import "testing"

func TestArgoCD(t *testing.T) {
	argo := startArgoCD(t, false)
	testTool(t, argo, "")
	t.Run("settings", func(t *testing.T) { testArgoCDSettings(t, argo) })
}

// Only a Deployment's verdict depends on the optional health check.
func TestArgoCDHealthCheck(t *testing.T) {
	argo := startArgoCD(t, true)
	for _, strategy := range []strategy{canary, blueGreen, allPods} {
		parallel(t, string(strategy), func(t *testing.T) { testReleases(t, argo, newApp(deployment, strategy)) })
	}
	parallel(t, "a Deployment without release keys", func(t *testing.T) {
		s := install(t, setUp{tool: argo, app: newApp(deployment, "")})
		s.app.Image = "does-not-exist:1"
		s.push()
		s.await(s.says(progressing))
		s.rests(s.says(progressing))
		s.deployment().patch(t, `{"spec":{"progressDeadlineSeconds":1}}`)
		s.await(s.says(failed))
		s.deployment().patch(t, `{"spec":{"paused":true}}`)
		s.await(s.says(suspended))
	})
}

func TestKustomization(t *testing.T) {
	tool := kustomization{startFlux(t)}
	testTool(t, tool, "")
	t.Run("settings", func(t *testing.T) { testKustomizationSettings(t, tool) })
}

func TestHelmRelease(t *testing.T) {
	tool := helmRelease{startFlux(t)}
	// While an upgrade waits for a release, the controller does nothing else for that HelmRelease.
	testTool(t, tool, "spec: {upgrade: {disableWait: true}}")
	t.Run("settings", func(t *testing.T) { testHelmReleaseSettings(t, tool) })
}

// testTool runs what every tool must pass. toSyncInMidRelease is a merge patch that lets it act during a release.
func testTool(t *testing.T, tool tool, toSyncInMidRelease string) {
	t.Run("releases", func(t *testing.T) {
		parallel(t, "Deployment-without-settings", func(t *testing.T) { testNoSettings(t, tool) })
		for _, app := range apps {
			parallel(t, app.String(), func(t *testing.T) { testReleases(t, tool, app) })
			parallel(t, app.String()+"-sync-in-mid-release", func(t *testing.T) {
				testSyncInMidRelease(t, setUp{tool: tool, app: app, flags: app.flags(), override: toSyncInMidRelease})
			})
		}
		parallel(t, "configuration", func(t *testing.T) { testConfiguration(t, tool, false) })
		parallel(t, "configuration-with-a-checksum", func(t *testing.T) { testConfiguration(t, tool, true) })
		parallel(t, "StatefulSet", func(t *testing.T) { testStatefulSet(t, tool, false) })
		parallel(t, "StatefulSet-with-a-partition", func(t *testing.T) { testStatefulSet(t, tool, true) })
	})
}

func parallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}
