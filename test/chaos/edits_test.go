package chaos

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// edit replaces a pattern in the text of a shape's spec, or of its annotations if it is a Deployment.
type edit struct{ pattern, replacement string }

var (
	invalidEdits = []edit{
		{`^strategy: \{canary:`, "strategy: {blueGreen: {activeService: web}, canary:"},
		{`^strategy: \{blueGreen:`, "strategy: {canary: {}, blueGreen:"},
		{`^strategy: .*\}\}`, "strategy: {}"},
		{`Service: web,`, "Service: missing,"},
		{`Service: web-\w+`, "Service: web"},
		{`httpRoute: web`, "httpRoute: missing"},
		{`setWeight: \d+`, "setWeight: 150"},
		{`pause: \{\}`, "pause: {duration: soon}"},
		{`\{pause: \{\}\}`, "{analysis: {templates: [{templateName: missing}]}}"},
		{`40%`, "140%"},
		{`, pause'`, ", pause soon'"},
	}
	validEdits = []edit{
		{`setWeight: \d+`, "setWeight: 10"},
		{`setWeight: \d+`, "setWeight: 90"},
		{`, \{pause: \{\}\}`, ""},
		{`pause: \{\}`, "pause: {duration: 1s}"},
		{`steps: \[.*\]`, "steps: []"},
		{`steps: \[`, "steps: [{setWeight: 5}, {pause: {}}, "},
		{`dynamicStableScale: true`, "dynamicStableScale: false"},
		{`autoPromotionEnabled: false`, "autoPromotionEnabled: true"},
		{`autoPromotionEnabled: false`, "autoPromotionEnabled: false, previewReplicaCount: 1"},
		{`\}\}$`, "}}, rollbackWindow: {revisions: 5}"},
		{`\}\}$`, "}}, paused: true"},
		{`40%`, "90%"},
		{`40%`, "10%"},
		{`, pause'`, ", pause 1s'"},
	}
	// wiringEdits are valid too. Blue-green keeps a gate, but gives the new revision all its pods before it.
	wiringEdits = []edit{
		{`^strategy: \{canary: .*\}\}`, "strategy: {blueGreen: {activeService: web, autoPromotionEnabled: false, " + briefDelays + "}}"},
		{`previewService: web-preview, `, ""},
	}
	allEdits = slices.Concat(invalidEdits, validEdits, wiringEdits)
)

// tryEdits makes one edit from each list in a single write, and takes that back once the operator has had time to act on it.
func (u *user) tryEdits(lists ...[]edit) {
	edited, valid := u.shape, true
	text := &edited.spec
	if u.kind == "Deployment" {
		text = &edited.annotations
	}
	for _, list := range lists {
		fitting := slices.DeleteFunc(slices.Clone(list), func(e edit) bool { return !regexp.MustCompile(e.pattern).MatchString(*text) })
		if len(fitting) == 0 {
			continue
		}
		e := pick(u.dice, fitting...)
		*text = regexp.MustCompile(e.pattern).ReplaceAllLiteralString(*text, e.replacement)
		u.meddled = append(u.meddled, fmt.Sprintf("(%s to %q)", e.pattern, e.replacement))
		valid = valid && !slices.Contains(invalidEdits, e)
		if slices.Contains(wiringEdits, e) && !u.isAborted {
			u.allow(u.version, allowance{traffic: u.gate.traffic, pods: 100})
		}
	}
	// An annotated Deployment passes its steps on to its Rollout, but only valid ones.
	steps := u.scene().steps()
	passedOn := u.kind == "Deployment" && valid && edited.annotations != u.annotations
	u.editSpec(u.shape, edited)
	u.await("the edited steps", func(s scene) bool { return !passedOn || s.steps() != steps })
	u.awaitObserved()
	u.dawdle()
	u.dawdle()
	u.editSpec(edited, u.shape)
	u.await("the original steps", func(s scene) bool { return !passedOn || s.steps() == steps })
}

// editSpec sends only the difference between two shapes, so that the template and the size stay.
func (u *user) editSpec(from, to shape) {
	u.persist("edit the spec", func(ctx context.Context) error {
		var objects [2]unstructured.Unstructured
		for i, s := range []shape{from, to} {
			if err := yaml.Unmarshal([]byte(s.workload(u.namespace)), &objects[i].Object); err != nil {
				return err
			}
		}
		if err := unstructured.SetNestedField(objects[1].Object, u.nextEdit(), "metadata", "annotations", editKey); err != nil {
			return err
		}
		objects[0].SetNamespace(u.namespace)
		objects[1].SetNamespace(u.namespace)
		return u.stage.cluster.Client.Patch(ctx, &objects[1], client.MergeFrom(&objects[0]))
	})
}

func (u *user) nextEdit() string {
	u.edits++
	return strconv.Itoa(u.edits)
}

// awaitOwnGate waits for the gate of the user's own strategy. On the way it accepts the edits, which approves nothing else.
func (u *user) awaitOwnGate() {
	for {
		var edited bool
		u.await("a pause", func(s scene) bool {
			edited = slices.Contains(s.rollout().Status.PauseConditions, pauseCondition{"StrategyEdited"})
			return u.atGate(s)
		})
		if !edited {
			return
		}
		u.send(u.rollout(), "{status: {pauseConditions: null}}")
		u.awaitObserved()
	}
}
