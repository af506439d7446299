package keda

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// scalers translate the types of trigger that have an equivalent.
var scalers = map[string]func(*trigger){
	"cpu": (*trigger).resource, "memory": (*trigger).resource,
	"cron":       (*trigger).cron,
	"prometheus": (*trigger).prometheus,
	"postgresql": (*trigger).postgres,
	"kafka":      (*trigger).kafka, "apache-kafka": (*trigger).kafka,
	"rabbitmq":       (*trigger).rabbitMQ,
	"nats-jetstream": (*trigger).jetStream,
	"aws-sqs-queue":  (*trigger).sqs,
	"redis":          (*trigger).redisList, "redis-sentinel": (*trigger).redisList, "redis-cluster": (*trigger).redisList,
	"redis-streams": (*trigger).redisStream, "redis-sentinel-streams": (*trigger).redisStream, "redis-cluster-streams": (*trigger).redisStream,
}

// trigger is one trigger while it is translated.
type trigger struct {
	*translator
	triggerSpec
	// field is its path in the ScaledObject.
	field          string
	authentication Authentication
	// used has the parameters that have been carried over or named. Whatever is left at the end is a Gap.
	used map[string]bool
	// unusable is set once it is clear that the trigger yields no keys.
	unusable bool
}

// podIdentity stands in used for the pod identity of a TriggerAuthentication.
const podIdentity = "podIdentity"

func (t *translator) trigger(index int) {
	g := &trigger{translator: t, triggerSpec: t.spec.Triggers[index], field: fmt.Sprintf("spec.triggers[%d]", index), used: map[string]bool{}}
	translate, known := scalers[g.Type]
	if !known {
		t.lose(g.field, "has the type %q, for which Evenkeel has no source. If Prometheus has that number, scale on a query", g.Type)
		return
	}
	g.findAuthentication()
	translate(g)
	if g.UseCachedMetrics {
		t.note(g.field+".useCachedMetrics", "is not needed: Evenkeel always answers the HPA from its last reading")
	}
	for _, name := range slices.Sorted(maps.Keys(g.Metadata)) {
		if !g.used[name] {
			t.lose(g.field+".metadata."+name, "has no equivalent")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.authentication.entries)) {
		if !g.used[name] {
			t.lose(g.authenticationField(name), "has no equivalent")
		}
	}
	if g.authentication.identity != "" && !g.used[podIdentity] {
		t.lose(g.authenticationField(podIdentity), "is %q, which Evenkeel cannot use for this server", g.authentication.identity)
	}
}

func (g *trigger) findAuthentication() {
	if g.AuthenticationRef == nil {
		return
	}
	ref := Ref{Kind: cmp.Or(g.AuthenticationRef.Kind, TriggerAuthentication), Name: g.AuthenticationRef.Name}
	if ref.Kind != ClusterTriggerAuthentication {
		ref.Namespace = g.in.Object.GetNamespace()
	}
	var found bool
	if g.authentication, found = g.in.Authentications[ref]; !found {
		g.lose(g.field+".authenticationRef", "names %s %q, which is missing or could not be read, so the source may lack settings", ref.Kind, ref.Name)
	}
}

// drop records why the trigger yields no keys.
func (g *trigger) drop(field, why string, args ...any) {
	g.lose(field, why, args...)
	g.unusable = true
}

// text returns a parameter that goes into an annotation, and so must be readable.
func (g *trigger) text(p parameter) string {
	if p.hidden {
		g.drop(p.field, "is in %s, which is not read. Write it in the trigger's metadata, and run this again", p.origin)
	}
	return p.value
}

func (g *trigger) required(name string) parameter {
	p := g.get(name)
	if g.text(p) == "" && !p.hidden {
		g.drop(p.field, "is missing")
	}
	return p
}

// flag reads a parameter that is true or false.
func (g *trigger) flag(name string, byDefault bool) bool {
	p := g.get(name)
	if g.text(p) == "" {
		return byDefault
	}
	value, err := strconv.ParseBool(strings.TrimSpace(p.value))
	if err != nil {
		g.lose(p.field, "is neither true nor false")
		return byDefault
	}
	return value
}

// onlyIf accepts a flag that says what Evenkeel does anyway, which is also KEDA's default.
func (g *trigger) onlyIf(name string, ours bool, difference string) {
	if g.flag(name, ours) != ours {
		g.lose(g.get(name).field, "has no equivalent: %s", difference)
	}
}

// leaveOut names a parameter, if it is given, that has no bearing on the workload's size.
func (g *trigger) leaveOut(name, why string) {
	if p := g.get(name); p.given() {
		g.note(p.field, "is left out: %s", why)
	}
}

// number returns a parameter with its value in plain digits. One with no default is required.
func (g *trigger) number(name, byDefault string) parameter {
	p := g.get(name)
	text := strings.TrimSpace(cmp.Or(g.text(p), byDefault))
	switch n, err := strconv.ParseFloat(text, 64); {
	case p.hidden:
	case text == "":
		g.drop(p.field, "is missing")
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0):
		g.drop(p.field, "is not a number")
	default:
		p.value = strconv.FormatFloat(n, 'f', -1, 64)
	}
	return p
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// label makes text fit for the name of a metric, a schedule or a source, with room left for a suffix.
func label(text string) string {
	const longest = 40
	text = notInNames.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(text[:min(len(text), longest)], "-")
}

// newName returns a name for a metric or a schedule that no other of this workload has.
func (g *trigger) newName() string {
	stem := cmp.Or(label(g.Name), g.Type)
	name := stem
	for n := 2; g.names[name]; n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	g.names[name] = true
	return name
}

// metric is a number that Evenkeel reads from a source.
type metric struct {
	// subject is prometheus, queue or sql.
	subject string
	// fields say what to read, by the field of their key. Those that are empty are left out.
	fields            map[string]parameter
	target, wakeAbove parameter
	source            *draft
}

// add writes the keys of a metric.
func (g *trigger) add(m metric) {
	switch {
	case g.MetricType == "" || g.MetricType == "AverageValue":
		m.fields["targetAverageValue"] = m.target
	case g.MetricType == "Value" && m.subject != "queue":
		m.fields["targetValue"] = m.target
	default:
		g.drop(g.field+".metricType", "has no equivalent for this type of trigger. AverageValue has")
	}
	if m.wakeAbove.value != "0" {
		m.fields["wakeAbove"] = m.wakeAbove
	}
	if g.unusable {
		return
	}
	source, err := m.source.finish()
	if err != nil {
		g.drop(g.field, "needs a source that would be refused: %v", err)
		return
	}
	subject := m.subject + "." + g.newName()
	g.set(g.field, key(subject, "source"), source.Name)
	for field, p := range m.fields {
		if p.value != "" {
			g.set(p.field, key(subject, field), p.value)
		}
	}
	g.sources, g.queried = append(g.sources, source), true
}

func (g *trigger) resource() {
	value, subject := g.required("value"), g.Type
	if container := g.get("containerName"); g.text(container) != "" {
		if subject += "." + container.value; len(validation.IsDNS1123Label(container.value)) > 0 {
			g.drop(container.field, "is not the name of a container")
		}
	}
	fields := map[string]string{"Utilization": "targetAverageUtilization", "AverageValue": "targetAverageValue"}
	field, known := fields[cmp.Or(g.MetricType, g.get("type").value)]
	if !known {
		g.drop(g.field+".metricType", "must be Utilization or AverageValue")
	} else if earlier, taken := g.origins[key(subject, field)]; taken {
		g.drop(value.field, "needs the same key as %s; keep the lower of the two", earlier)
	}
	if !g.unusable {
		g.set(value.field, key(subject, field), value.value)
		g.onResources = true
	}
}
