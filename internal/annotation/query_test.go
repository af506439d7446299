package annotation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"evenkeel.dev/evenkeel/internal/source"
)

// brokers has no Prometheus.
var brokers = Sources{Namespace: "shop", ByName: map[string]Source{
	"cache":  {Kind: source.Kind{Name: "Redis", Family: source.Queue, Consumers: source.OptionalConsumer}},
	"events": {Kind: source.Kind{Name: "Kafka", Family: source.Queue, Consumers: source.RequiredConsumer}, Namespaces: []string{"bank", "shop"}},
	"ledger": {Kind: source.Kind{Name: "Redis", Family: source.Queue}, Namespaces: []string{"bank"}},
	"mail":   {Kind: source.Kind{Name: "RabbitMQ", Family: source.Queue}},
	"orders": {Kind: source.Kind{Name: "PostgreSQL", Family: source.SQL}},
}}

const (
	eachJob = "queue.jobs/targetAverageValue=5"
	onCache = "queue.jobs/source=cache"
	eachRow = "sql.rows/targetAverageValue=5"
	onDB    = "sql.rows/source=orders"
)

func parseWith(sources Sources, lines ...string) (*Autoscaling, Faults) {
	return Parse(Input{Sources: sources, Keys: keys(append(lines, most)...)})
}

func TestQueueAndSQLQueries(t *testing.T) {
	const count = "SELECT count(*) FROM jobs WHERE state = 'new' -- it's (open"
	settings, faults := parseWith(brokers, "minReplicas=0", "fallbackReplicas=2", eachJob, onCache,
		"queue.lag/source=Events", "queue.lag/queue={Shop}:Orders", "queue.lag/consumer=Billing", "queue.lag/targetAverageValue=1k", "queue.lag/wakeAbove=3",
		onDB, "sql.rows/targetValue=2", "sql.rows/onEmpty=zero", "sql.rows/query="+count+"\n")
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	want := []Query{
		{Name: "jobs", Source: "cache", Kind: source.Queue, Question: source.Question{Queue: "jobs"}},
		{Name: "lag", Source: "events", Kind: source.Queue, Question: source.Question{Queue: "{Shop}:Orders", Consumer: "Billing"}, WakeAbove: 3},
		{Name: "rows", Source: "orders", Kind: source.SQL, Question: source.Question{Text: count}, EmptyIsZero: true},
	}
	if diff := cmp.Diff(want, settings.Queries, cmpopts.IgnoreFields(Query{}, "Target")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	recorded, _ := Parse(Input{Keys: settings.Resolved, Sources: Sources{Unknown: true}})
	if diff := cmp.Diff(settings.Queries, recorded.Queries); diff != "" {
		t.Errorf("as last good settings (-want +got):\n%s", diff)
	}
}

func TestEachMistakeWithASourceGetsOneMessage(t *testing.T) {
	for want, lines := range map[string][]string{
		`queue.jobs.evenkeel.dev/source is missing; use one of cache, events, mail`:       {eachJob},
		`"cahce" is not a choice here; did you mean "cache"?`:                             {eachJob, "queue.jobs/source=cahce"},
		`"redis:6379" is not the name of a source`:                                        {eachJob, "queue.jobs/source=redis:6379"},
		`"ledger" is not open to namespace shop`:                                          {eachJob, "queue.jobs/source=ledger"},
		`"orders" is a source of kind PostgreSQL, which takes sql keys; use one of cache`: {eachJob, "queue.jobs/source=orders"},
		`"cache" is a source of kind Redis, which takes queue keys; use one of orders`:    {eachRow, "sql.rows/source=cache", "sql.rows/query=SELECT 1"},
		`queue.jobs.evenkeel.dev/consumer is missing; Kafka counts`:                       {eachJob, "queue.jobs/source=events"},
		`consumer: "a" means nothing to RabbitMQ`:                                         {eachJob, "queue.jobs/source=mail", "queue.jobs/consumer=a"},
		`queue: "" is empty`:                                              {eachJob, onCache, "queue.jobs/queue="},
		`is not a name; write one line`:                                   {eachJob, onCache, "queue.jobs/queue=a\nb"},
		`"${QUEUE}" has a variable that no template`:                      {eachJob, onCache, "queue.jobs/queue=${QUEUE}"},
		`targetAverageValue is missing; set it to the number of messages`: {onCache},
		`has the unknown field "targetValue"`:                             {onCache, "queue.jobs/targetValue=5"},
		`has the unknown field "onEmpty"`:                                 {eachJob, onCache, "queue.jobs/onEmpty=zero"},
		`sql.rows.evenkeel.dev/query is missing; set it to a SELECT`:      {eachRow, onDB},
		`has quotes as part of the value`:                                 {eachRow, onDB, `sql.rows/query="SELECT 1"`},
		`has the same metric name as prometheus.rps.evenkeel.dev/query`:   {query, each, "queue.rps/source=cache", "queue.rps/targetAverageValue=1"},
		// With no Prometheus, its queries are kube-metrics-adapter's.
		`wakeAbove: "1" works only when Evenkeel runs the query itself`:   {query, each, "prometheus.rps/wakeAbove=1"},
		`minReplicas: "0" works only when Evenkeel runs the query itself`: {query, each, eachJob, onCache, "minReplicas=0"},
	} {
		if _, faults := parseWith(brokers, lines...); len(faults) != 1 || !strings.Contains(faults[0].String(), want) {
			t.Errorf("%q: got %v, want %s", lines, faults, want)
		}
	}
}

func TestWhatAnInstallLacks(t *testing.T) {
	limited := Sources{Namespace: "shop", ByName: map[string]Source{
		DefaultSource: {Kind: source.Kind{Family: source.Prometheus}, Namespaces: []string{"bank"}},
	}}
	for _, c := range []struct {
		sources Sources
		lines   []string
		want    string
	}{
		{Sources{}, []string{eachJob, onCache}, "has no source for queue keys, so ask the administrator"},
		{Sources{Unknown: true}, []string{eachJob}, "source is missing; set it to the name"},
		{brokers.For(""), []string{eachJob, "queue.jobs/source=ledger"}, "is not open"},
		{limited, []string{query, each}, "there is no default Prometheus for this namespace"},
		{limited, []string{query, each, "prometheus.rps/source=default"}, "is not open to namespace shop"},
		{limited.For("bank"), []string{query, each}, "[]"},
		{brokers, []string{query, each, eachJob, onCache}, "[]"},
	} {
		if _, faults := parseWith(c.sources, c.lines...); !strings.Contains(fmt.Sprint(faults), c.want) {
			t.Errorf("%q: got %v, want %s", c.lines, faults, c.want)
		}
	}
}
