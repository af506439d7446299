package preflight

import (
	"cmp"
	"context"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/workload"
)

// rolloutCheck is the part of a check that plans for the Rollouts that exist, and finds out who runs them now.
type rolloutCheck struct {
	*check
	// freezes has the rules of the Namespaces that have any.
	freezes map[string]freeze.Rules
	// argoRuns is set once Argo Rollouts is seen to keep Evenkeel from running Rollouts.
	argoRuns bool
	// configNamespace is where Argo Rollouts' ConfigMaps and Secrets are now, which need not be where the install looks for them.
	// Unless configSettled, it becomes Argo's namespace once its Lease is seen.
	configNamespace string
	configSettled   bool
	// surveyed is nil unless the Rollouts were read.
	surveyed *survey
}

func (c *rolloutCheck) rollouts(ctx context.Context) {
	s := c.on(Rollouts)
	switch {
	case c.install.Rollouts == takeover.Off:
		s.report(Note, "Rollouts are off, so Evenkeel would touch none")
		return
	case !c.serves(v1alpha1.RolloutResource):
		s.report(Note, "The cluster has no Rollout CRDs, which releases need. Helm installs them, and `evenkeel manifests --crds` prints them")
		return
	}
	c.leases(ctx)
	survey, ok := c.survey(ctx)
	if !ok {
		return
	}
	c.istioPrimary(ctx, survey.rollouts)
	var fine int
	for _, ro := range survey.rollouts {
		if c.judgeRollout(ctx, ro, survey) {
			fine++
		}
	}
	switch {
	case fine > 0:
		s.report(OK, "%s would carry on with no pod restarted", view.Count(fine, "Rollout"))
	case len(survey.rollouts) == 0:
		s.report(OK, "There are no Rollouts")
	}
}

// judgeRollout reports whether the Rollout would go on as it is.
func (c *rolloutCheck) judgeRollout(ctx context.Context, ro *model.Rollout, survey *survey) bool {
	s, before := c.on(Rollouts).of("Rollout", ro.Namespace, ro.Name), len(c.findings)
	if id := ro.Labels[v1alpha1.LabelInstanceID]; id != c.install.InstanceID {
		s.report(Note, "It is for the controller with instance id %q, and Evenkeel's is %q, so Evenkeel would leave it alone", id, c.install.InstanceID)
		return false
	}
	if ro.OfStatefulSet() {
		return judgeRolloutOfStatefulSet(ctx, s, ro, survey.templatesFor(ro.Namespace))
	}
	world, err := c.world(ctx, ro, survey)
	if s.unread("what its workloadRef names", err) {
		return false
	}
	templates := survey.templatesFor(ro.Namespace)
	world.AnalysisFault = analysisFault(ro, templates)
	judgeProviders(ctx, s, ro, templates)
	c.routerRights(ctx, s, ro)
	var generation int64
	if world.Workload != nil {
		generation = world.Workload.Generation
	}
	if d := world.Deployment(); d != nil && d.Move != nil && d.Move.Phase != workload.Carried {
		// All else that would be planned comes after this, and cannot be foreseen.
		s.report(Note, "Its Deployment would get its size and its ReplicaSets back, with no pod replaced, and stay paused until its next pod template")
		return true
	}
	judgePlan(s, world, view.CaughtUp(ro, generation))
	fine := len(c.findings) == before
	if ignored := ro.Ignored(); ignored != "" {
		s.report(Note, "As under Argo Rollouts, %s", ignored)
	}
	return fine
}

// judgeRolloutOfStatefulSet foresees no plan. Kubernetes makes that kind's revisions, so no controller can take its pods for another template's.
func judgeRolloutOfStatefulSet(ctx context.Context, s subject, ro *model.Rollout, templates template.Set) (fine bool) {
	before := len(s.check.findings)
	judgeProviders(ctx, s, ro, templates)
	if fault := ro.Condition(v1alpha1.ConditionInvalidSpec).Message; fault != "" {
		s.report(Problem, "It would keep scaling, but could not release: %s", fault)
	}
	return len(s.check.findings) == before
}

func judgePlan(s subject, world model.World, caughtUp bool) {
	tasks, last := foresee(world)
	after := &model.Rollout{Rollout: v1alpha1.Rollout{Status: last.Status}}
	if fault := cmp.Or(world.Rollout.Fault.Message, after.Condition(v1alpha1.ConditionInvalidSpec).Message); fault != "" {
		s.report(Problem, "It would keep scaling, but could not release: %s", fault)
		return
	}
	for _, t := range tasks {
		switch action := t.Action.(type) {
		case task.CreateReplicaSet:
			if caughtUp {
				s.report(Change, "Its pods would be replaced, because Evenkeel takes none of its ReplicaSets for its pod template")
			} else {
				s.report(Change, "No controller has taken up its pod template yet, so Evenkeel would start a release")
			}
			return
		case task.Scale:
			if rs := action.ReplicaSet; action.To != rs.Desired {
				s.report(Change, "Revision %d would go from %d to %s (%s)", rs.Revision, rs.Desired, view.Count(action.To, "pod"), t.Why)
			}
		case task.Pin, task.Unpin, task.ScaleWorkload:
			s.report(Change, "Evenkeel would %s (%s)", action, t.Why)
		}
	}
	was, is := &world.Rollout.Status, &last.Status
	switch {
	case was.CurrentPodHash != is.CurrentPodHash:
		s.report(Change, "Its pods would be replaced by those of an earlier ReplicaSet, %s, which runs its pod template", is.CurrentPodHash)
	case !is.Abort && ptr.Deref(is.CurrentStepIndex, 0) < ptr.Deref(was.CurrentStepIndex, 0) && is.CurrentPodHash != is.StableRS:
		s.report(Change, "Its release would start again from the first step")
	}
}

// foresee returns the tasks of every stage. A plan ends at the first stage that has any, and skips those that have failed.
func foresee(world model.World) (tasks []task.Task, last plan.Plan) {
	const maxStages = 20
	var failed task.Failures
	for range maxStages {
		if last = plan.Explain(world, failed); len(last.Tasks) == 0 {
			break
		}
		for _, t := range last.Tasks {
			tasks, failed = append(tasks, t), append(failed, task.Failure{Action: t.Action})
		}
	}
	return tasks, last
}

// routerRights checks one resource of each router, as the chart grants a router's rights together.
func (c *rolloutCheck) routerRights(ctx context.Context, s subject, ro *model.Rollout) {
	routing := ro.TrafficRouting()
	if routing == nil {
		return
	}
	for _, router := range []struct {
		used                  bool
		name, group, resource string
	}{
		{routing.Plugins[v1alpha1.PluginGatewayAPI] != nil, "gatewayAPI", "gateway.networking.k8s.io", "httproutes"},
		{routing.Istio != nil && c.install.Routers.IstioPrimarySecret.Name == "", "istio", "networking.istio.io", "virtualservices"},
		{routing.Nginx != nil, "nginx", "networking.k8s.io", "ingresses"},
		{routing.ALB != nil, "alb", "networking.k8s.io", "ingresses"},
		{routing.SMI != nil, "smi", "split.smi-spec.io", "trafficsplits"},
		{routing.Ambassador != nil, "ambassador", "getambassador.io", "mappings"},
		{routing.AppMesh != nil, "appMesh", "appmesh.k8s.aws", "virtualrouters"},
		{routing.Traefik != nil, "traefik", "traefik.io", "traefikservices"},
		{routing.Apisix != nil, "apisix", "apisix.apache.org", "apisixroutes"},
	} {
		if router.used && !c.granted(ctx, right{Verb: "watch", Group: router.group, Resource: router.resource}) {
			s.report(Problem, "Evenkeel may not watch %s.%s, so it could not shift traffic. Add %s to the chart's traffic.routers", router.resource, router.group, router.name)
		}
	}
}
