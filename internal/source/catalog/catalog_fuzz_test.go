package catalog_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/source/catalog"
)

func FuzzSources(f *testing.F) {
	f.Add(cache)
	f.Add("Bus:\n  nats: {address: 'nats.test:4222', tls: {}}\n  namespaces: [shop, '2048']\n---\n")
	f.Add("log: {kafka: {brokers: [a.test:9092], sasl: {mechanism: PLAIN, username: u, passwordFile: /p}}}")
	f.Add("db: {postgres: {address: db.test:5432, database: shop, username: u, passwordFile: /p}}")
	f.Add("mq: {rabbitmq: {url: 'https://mq.test', vhost: shop, username: u, passwordFile: /p}}\nq: {sqs: {region: eu-west-1}}")
	f.Add("a: &a {prometheus: {url: 'http://prom.test/x?y=1', headers: [{name: X-Tenant, value: shop}]}}\nb: *a")
	f.Fuzz(func(t *testing.T, text string) {
		sources, err := catalog.OfValues("", nil, []byte(text))
		if err != nil || len(sources) == 0 {
			return
		}
		checkUsable(t, sources)
		// The chart writes the file anew from its values, and the controller must read the same from that.
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		rewritten, err := yaml.JSONToYAML(asJSON)
		if err != nil {
			t.Skip("Helm cannot write it")
		}
		again, err := catalog.OfValues("", nil, rewritten)
		if diff := cmp.Diff(sources, again); err != nil || diff != "" {
			t.Errorf("once rewritten: %v (-first +again):\n%s", err, diff)
		}
	})
}

func FuzzPrometheusSources(f *testing.F) {
	f.Add("Thanos: {url: 'https://thanos.test', bearerTokenFile: /t, namespaces: [shop]}")
	f.Add("a: {url: 'http://a.test', oauth2: {tokenUrl: 'https://id.test', clientId: c, clientSecretFile: /s, scopes: [read]}}")
	f.Add("a: {url: 'https://a.test', sigv4: {region: eu-west-1}}\nb: {url: 'http://b.test', basicAuth: {username: u, passwordFile: /p}}")
	f.Fuzz(func(t *testing.T, text string) {
		if sources, err := catalog.ParsePrometheus([]byte(text)); err == nil {
			checkUsable(t, sources)
		}
	})
}

func checkUsable(t *testing.T, sources catalog.Catalog) {
	t.Helper()
	for name, entry := range sources {
		if faults := validation.IsDNS1123Label(name); len(faults) > 0 {
			t.Errorf("the name %q: %s", name, strings.Join(faults, "; "))
		}
		if err := entry.Config.Validate(); err != nil || entry.Kind.Name == "" {
			t.Errorf("%s is of kind %q: %v", name, entry.Kind.Name, err)
		}
		if entry.Namespaces != nil && len(entry.Namespaces) == 0 {
			t.Errorf("%s has an empty list of namespaces", name)
		}
	}
}
