package config

import (
	"encoding/json"
	"testing"

	"evenkeel.dev/evenkeel/internal/annotation"
)

// FuzzEntry adds one key to a sound ConfigMap, whose other entries must go on working.
func FuzzEntry(f *testing.F) {
	f.Add("service.webhook.x", "{url: 'http://hook.test/$token', headers: [{name: a, value: $token}]}")
	f.Add("service.email.x", "{host: mail.test, port: 587, from: a@shop.test, password: $token}")
	f.Add("service.opsgenie.x", "{apiUrl: api.test, apiKeys: {team: $token}}")
	f.Add("template.x", "message: '{{.rollout.metadata.name | upper | trunc 2}}'\nslack: {attachments: '[{{range until 2}}{{.}}{{end}}]'}")
	f.Add("template.x", "webhook: {hook: {method: POST, body: '{{toJson (dict \"a\" .recipient)}}'}}\nalertmanager: {labels: {a: b}}")
	f.Add("trigger.x", `[{when: "rollout.status.phase in ['Degraded'] && len(rollout.metadata.name) > 2", oncePer: rollout.metadata.name, send: [done]}]`)
	f.Add("subscriptions", "[{recipients: [slack:a, hook], triggers: [on-degraded], selector: 'team in (a)'}]")
	f.Add("defaultTriggers.slack", "[on-degraded]")
	secret := Secret{"token": []byte("hunter2"), "slack-token": []byte("xoxb")}
	snapshot := Snapshot{Rollout: json.RawMessage(`{"metadata":{"name":"web"},"status":{"phase":"Degraded"}}`)}
	f.Fuzz(func(t *testing.T, key, text string) {
		if _, replaces := soundData[key]; replaces {
			return
		}
		c := sound(map[string]string{key: text})
		c.CheckServices(secret)
		c.Subscriptions(map[string]string{"team": "a"}, nil)
		variables, err := snapshot.Variables(secret)
		if err != nil {
			t.Fatal(err)
		}
		for _, conditions := range c.Triggers {
			for _, condition := range conditions {
				if holds, err := condition.Holds(variables); holds && err != nil {
					t.Errorf("%q holds, though it fails: %v", condition.When, err)
				}
				condition.Period(variables)
			}
		}
		for name := range c.Templates {
			_, _ = c.Render([]string{name}, snapshot, secret, annotation.Destination{Service: "hook"}) // It may fail, but must return.
		}
		m, err := c.Render([]string{"done"}, snapshot, secret, annotation.Destination{Service: "hook"})
		if _, serves := c.Services["hook"]; err != nil || m.Text != "web is done" || !serves || len(c.Triggers["on-degraded"]) != 1 {
			t.Errorf("the other entries are harmed: %+v, %v, %q", m, err, c.Faults)
		}
	})
}

func FuzzSubscriptions(f *testing.F) {
	f.Add("subscribe.on-degraded.slack", "a; b;a")
	f.Add("subscribe.hook", "")
	f.Add("subscriptions", "[{trigger: [on-degraded, on-x], destinations: [{service: slack, recipients: [a, b]}, {service: hook}]}]")
	c := sound(map[string]string{"defaultTriggers": "[on-degraded]"})
	f.Fuzz(func(t *testing.T, key, value string) {
		seen := map[Subscription]bool{}
		for _, s := range c.Subscriptions(nil, map[string]string{prefix + key: value}) {
			if err := c.cannotServe(s); err != nil || seen[s] || len(seen) == maxSubscriptions {
				t.Fatalf("%+v is there twice, past the limit or cannot be served: %v", s, err)
			}
			seen[s] = true
		}
	})
}
