package annotation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// keys reads lines of "subject/field=value", where the subject is followed by our domain.
func keys(lines ...string) Keys {
	ks := Keys{}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		switch {
		case strings.Contains(key, LegacyDomain):
		case strings.Contains(key, "/"):
			key = strings.Replace(key, "/", "."+Domain+"/", 1)
		default:
			key = Domain + "/" + key
		}
		ks[key] = value
	}
	return ks
}

const (
	most  = "maxReplicas=10"
	onCPU = "cpu/targetAverageUtilization=70"
	query = "prometheus.rps/query=sum(up)"
	each  = "prometheus.rps/targetAverageValue=5"
)

var surroundings = Input{
	Sources: PrometheusSources("default", "thanos"),
	Profiles: Profiles{
		"web":    "evenkeel.dev/maxReplicas: 20\nprometheus.rps.evenkeel.dev/query: sum(up)\nprometheus.rps.evenkeel.dev/targetValue: 9",
		"broken": "evenkeel.dev/maxReplicas: lots\ncpu.evenkeel.dev/targetAverageUtilization: 70",
		"nested": "evenkeel.dev/profile: web",
		"prose":  "just words",
	},
	Pod: &Pod{Containers: []Container{{Name: "app", CPU: true}}},
}

func parse(lines ...string) (*Autoscaling, Faults) {
	in := surroundings
	in.Keys = keys(lines...)
	return Parse(in)
}

func TestMetrics(t *testing.T) {
	for want, lines := range map[string][]string{
		"{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 150}}}":                               {"CPU/TargetAverageUtilization= 150 %\r\n"},
		"{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 512Mi}}}":                               {"memory/targetAverageValue=\ufeff512 Mi"},
		"{type: ContainerResource, containerResource: {name: cpu, container: app, target: {type: AverageValue, averageValue: 250m}}}": {"cpu.app/targetAverageValue=0.25"},
		"{type: Pods, pods: {metric: {name: Packets}, target: {type: AverageValue, averageValue: 1k}}}":                               {"pod." + LegacyDomain + "/Packets=1k"},
		"{type: Object, object: {describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: main}, metric: {name: hits}, target: {type: Value, value: '2'}}}": {
			"object.hits/target=ingress/main", "object.hits/targetValue=2"},
		"{type: Object, object: {describedObject: {apiVersion: a.test/v1, kind: Queue, name: q}, metric: {name: depth}, target: {type: AverageValue, averageValue: '2'}}}": {
			"object.x/target=a.test/v1/Queue/q", "object.x/metric=depth", "object.x/targetAverageValue=2"},
		"{type: External, external: {metric: {name: queue, selector: {matchLabels: {name: jobs}}}, target: {type: Value, value: '30'}}}": {
			"external.queue/selector=name = jobs", "external.queue/targetValue=30"},
	} {
		settings, faults := parse(append(lines, most)...)
		if len(faults) > 0 {
			t.Errorf("%q: %v", lines, faults)
			continue
		}
		wanted := settings.Metrics[:0:0]
		if err := yaml.UnmarshalStrict([]byte("["+want+"]"), &wanted); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(wanted, settings.Metrics, nilOrEmpty); diff != "" {
			t.Errorf("%q (-want +got):\n%s", lines, diff)
		}
	}
}

func TestBehaviorAndTimes(t *testing.T) {
	settings, faults := parse(most, query, each, "minReplicas=0", "idleAfter=90", "paused=2027-03-01 10:00:00+01:00",
		"scaleUp/policies=4 Pods per 1m; 100 % / 15", "scaleup/tolerance=5%", "scaleDown/stabilizationWindow=5m", "scaleDown/selectPolicy=disabled")
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	wanted := settings.Behavior.DeepCopy()
	wanted.Reset()
	if err := yaml.UnmarshalStrict([]byte(`
scaleUp: {tolerance: 50m, policies: [{type: Pods, value: 4, periodSeconds: 60}, {type: Percent, value: 100, periodSeconds: 15}]}
scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Disabled}`), wanted); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wanted, settings.Behavior); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if settings.IdleAfter != 90*time.Second || settings.Pause.Until != time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC) {
		t.Errorf("got %v and %v", settings.IdleAfter, settings.Pause)
	}
}

func TestPrecedence(t *testing.T) {
	settings, faults := parse("profile=web", LegacyDomain+"/minReplicas=2", "minReplicas=3", LegacyDomain+"/maxReplicas=30", each)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	if target := settings.Queries[0].Target; settings.Min != 3 || settings.Max != 30 || target.Value != nil || target.AverageValue.Value() != 5 {
		t.Errorf("got %+v", settings)
	}
}

func TestEachMistakeGetsOneMessage(t *testing.T) {
	for want, lines := range map[string][]string{
		`evenkeel.dev/maxReplica: "10" has the unknown field "maxReplica"; did you mean "maxReplicas"?`:            {"maxReplica=10", onCPU},
		`has the unknown subject "cpus"; did you mean "cpu"?`:                                                      {most, "cpus/targetAverageUtilization=70"},
		`lacks a subject; did you mean cpu.evenkeel.dev/targetAverageUtilization?`:                                 {most, "targetAverageUtilization=70"},
		`lacks a name; write prometheus.NAME.evenkeel.dev/query`:                                                   {most, "prometheus/query=up"},
		`evenkeel.dev/minReplicas: "11" is above evenkeel.dev/maxReplicas: "10"; lower the one or raise the other`: {most, onCPU, "minReplicas=11"},
		`evenkeel.dev/maxReplicas is missing; set it`:                                                              {onCPU},
		`evenkeel.dev/maxReplicas: "10" has no metric or schedule to scale on; add one`:                            {most},
		`"0" would never let the workload run`:                                                                     {"maxReplicas=0", onCPU},
		`"2.5" is not a number of replicas`:                                                                        {"maxReplicas=2.5", onCPU},
		`"0.7" is not a percentage`:                                                                                {most, "cpu/targetAverageUtilization=0.7"},
		`targetValue: "1" cannot stand beside prometheus.rps.evenkeel.dev/targetAverageValue: "5"; keep`:           {most, query, each, "prometheus.rps/targetValue=1"},
		`"512MB" is not a quantity`:                                                                                {most, "memory/targetAverageValue=512MB"},
		`"1e999999999" is not a quantity`:                                                                          {most, "pod/x=1e999999999"},
		`"-1" is negative`:                                                                                         {most, "pod/x=-1"},
		`evenkeel.dev/profile: "wbe" is not a profile; did you mean "web"?`:                                        {"profile=wbe"},
		`"lots" (in profile broken) is not a number`:                                                               {"profile=broken"},
		`profiles do not nest`:                                                                                     {"profile=nested"},
		`is not a YAML map`:                                                                                        {"profile=prose"},
		`"thanoz" is not a choice here; did you mean "thanos"?`:                                                    {most, query, each, "prometheus.rps/source=thanoz"},
		`only the administrator sets addresses`:                                                                    {most, query, each, "prometheus.rps/source=http://a"},
		`has unbalanced quotes or brackets`:                                                                        {most, each, `prometheus.rps/query=sum(up{job="a})`},
		`leaves nothing to wake the workload`:                                                                      {most, onCPU, "minReplicas=0"},
		`"5" would mean 500%; write "5%"`:                                                                          {most, onCPU, "scaleUp/tolerance=5"},
		`is longer than Kubernetes allows`:                                                                         {most, onCPU, "scaleUp/stabilizationWindow=2h"},
		`has "4 per 60s", which is no policy`:                                                                      {most, onCPU, "scaleUp/policies=4 per 60s"},
		`is not a pause`:                                                                                           {most, onCPU, "paused=tomorrow"},
		`schedule.day.evenkeel.dev/when is missing`:                                                                {most, "schedule.day/minReplicas=2"},
		`give the schedule a maxReplicas of its own`:                                                               {most, "schedule.day/when=Mon UTC", "schedule.day/minReplicas=11"},
		`differs only in letter case`:                                                                              {most, onCPU, "MaxReplicas=11"},
		`bytes long; use at most 8192`:                                                                             {most, each, "prometheus.rps/query=" + strings.Repeat("1+", 5000) + "1"},
		`object.x.evenkeel.dev/target: "Queue/q" names a kind whose API group is not known`:                        {most, "object.x/target=Queue/q", "object.x/targetValue=1"},
		`external.x.evenkeel.dev/selector: "a=\x1b[2J\nb" is not a label selector`:                                 {most, "external.x/selector=a=\x1b[2J\nb", "external.x/targetValue=1"},
		`warning: cpu.evenkeel.dev/targetAverageValue: "500" means 500 whole cores; did you mean "500m"?`:          {most, "cpu/targetAverageValue=500"},
		`warning: memory.evenkeel.dev/targetAverageValue: "60m" means 60 thousandths of a byte; did you mean "60Mi"?`:      {most, "memory/targetAverageValue=60m"},
		`warning: memory.evenkeel.dev/targetAverageUtilization: "70" is a share of the memory request, and container app`:  {most, "memory/targetAverageUtilization=70"},
		`warning: cpu.ap.evenkeel.dev/targetAverageValue: "1" names a container that the pod template lacks; did you mean`: {most, "cpu.ap/targetAverageValue=1"},
		`warning: external.x.evenkeel.dev/targetAverageValue: "0.0002" is too fine for an HPA`:                             {most, "external.x/targetAverageValue=0.0002"},
		`warning: object.x.evenkeel.dev/targetValue: "5m" is too fine for an HPA`:                                          {most, "object.x/target=Ingress/a", "object.x/targetValue=5m"},
		`warning: pod.evenkeel.dev/errors: "0.0125" is too fine for an HPA`:                                                {most, "pod/errors=0.0125"},
		`warning: evenkeel.dev/idleAfter: "1m" has no effect`:                                                              {most, onCPU, "idleAfter=1m"},
	} {
		settings, faults := parse(lines...)
		want, warning := strings.CutPrefix(want, "warning: ")
		if len(faults) != 1 || !strings.Contains(faults[0].String(), want) || faults[0].Warning != warning || (settings != nil) != warning {
			t.Errorf("%.200q gives %q, want one with %q (warning: %t)", lines, faults, want, warning)
		}
	}
}

func TestKeysThatNeedPrometheusAreRefusedWithoutIt(t *testing.T) {
	for _, line := range []string{"minReplicas=0", "fallbackReplicas=2", "prometheus.rps/onEmpty=zero", "prometheus.rps/wakeAbove=1", "prometheus.rps/source=a"} {
		if settings, faults := Parse(Input{Keys: keys(most, query, each, line)}); settings != nil || !strings.Contains(fmt.Sprint(faults), "--prometheus-url") {
			t.Errorf("%s gives %q", line, faults)
		}
	}
	// A schedule could wake it, but nothing could tell that it is idle.
	scheduled := keys(most, query, each, "minReplicas=0", "schedule.day/when=Mon UTC", "schedule.day/minReplicas=1")
	if settings, faults := Parse(Input{Keys: scheduled}); settings != nil || !strings.Contains(fmt.Sprint(faults), "--prometheus-url") {
		t.Errorf("zero beside a schedule gives %q", faults)
	}
}

func TestOthersKeysAreIgnored(t *testing.T) {
	others := map[string]string{
		"notevenkeel.dev/maxReplicas": "x", "evenkeel.dev.example.test/maxReplicas": "x", "evenkeel.dev": "x", "autoscaling.knative.dev/max-scale": "x",
		"autoscaling.banzaicloud.io/maxReplicas": "x", "example.test/evenkeel.dev": "x", "status.evenkeel.dev/settings": "x",
	}
	if got := Ours(others); got != nil {
		t.Errorf("took %v", got)
	}
}

func TestSelect(t *testing.T) {
	own, template := keys(most, onCPU), keys("maxReplicas=3", onCPU)
	for name, c := range map[string]struct {
		own, template, want Keys
		ignored             bool
	}{
		"only the template":        {keys("release/steps=10%"), template, template, false},
		"the workload's own win":   {own, template, own, true},
		"the same in both places":  {own, own, own, false},
		"a pause joins the others": {keys("paused=true"), template, keys("maxReplicas=3", onCPU, "paused=true"), false},
	} {
		if got, ignored := Select(c.own, c.template); !cmp.Equal(got, c.want) || ignored != c.ignored {
			t.Errorf("%s: got %v, %t", name, got, ignored)
		}
	}
}
