package simulation

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// manifest is the spec as the user last wrote it.
type manifest struct {
	spec v1alpha1.RolloutSpec
	// garbled is a field of the spec whose value does not fit its type, or nothing.
	garbled string
}

// edit changes the manifest and applies it. What the manifest points to is shared, and must be copied to be changed.
func (s *sim) edit(change func(*v1alpha1.RolloutSpec)) {
	change(&s.manifest.spec)
	object := &v1alpha1.Rollout{ObjectMeta: s.rollout.ObjectMeta, Spec: s.manifest.spec, Status: s.rollout.Status}
	object.Generation++
	next := model.NewRollout(object)
	if s.deployment == nil {
		next.Template = templateOf(s.image)
	}
	if field := s.manifest.garbled; field != "" {
		var loose struct {
			Spec map[string]any `json:"spec"`
		}
		object.Spec.Template = *podTemplate(s.image)
		must(0, json.Unmarshal(must(json.Marshal(object)), &loose))
		loose.Spec[field] = []int{1}
		next = must(model.DecodeRollout(must(json.Marshal(loose))))
		next.ObjectMeta, next.Status = object.ObjectMeta, object.Status
	}
	if next.Keys, s.rollout = s.rollout.Keys, next; s.tracksConfig {
		s.applies[next.Generation] = s.appliedNow(s.image)
	}
}

// amend is the lines of a scenario that edit any field: "set strategy.canary.maxSurge 2", "garble strategy" and "ungarble".
func (s *sim) amend(verb, path, value string) bool {
	switch verb {
	case "set":
		s.edit(func(spec *v1alpha1.RolloutSpec) {
			*spec = *spec.DeepCopy()
			field := fieldAt(spec, path, true)
			field.SetZero()
			must(0, yaml.UnmarshalStrict([]byte(value), field.Addr().Interface()))
		})
	case "garble", "ungarble":
		s.edit(func(*v1alpha1.RolloutSpec) { s.manifest.garbled = path })
	default:
		return false
	}
	s.disturbed = true
	return true
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// fieldAt returns the field with this path. If what leads to it is not set, it makes that or returns no value.
func fieldAt(spec *v1alpha1.RolloutSpec, path string, create bool) reflect.Value {
	v := reflect.ValueOf(spec)
	for name := range strings.SplitSeq(path, ".") {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			if !create {
				return reflect.Value{}
			}
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = reflect.Indirect(v)
		fields := reflect.VisibleFields(v.Type())
		v = v.FieldByIndex(fields[slices.IndexFunc(fields, func(f reflect.StructField) bool { return jsonName(f) == name })].Index)
	}
	return v
}

const (
	canaryPath    = "strategy.canary."
	blueGreenPath = "strategy.blueGreen."
)

var (
	someCounts    = []string{"null", "0", "1", "2", "5", "-1"}
	someDelays    = []string{"null", "0", "2", "60", "-1"}
	someAmounts   = []string{"null", "0", "1", `"10%"`, `"100%"`, `"200%"`, `"many"`, "-1"}
	someFlags     = []string{"true", "false"}
	someServices  = []string{`""`, "active", "preview", "canary", "stable", "spare", "spare", absent}
	someAnalyses  = []string{"null", "{templates: [{templateName: errors}]}", "{templates: [{templateName: latency}]}"}
	someRoles     = []string{"null", "{labels: {role: a}}", "{annotations: {role: b}}", "{labels: {app: other}}"}
	someAntipathy = []string{
		"null", "{}", "{requiredDuringSchedulingIgnoredDuringExecution: {}}", "{preferredDuringSchedulingIgnoredDuringExecution: {weight: 1}}",
	}
)

// fieldValues has good and bad values for each field. The strategy and the steps get theirs from the generator of specs too.
var fieldValues = map[string][]string{
	"replicas": {"null", "-1", "3"},
	"selector": {
		"null", "{}", "{matchLabels: {app: other}}", "{matchLabels: {app: web}}", "{matchExpressions: [{key: app, operator: Exists}]}",
		"{matchExpressions: [{key: app, operator: Near}]}", `{matchLabels: {app: web, version: "2"}}`,
	},
	"minReadySeconds":         {"0", "1", "-1", "900"},
	"revisionHistoryLimit":    someCounts,
	"rollbackWindow":          {"null", "{revisions: 1}", "{revisions: 5}", "{revisions: -1}"},
	"paused":                  someFlags,
	"progressDeadlineSeconds": {"null", "60", "0"},
	"progressDeadlineAbort":   someFlags,
	"restartAt":               {"null", `"2026-01-01T00:00:00Z"`, `"2027-01-01T00:03:00Z"`},
	"analysis":                {"null", "{successfulRunHistoryLimit: 0, unsuccessfulRunHistoryLimit: 0}", "{successfulRunHistoryLimit: -1}"},

	blueGreenPath + "activeService":               someServices,
	blueGreenPath + "previewService":              someServices,
	blueGreenPath + "previewReplicaCount":         someCounts,
	blueGreenPath + "autoPromotionEnabled":        {"null", "true", "false"},
	blueGreenPath + "autoPromotionSeconds":        someDelays,
	blueGreenPath + "maxUnavailable":              someAmounts,
	blueGreenPath + "scaleDownDelaySeconds":       someDelays,
	blueGreenPath + "scaleDownDelayRevisionLimit": someCounts,
	blueGreenPath + "abortScaleDownDelaySeconds":  someDelays,
	blueGreenPath + "prePromotionAnalysis":        someAnalyses,
	blueGreenPath + "postPromotionAnalysis":       someAnalyses,
	blueGreenPath + "antiAffinity":                someAntipathy,
	blueGreenPath + "previewMetadata":             someRoles,
	blueGreenPath + "activeMetadata":              someRoles,

	canaryPath + "canaryService": someServices,
	canaryPath + "stableService": someServices,
	canaryPath + "steps": {
		"null", "[{}]", "[{setWeight: 101}]", "[{setWeight: -1}]", "[{pause: {duration: soon}}]",
		"[{setWeight: 50, pause: {}}]", "[{plugin: {name: x}}]",
	},
	canaryPath + "trafficRouting": {
		"null", "null", "{}", "{nginx: {stableIngress: web}}", "{alb: {ingress: web, servicePort: 80}}",
		istioRouting("web", ""), istioRouting("edge", ""), istioRouting(absent, ""), istioRouting("web", ", maxTrafficWeight: 1000"),
		"{istio: {virtualService: {name: web}, destinationRule: {name: web, canarySubsetName: canary, stableSubsetName: stable}}}",
	},
	canaryPath + "maxSurge":                    someAmounts,
	canaryPath + "maxUnavailable":              someAmounts,
	canaryPath + "analysis":                    append([]string{"{templates: [{templateName: errors}], startingStep: 2}"}, someAnalyses...),
	canaryPath + "antiAffinity":                someAntipathy,
	canaryPath + "canaryMetadata":              someRoles,
	canaryPath + "stableMetadata":              someRoles,
	canaryPath + "scaleDownDelaySeconds":       someDelays,
	canaryPath + "scaleDownDelayRevisionLimit": someCounts,
	canaryPath + "abortScaleDownDelaySeconds":  someDelays,
	canaryPath + "dynamicStableScale":          someFlags,
	canaryPath + "pingPong": {
		"null", "{pingService: ping, pongService: pong}", "{pingService: pong, pongService: ping}",
		"{pingService: ping, pongService: " + absent + "}",
	},
	canaryPath + "minPodsPerReplicaSet":     someCounts,
	canaryPath + "replicaProgressThreshold": {"null", "{type: Percent, value: 70}", "{type: Pods, value: 2}", "{type: Most, value: 1}"},
}

func istioRouting(name, more string) string {
	return "{istio: {virtualService: {name: " + name + "}}, managedRoutes: [{name: beta}]" + more + "}"
}

func pathsOf[T any](prefix string) (paths []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		paths = append(paths, prefix+jsonName(field))
	}
	return paths
}

// The pod template is edited by a release, and the model has no workloads to refer to.
var (
	commonPaths = slices.DeleteFunc(pathsOf[v1alpha1.RolloutSpec](""), func(path string) bool {
		return path == "template" || path == "strategy" || path == "workloadRef"
	})
	canaryPaths    = pathsOf[v1alpha1.CanaryStrategy](canaryPath)
	blueGreenPaths = pathsOf[v1alpha1.BlueGreenStrategy](blueGreenPath)
)

func TestEveryFieldIsEdited(t *testing.T) {
	for _, path := range slices.Concat(commonPaths, canaryPaths, blueGreenPaths) {
		if len(fieldValues[path]) == 0 {
			t.Errorf("fieldValues has nothing for spec.%s", path)
		}
	}
}

func set(path string, value any) string {
	return fmt.Sprintf("set %s %s", path, must(json.Marshal(value)))
}

// editEvent returns lines that edit the spec. Half of the edits that may leave it invalid are taken back soon after.
func (d dice) editEvent(s *sim) []string {
	spec := &s.manifest.spec
	var path string
	switch n := d.IntN(16); {
	case n < 3:
		return []string{set("strategy", d.spec().Strategy)}
	case n < 7:
		return []string{d.gateEdit(spec.Strategy)}
	case n == 7:
		return []string{set("strategy", swapServices(spec.Strategy))}
	case n == 8:
		return d.breakSpec(s, d.event())
	case n < 11:
		path = pick(d, commonPaths...)
	case spec.Strategy.BlueGreen != nil:
		path = pick(d, blueGreenPaths...)
	default:
		path = pick(d, canaryPaths...)
	}
	lines := []string{"set " + path + " " + pick(d, fieldValues[path]...)}
	if was := fieldAt(spec, path, false); was.IsValid() && d.oneIn(2) {
		lines = append(lines, d.wait(), d.event(), d.wait(), set(path, was.Interface()))
	}
	return lines
}

// gateEdit returns a line that removes, adds or changes one gate or step.
func (d dice) gateEdit(strategy v1alpha1.Strategy) string {
	if strategy.Canary == nil {
		path := blueGreenPath + pick(d, "autoPromotionEnabled", "autoPromotionSeconds", "prePromotionAnalysis", "postPromotionAnalysis")
		return "set " + path + " " + pick(d, fieldValues[path]...)
	}
	steps := slices.Clone(strategy.Canary.Steps)
	at := d.IntN(len(steps) + 1)
	if at < len(steps) && !d.oneIn(3) {
		steps = slices.Delete(steps, at, at+1)
	}
	if d.oneIn(2) {
		steps = slices.Insert(steps, at, d.step(strategy.Canary.TrafficRouting, 100))
	}
	return set(canaryPath+"steps", steps)
}

func swapServices(strategy v1alpha1.Strategy) v1alpha1.Strategy {
	strategy = *strategy.DeepCopy()
	if c := strategy.Canary; c != nil {
		if c.CanaryService, c.StableService = c.StableService, c.CanaryService; c.PingPong != nil {
			c.PingPong.PingService, c.PingPong.PongService = c.PingPong.PongService, c.PingPong.PingService
		}
	}
	if b := strategy.BlueGreen; b != nil {
		b.ActiveService, b.PreviewService = b.PreviewService, b.ActiveService
	}
	return strategy
}

// breakSpec returns lines that make the spec unusable, do one thing meanwhile, and mend it.
func (d dice) breakSpec(s *sim, meanwhile string) []string {
	mistake, repair := "garble "+pick(d, "strategy", "strategy", "template", "selector", "rollbackWindow"), "ungarble"
	switch d.IntN(5) {
	case 0:
		mistake, repair = "set strategy {}", set("strategy", s.manifest.spec.Strategy)
	case 1:
		both := v1alpha1.Strategy{Canary: d.routed(), BlueGreen: d.blueGreen()}
		mistake, repair = set("strategy", both), set("strategy", s.manifest.spec.Strategy)
	case 2:
		mistake, repair = "release "+noImage, "release "+s.image
	}
	return []string{mistake, d.wait(), meanwhile, pick(d, d.wait(), settle), repair}
}
