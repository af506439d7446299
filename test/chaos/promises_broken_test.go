package chaos

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestTheJudgeFindsEachBrokenPromise(t *testing.T) {
	const routed, paced = "{canary: {trafficRouting: {}}}", "{canary: {}}"
	versions := map[string]int{"old": 1, "new": 2}
	rollout := func(strategy string, generation, replicas int, status string) string {
		return fmt.Sprintf("{kind: Rollout, metadata: {name: web, generation: %d}, spec: {replicas: %d, strategy: %s}, status: {stableRS: old, currentPodHash: new, %s}}",
			generation, replicas, strategy, status)
	}
	revision := func(hash string, size, available int) string {
		return fmt.Sprintf("{kind: ReplicaSet, metadata: {name: web-%s, labels: {%s: %[1]s}}, status: {availableReplicas: %[3]d}, "+
			"spec: {replicas: %d, template: {spec: {containers: [%s]}}}}", hash, hashLabel, available, size, container(versions[hash]))
	}
	service := func(name, hash, app string) string {
		return fmt.Sprintf("{kind: Service, metadata: {name: %s, labels: {%s: user}}, spec: {selector: {%s: %s, app: %s}}}", name, ownerLabel, hashLabel, hash, app)
	}
	route := func(weight int) string {
		return fmt.Sprintf("{kind: HTTPRoute, metadata: {name: web}, spec: {rules: [{backendRefs: [{name: web, weight: %d}, {name: web-canary, weight: %d}]}]}}", 100-weight, weight)
	}
	hpa := func(name string) string {
		return "{kind: HorizontalPodAutoscaler, metadata: {name: " + name + "}, spec: {scaleTargetRef: {name: web}}}"
	}
	blind := func(replicas int) string {
		return fmt.Sprintf("{kind: Deployment, metadata: {name: web, annotations: {%s: 'true'}}, spec: {replicas: %d}}", floorKey, replicas)
	}
	deployment := func(replicas int, spec, status string) string {
		return fmt.Sprintf("{kind: Deployment, metadata: {name: web, generation: %d, labels: {%s: user}}, status: {%s}, "+
			"spec: {replicas: %[1]d, template: {spec: {containers: [%[4]s]}}, %s}}", replicas, ownerLabel, status, container(2), spec)
	}
	const allUpdated = "observedGeneration: 4, replicas: 4, updatedReplicas: 4, availableReplicas: 4"
	byKubernetes := func(manifest string) string { return strings.Replace(manifest, hashLabel, deploymentHashLabel, 1) }
	abortTakenUp := rollout(routed, 1, 4, "abort: true, abortedAt: now")
	byUser := func(manifest string) string {
		return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {"+editKey+": '1'}, ", 1)
	}
	at := func(second int, manifest string) string {
		return strings.Replace(manifest, "metadata: {", fmt.Sprintf("metadata: {managedFields: [{time: '2027-01-01T00:00:%02dZ'}], ", second), 1)
	}
	dies, returns := at(0, revision("old", 4, 0)), at(20, revision("old", 4, 1))
	unpinned := service("web", "null", "web")
	saysPromoted := strings.Replace(rollout(routed, 1, 4, ""), "stableRS: old", "stableRS: new", 1)
	reading := func(hash string, size int, configMap string) string {
		return strings.Replace(revision(hash, size, size), container(versions[hash]), readerOf(configMap), 1)
	}
	configMap := func(name string, version int) string {
		return strings.Replace(settings(version), settingsName, name, 1)
	}
	onCopies := []string{configMap("a", 1), configMap("b", 2), reading("old", 4, "a"), reading("new", 1, "b"), "release"}
	ordinal := func(n, version int) string {
		return fmt.Sprintf("{kind: Pod, metadata: {name: web-%d}, spec: {containers: [%s]}}", n, container(version))
	}
	statefulSet := func(strategy string) string {
		return fmt.Sprintf("{kind: StatefulSet, metadata: {name: web, labels: {%s: user}}, spec: {replicas: 4, updateStrategy: {rollingUpdate: {%s}}}}", ownerLabel, strategy)
	}
	inShop := "{kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 4}}"
	frozenShop := "{kind: Namespace, metadata: {name: shop, annotations: {" + freezeKey + ": 'true'}}}"
	frozen := "{kind: Deployment, metadata: {name: web, annotations: {" + freezeKey + ": 'true'}}, spec: {replicas: 4}}"
	partners := func(manifest string) string { return strings.Replace(manifest, "name: web", "name: "+partnerName, 1) }
	group := []string{partners(revision("old", 4, 4)), partners(revision("new", 1, 1)), partners(rollout(routed, 1, 4, "")), "release"}
	// These stand among the changes for what a user has decided about the new revision.
	grants := map[string]allowance{"release": {25, 25}, "promote": approved, "abort": aborted}

	for name, test := range map[string]struct {
		changes []string
		want    string
	}{
		"a sound step":                      {[]string{revision("new", 2, 2), route(50)}, ""},
		"weight before pods":                {[]string{revision("new", 2, 1), route(50)}, "Capacity first"},
		"a switch to too few pods":          {[]string{service("web", "new", "web")}, "Capacity first"},
		"pods go before their traffic":      {[]string{route(25), revision("new", 0, 1)}, "Capacity first"},
		"too few pods without a router":     {[]string{rollout(paced, 1, 4, "availableReplicas: 4"), revision("new", 1, 0), revision("old", 3, 4)}, "Capacity first"},
		"a pod that has just come":          {[]string{rollout(paced, 1, 6, "availableReplicas: 4"), revision("new", 0, 1)}, "Capacity first"},
		"a rescue":                          {[]string{dies, at(59, route(100))}, ""},
		"a rescue that crosses a pod":       {[]string{dies, returns, at(31, route(100))}, ""},
		"a rescue that comes too late":      {[]string{dies, returns, at(32, route(100))}, "Capacity first"},
		"a late rescue after a second pod":  {[]string{dies, returns, at(30, revision("old", 4, 2)), at(32, route(100))}, "Capacity first"},
		"a rescue after a second loss":      {[]string{dies, returns, at(25, revision("old", 4, 0)), at(59, route(100))}, ""},
		"a rescue from pods that it knows":  {[]string{revision("old", 4, 0), revision("old", 4, 1), rollout(routed, 1, 4, "availableReplicas: 2"), route(100)}, "Capacity first"},
		"a size that it cannot know yet":    {[]string{rollout(routed, 2, 8, "observedGeneration: '1'"), route(25)}, ""},
		"a size that it knows":              {[]string{rollout(routed, 2, 8, "observedGeneration: '2'"), route(25)}, "Capacity first"},
		"traffic after an abort":            {[]string{abortTakenUp, route(25)}, "Abort wins"},
		"pods after an abort":               {[]string{abortTakenUp, revision("new", 0, 0), revision("new", 1, 0)}, "Abort wins"},
		"a user's selector is changed":      {[]string{service("web", "old", "other")}, "Only ours"},
		"a second HPA":                      {[]string{hpa("web"), hpa("web-rollout")}, "Always scaling"},
		"shrinking while nothing is known":  {[]string{blind(3), blind(2)}, "Unknown is not zero"},
		"growing while nothing is measured": {[]string{blind(3), blind(4)}, ""},

		"up to the gate":                   {[]string{"release", route(25)}, ""},
		"pods past the gate":               {[]string{"release", revision("new", 2, 1)}, "Gates fail closed"},
		"traffic past the gate":            {[]string{revision("new", 2, 2), "release", route(50)}, "Gates fail closed"},
		"a promotion that only status has": {[]string{"release", saysPromoted, revision("new", 4, 1)}, "Gates fail closed"},
		"a promotion by a user":            {[]string{"release", "promote", revision("new", 4, 4), route(100)}, ""},
		"an abort that status has lost":    {[]string{revision("new", 0, 0), "abort", revision("new", 1, 0)}, "Gates fail closed"},
		"a pin that the operator removes":  {[]string{"release", unpinned}, "Gates fail closed"},
		"a pin that a user removes":        {[]string{"release", byUser(unpinned), byUser(service("web", "old", "web"))}, ""},
		"pods go while their pin is lost":  {[]string{byUser(unpinned), revision("old", 3, 4)}, "Capacity first"},
		"a user changes a selector":        {[]string{byUser(service("web", "old", "other"))}, ""},

		"Kubernetes starts a new template":  {[]string{"release", byKubernetes(revision("new", 4, 1))}, "Gates fail closed"},
		"a Deployment's pin moves too soon": {[]string{byKubernetes(service("web", "new", "web"))}, "Capacity first"},
		"Kubernetes follows replicas":       {[]string{deployment(2, "", ""), revision("old", 2, 4)}, ""},
		"Kubernetes goes below replicas":    {[]string{deployment(3, "", ""), revision("old", 2, 4)}, "Capacity first"},
		"a Deployment is paused":            {[]string{deployment(4, "", ""), deployment(4, "paused: true", "")}, "Only ours"},
		"rolled out before the promotion":   {[]string{"release", deployment(4, "", allUpdated)}, "Gates fail closed"},
		"rolled out after the promotion":    {[]string{"release", "promote", deployment(4, "", allUpdated)}, ""},

		"the user's ConfigMap changes":          {append(onCopies, settings(2)), ""},
		"stable pods read the user's ConfigMap": {[]string{settings(1), reading("old", 4, settingsName), "release", settings(2)}, "Gates fail closed"},
		"stable pods read the canary's copy":    {append(onCopies, reading("old", 4, "b")), "Gates fail closed"},
		"a canary's copy changes":               {append(onCopies, configMap("b", 3)), "Gates fail closed"},
		"new values past the gate":              {append(onCopies, reading("new", 2, "b")), "Gates fail closed"},
		"pods before their copy":                {append(onCopies, reading("new", 1, "c")), "Always scaling"},

		"an ordinal up to the gate": {[]string{"release", ordinal(3, 2), ordinal(2, 1)}, ""},
		"an ordinal past the gate":  {[]string{"release", ordinal(3, 2), ordinal(2, 2)}, "Gates fail closed"},
		"an ordinal after an abort": {[]string{"abort", ordinal(3, 2)}, "Gates fail closed"},
		"a partition is moved":      {[]string{statefulSet("partition: 0"), statefulSet("partition: 3")}, ""},
		"more than the partition":   {[]string{statefulSet("partition: 0"), statefulSet("maxUnavailable: 2")}, "Only ours"},

		"a step outside a freeze":           {[]string{inShop, rollout(routed, 1, 4, "currentStepIndex: 1")}, ""},
		"a step in a frozen namespace":      {[]string{inShop, frozenShop, rollout(routed, 1, 4, "currentStepIndex: 1")}, "A freeze holds"},
		"a start while frozen":              {[]string{revision("new", 0, 0), frozen, revision("new", 1, 0)}, "A freeze holds"},
		"a promotion while frozen":          {[]string{frozen, saysPromoted}, "A freeze holds"},
		"scaling and an abort while frozen": {[]string{frozen, revision("old", 5, 4), abortTakenUp, revision("new", 0, 1)}, ""},

		"a group is promoted in turn":          {append(group, "promote", saysPromoted, partners(saysPromoted)), ""},
		"a group is aborted in turn":           {append(group, abortTakenUp, partners(abortTakenUp)), ""},
		"a member does not wait":               {append(group, partners(saysPromoted)), "A group ends together"},
		"a member's pods do not wait":          {append(group, partners(revision("new", 4, 1))), "Gates fail closed"},
		"an abort after the other's promotion": {append(group, "promote", saysPromoted, partners(abortTakenUp)), "A group ends together"},
		"a promotion after the other's abort":  {append(group, "promote", abortTakenUp, partners(saysPromoted)), "A group ends together"},
	} {
		j, got := newJudge(), ""
		start := []string{revision("old", 4, 4), revision("new", 1, 1), service("web", "old", "web"), service("web-canary", "new", "web"), route(0), rollout(routed, 1, 4, "")}
		for _, text := range append(start, test.changes...) {
			if most, is := grants[text]; is {
				j.take(change{grant: &grant{versions["new"], most}})
				continue
			}
			whole := &unstructured.Unstructured{}
			must(t, yaml.Unmarshal([]byte(text), &whole.Object))
			got += strings.Join(j.take(change{object: readObject(whole)}), "")
		}
		if promise, _, _ := strings.Cut(got, ":"); promise != test.want {
			t.Errorf("%s: the judge says %q, want %q", name, got, test.want)
		}
	}
}

// The whole observer, on the sandbox: the test plays an operator that takes a serving revision's pods.
func (s *stage) breakAPromise(t *testing.T) {
	a := s.newApp(t, blueGreen)
	a.send(a.object("apps/v1", "ReplicaSet", "web-"+a.scene().rollout().Status.StableRS), "{spec: {replicas: 0}}")
	broken, err := s.observer.retire(t.Context(), a.namespace)
	must(t, err)
	if len(broken) != 1 || !strings.Contains(broken[0], "Capacity first") {
		t.Errorf("the observer reports %q, want one breach of Capacity first", broken)
	}
}
