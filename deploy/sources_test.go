package deploy_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/source/catalog"
	"evenkeel.dev/evenkeel/test/harness"
)

func TestABrokerAloneGetsTheMetricsAPIAndItsEditRestartsNothing(t *testing.T) {
	render := func(values string) string {
		manifests, err := deploy.Release{Name: "evenkeel", Namespace: "platform", Values: []string{values}}.Render()
		if err != nil {
			t.Fatal(err)
		}
		return manifests
	}
	none, before, after := render(""), render("sources: {a: {redis: {address: 'a.test:1'}}}"), render("sources: {b: {redis: {address: 'b.test:1'}}}")
	for _, part := range []string{"--sources=", "a.test:1", "tokenreviews", "create, patch, delete]\n  - apiGroups: [authentication"} {
		if strings.Contains(none, part) || !strings.Contains(before, part) {
			t.Errorf("%q must be there with a source, and only then", part)
		}
	}
	const controller = "Deployment platform/evenkeel"
	was, is := objects(t, before)[controller], objects(t, after)[controller]
	if diff := cmp.Diff(was, is); was == nil || diff != "" {
		t.Errorf("the Deployment is missing, or changed:\n%s", diff)
	}
}

func TestHelmAndTheCommandLineRefuseBadSourcesAndRepeatNoPassword(t *testing.T) {
	helm := harness.Program(t, "helm")
	for values, good := range map[string]bool{
		"sources: {My_Cache: {redis: {address: 'a.test:1'}}}":                                            false,
		"prometheus: {sources: {a_b: {url: 'http://a.test'}}}":                                           false,
		"sources: {a: {redis: {address: 127.0.0.1}}}":                                                    false,
		"sources: {a: {kafka: {brokers: [a.test]}}}":                                                     false,
		"sources: {a: {redis: {address: 'redis://:hunter2@a.test:1'}}}":                                  false,
		"sources: {a: {redis: {cluster: {addresses: ['u:hunter2@a.test:1']}}}}":                          false,
		"sources: {a: {postgres: {address: 'postgres://u:hunter2@a.test/d', database: d, username: u}}}": false,
		"sources: {a: {rabbitmq: {url: 'amqp://u:hunter2@a.test', tokenFile: /t}}}":                      false,
		"sources: {a: {rabbitmq: {url: 'amqp://a.test', tokenFile: /t}}}":                                false,
		"sources: {a: {prometheus: {url: 'http://u:hunter2@a.test'}}}":                                   false,
		"sources: {a: {sqs: {region: eu-west-1, endpoint: 'https://u:hunter2/x@a.test'}}}":               false,

		`sources: {Cache: {redis: {address: '[::1]:6379'}}, b: {redis: {address: '', cluster: {addresses: ['a_b.test:1']}}},
  c: {prometheus: {url: 'http://a.test:9090/a@b'}}, d: {rabbitmq: {url: 'HTTP://[::1]:15672/a@b', tokenFile: /t}}}`: true,
		"prometheus: {url: 'http://u:p@a.test', sources: {Thanos: {url: 'https://u:p@a.test/x?y=z'}}}": true,
	} {
		command := exec.CommandContext(t.Context(), helm, "template", "evenkeel", "./evenkeel", "--values=-", "--kube-version=1.34.0")
		command.Stdin = strings.NewReader(values)
		output, err := command.CombinedOutput()
		if (err == nil) != good || !good && !strings.Contains(string(output), "schema") || strings.Contains(string(output), "hunter2") {
			t.Errorf("%s: Helm gave %v: %.400s", values, err, output)
		}
		release := deploy.Release{Name: "evenkeel", Values: []string{values}}
		if _, err = catalog.OfRelease(release); err == nil {
			_, err = release.Render()
		}
		if (err == nil) != good || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: got %v", values, err)
		}
	}
}
