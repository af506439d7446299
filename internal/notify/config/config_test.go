package config

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
)

const prefix = "notifications.argoproj.io/"

var soundData = map[string]string{
	"service.slack":                "token: $slack-token",
	"service.webhook.hook":         "url: http://hook.test",
	"template.done":                "message: '{{.rollout.metadata.name}} is done'",
	"trigger.on-rollout-completed": "[{send: [done]}]",
	"trigger.on-degraded":          `[{when: "rollout.status.phase == 'Degraded'", send: [done]}]`,
}

// sound returns a configuration without faults, with further keys laid over it.
func sound(more map[string]string) *Config {
	data := maps.Clone(soundData)
	maps.Copy(data, more)
	return Parse("argo", false, data)
}

func TestAFaultyEntryDisablesOnlyItself(t *testing.T) {
	if faults := sound(map[string]string{"context": "anything"}).Faults; faults != nil {
		t.Fatalf("a sound configuration has the faults %q", faults)
	}
	laughs := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c <= 'k'; c++ {
		laughs += fmt.Sprintf("%c: &%[1]c [%s]\n", c, strings.Repeat(fmt.Sprintf("*%c, ", c-1), 9))
	}
	for _, c := range []struct{ key, value, want string }{
		{"service.awssqs", "queue: q", `no service of type "awssqs"`},
		{"service.slack.a.b", "token: t", "no dot in the name"},
		{"service.webhook.slack", "url: http://hook.test", `another service is named "slack"`},
		{"service.slack.bad", "token: hunter2: x", "not a YAML map"},
		{"service.webhook.retrying", "{url: 'http://hook.test', retryMax: 9}", "retryMax"},
		{"template.bad", "message: '{{.rollout'", "is disabled"},
		{"template.bad", "message: '{{env \"HOME\"}}'", `"env"`},
		{"template.bad", laughs, "is disabled"},
		{"trigger.bad", "when: true", "must be a list"},
		{"trigger.bad", "[{when: 'a ==', send: [done]}]", "entry 1: when does not compile"},
		{"trigger.bad", "[{when: 'true', oncePer: ')', send: [done]}]", "oncePer does not compile"},
		{"trigger.bad", "[{when: 'true'}]", "names no template"},
		{"trigger.bad", "[{when: 'true', send: [dnoe]}]", `no template "dnoe"`},
		{"trigger.bad", "[{when: '" + strings.Repeat("a", 5000) + "', send: [done]}]", "longer than 4096 bytes"},
		{"trigger.bad", "[" + strings.Repeat("{when: time, send: [done]}, ", 21) + "]", "more than 20 entries"},
		{"trigger.bad", "[{when: 'rollout.staus.abort', send: [done]}]", "names rollout.staus, which does not exist"},
		{"trigger.bad", "[{when: 'let s = rollout.status; s.abort', oncePer: app.metadata.name, send: [done]}]", "names app,"},
		{"trigger.on-rollout-complete", "[{send: [done]}]", "never sends"},
		{"triggers.on-x", "[]", "is ignored"},
		{"defaultTriggers", "on-degraded", "must be a list"},
		{"subscriptions", "[{recipients: [slack:a], triggers: [on-degraded], selector: '=='}]", "entry 1 is disabled"},
		{"subscriptions", "[{recipients: [" + strings.Repeat("hook, ", 100) + "], triggers: [" + strings.Repeat("on-degraded, ", 51) + "]}]", "past the limit of 5000"},
		{"subscriptions", "[{recipients: [slak:a], triggers: [on-degraded]}]", `no service "slak"`},
	} {
		parsed := sound(map[string]string{c.key: c.value})
		if got := fmt.Sprint(parsed.Faults); len(parsed.Faults) != 1 || parsed.Faults[0].Key != c.key || !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %.60q has the faults %s, want one with %q", c.key, c.value, got, c.want)
		}
		if got := parsed.Subscriptions(nil, map[string]string{prefix + "subscribe.on-degraded.slack": "a"}); len(got) != 1 {
			t.Errorf("%s disables the other entries", c.key)
		}
	}
}

func TestSubscriptions(t *testing.T) {
	c := sound(map[string]string{
		"defaultTriggers":      "[on-degraded, on-rollout-completed]",
		"defaultTriggers.hook": "[on-degraded]",
		"subscriptions":        "[{recipients: ['slack:team:a'], selector: team=a}, {recipients: [hook], triggers: [on-degraded], selector: team=b}]",
	})
	for _, row := range []struct{ team, key, value, want, fault string }{
		{"", "subscribe.on-degraded.slack", " a ;b;a;", "on-degraded slack:a, on-degraded slack:b", ""},
		{"", "subscribe.on-degraded.hook", "", "on-degraded hook", ""},
		{"", "subscribe.slack", "a", "on-degraded slack:a, on-rollout-completed slack:a", ""},
		{"", "subscribe.hook", "", "on-degraded hook", ""},
		{"", "subscriptions", "[{trigger: [on-degraded], destinations: [{service: slack, recipients: [a, b]}]}]", "on-degraded slack:a, on-degraded slack:b", ""},
		{"", "subscriptions", "[{destinations: [{service: hook, recipients: ['']}]}]", "on-degraded hook", ""},
		{"a", "other", "", "on-degraded slack:team:a, on-rollout-completed slack:team:a", ""},
		{"b", "subscribe.hook", "", "on-degraded hook", ""},
		{"", "subscribe.on-typo.slack", "a", "", `no trigger "on-typo"`},
		{"", "subscribe.on-degraded.slak", "a", "", `no service "slak" in ConfigMap argo/argo-rollouts-notification-configmap; it has hook, slack`},
		{"", "subscribe.on.degraded.slack", "a", "", "no dot in either name"},
		{"", "subscriptions", "slack: a", "", "must be a list"},
		{"", "subscriptions", "[{destinations: [{service: hook}]}]", "", "has no recipients"},
	} {
		annotations := map[string]string{prefix + row.key: row.value}
		var got []string
		for _, s := range c.Subscriptions(map[string]string{"team": row.team}, annotations) {
			got = append(got, fmt.Sprint(s.Trigger, " ", s.Destination))
		}
		faults := Set{c}.Check(annotations)
		if strings.Join(got, ", ") != row.want || (row.fault == "") != (faults == nil) || !strings.Contains(fmt.Sprint(faults), row.fault) {
			t.Errorf("%+v: got %q, with the faults %s", row, got, faults)
		}
	}
}

func TestSubscriptionsAreBounded(t *testing.T) {
	var recipients []string
	for i := range 20000 {
		recipients = append(recipients, fmt.Sprint(i))
	}
	annotations := map[string]string{prefix + "subscribe.on-degraded.slack": strings.Join(recipients, ";")}
	if got, faults := sound(nil).Subscriptions(nil, annotations), (Set{sound(nil)}).Check(annotations); len(got) != maxSubscriptions || len(faults) != 1 {
		t.Errorf("got %d subscriptions, with the faults %s", len(got), faults)
	}
}

func TestATenantsServiceComesFirstAndIsNotMixedWithTheAdministratorsTriggers(t *testing.T) {
	tenant := Parse("shop", true, map[string]string{"service.slack": "token: t", "service.pagerdutyv2": "serviceKeys: {shop: k}", "service.webex": "{}"})
	set := Set{tenant, sound(nil)}
	for name, want := range map[string]string{"slack": "shop slack", "hook": "argo hook", "pagerduty": "shop pagerdutyv2"} {
		if in, service, err := set.Find(name); err != nil || in.Namespace+" "+service.Name != want {
			t.Errorf("%s: got %+v (%v), want %s", name, service, err, want)
		}
	}
	if _, _, err := set.Find("webex"); !strings.Contains(fmt.Sprint(err), `no service of type "webex"`) {
		t.Errorf("an unsupported service gives %v", err)
	}
	if faults := set.Check(map[string]string{prefix + "subscribe.on-degraded.pagerdutyv2": "shop"}); len(faults) != 1 {
		t.Errorf("a trigger of one ConfigMap with a service of the other has the faults %s", faults)
	}
}

func TestSecretsAreFilledInAsText(t *testing.T) {
	c := sound(map[string]string{"service.webhook.hook": "{url: $url, headers: [{name: A, value: 'Bearer $to-ken.x $unknown'}], basicAuth: {password: $ecret}}"})
	secret := Secret{"url": []byte("http://hook.test"), "to-ken": []byte("a\": $url\n"), "slack-token": []byte("t")}
	want := `{"basicAuth":{"password":"$ecret"},"headers":[{"name":"A","value":"Bearer a\": $url\n.x $unknown"}],"url":"http://hook.test"}`
	if diff := cmp.Diff(want, string(c.Services["hook"].Options(secret))); diff != "" {
		t.Error(diff)
	}
	if got := fmt.Sprint(c.CheckServices(secret)); !strings.Contains(got, "the option basicAuth and headers names a key") || strings.Contains(got, "$ecret") {
		t.Errorf("the faults are %s", got)
	}
}

func TestConditions(t *testing.T) {
	snapshot := Snapshot{
		Rollout: []byte(`{"metadata": {"creationTimestamp": "2020-01-01T00:00:00Z"}, "spec": {"replicas": 3}, "status": {"conditions": [{"type": "A"}]}}`),
		Runs:    []byte(`[{"status": {"phase": "Failed"}}]`),
	}
	variables, err := snapshot.Variables(Secret{"key": []byte("value")})
	if err != nil {
		t.Fatal(err)
	}
	for when, want := range map[string]string{
		"rollout.spec.replicas == 3":                                                   "true <nil>",
		"any(rollout.status.conditions, {.type == 'A'})":                               "true <nil>",
		"analysisRuns[0].status.phase in ['Failed']":                                   "true <nil>",
		"rollout.status.canary?.weights != nil":                                        "false <nil>",
		"rollout.status.canary.weights != nil":                                         "false cannot fetch weights from <nil>",
		"rollout.spec.replicas":                                                        "false yields int64, not bool",
		"len(secrets.key) == 5":                                                        "true <nil>",
		"all(1..9999, {all(1..999, {all(1..999, {true})})})":                           "false ",
		"time.Now().Sub(time.Parse(rollout.metadata.creationTimestamp)).Minutes() > 5": "true <nil>",
	} {
		if holds, err := (Condition{When: when}).Holds(variables); !strings.HasPrefix(fmt.Sprintf("%t %v", holds, err), want) {
			t.Errorf("%s: got %t (%v), want %s", when, holds, err, want)
		}
	}
}

func TestNumbersHaveTheTypeThatArgoGivesThem(t *testing.T) {
	c := sound(map[string]string{"template.type": `message: '{{printf "%T" .rollout.n}} {{.serviceType}} {{.recipient}}'`})
	for ofEvent, want := range map[bool]string{true: "float64 hook a", false: "int64 hook a"} {
		got, err := c.Render([]string{"type"}, Snapshot{Rollout: []byte(`{"n": 1}`), OfEvent: ofEvent}, nil, annotation.Destination{Service: "hook", Recipient: "a"})
		if err != nil || got.Text != want {
			t.Errorf("got %q (%v), want %q", got.Text, err, want)
		}
	}
}

func TestTriggerOf(t *testing.T) {
	for reason, want := range map[event.Reason]string{
		"RolloutStepCompleted": "on-rollout-step-completed", "PatchingALBIngress": "on-patching-alb-ingress", "Updated VirtualService": "on-updated-virtual-service",
	} {
		if got := TriggerOf(reason); got != want {
			t.Errorf("%s: got %s, want %s", reason, got, want)
		}
	}
}
