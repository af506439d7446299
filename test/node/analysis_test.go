package node_test

import (
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// smokeTest passes if the Job's container gets the Secret's value, and reaches the Service by its name.
const smokeTest = `
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: smoke-test}
spec:
  args:
    - {name: token, valueFrom: {secretKeyRef: {name: smoke-test, key: token}}}
  metrics:
    - name: smoke-test
      provider:
        job:
          spec:
            backoffLimit: 0
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: test
                    image: busybox:1
                    imagePullPolicy: Never
                    env: [{name: HEADER, value: "Bearer {{args.token}}"}]
                    command: [/busybox, sh, -c]
                    args:
                      - /busybox wget -q -O - http://web && printf '%s|%s' "$HEADER" "$0" | /busybox sha256sum | /busybox grep ^DIGEST
                      - "{{args.token}}"
`

func TestAJobGetsItsSecretFromTheKubelet(t *testing.T) {
	needEvenkeel(t)
	const token = `open $(HOME) $$ sesame` // The kubelet expands such text in a manifest, and must not in a Secret.
	digest := run(t, `printf 'Bearer %s|%s' "$TOKEN" "$TOKEN" | sha256sum`, "TOKEN="+token)[:64]
	setToken := func(a *app, value string) {
		cluster.Apply(t, a.Namespace, `{apiVersion: v1, kind: Secret, metadata: {name: smoke-test}, stringData: {token: "`+value+`"}}`)
	}
	a := newApp(t)
	a.addService("web")
	setToken(a, token)
	cluster.Apply(t, a.Namespace, strings.Replace(smokeTest, "DIGEST", digest, 1))
	a.deploy(2, harness.Keys{steps: "50%, analysis smoke-test"})

	a.release("VERSION=2")
	a.run("evenkeel wait deployment/web")
	stored := a.run("kubectl get jobs,pods,analysisruns,rollouts,events --output yaml")
	if !strings.Contains(stored, "kind: Job") || strings.Contains(stored+evenkeelLogs(t), "sesame") {
		t.Errorf("want a Job, and the Secret in no object or log:\n%s", stored)
	}

	setToken(a, "wrong")
	a.release("VERSION=3")
	a.awaitAbort(`Metric "smoke-test" failed`)
}

// The templates and the ServiceMonitor are those of examples/analysis, unchanged.
func TestPrometheusJudgesARevisionByItsLabel(t *testing.T) {
	needPrometheus(t)
	for _, test := range []struct{ name, env, abortedBy string }{
		{name: "good"},
		{name: "failing", env: "ERROR_RATE=0.3", abortedBy: `Metric "error-rate" failed`},
		{name: "slow", env: "DELAY=2s", abortedBy: `Metric "latency" failed`},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.addService("web")
			a.run("kubectl apply -f examples/analysis/error-rate.yaml -f examples/analysis/latency.yaml")
			a.deploy(2, harness.Keys{steps: "50%, analysis error-rate, analysis latency"})
			keepAsking(t, 250*time.Millisecond, a.request("web"))

			a.release("VERSION=2 " + test.env)
			if test.abortedBy == "" {
				a.run("evenkeel wait deployment/web")
				a.awaitOnly("web", "version 2")
				return
			}
			a.awaitAbort(test.abortedBy)
			a.awaitOnly("web", "version 1")
		})
	}
}
