package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// apply carries out an action, and reports whether that took a write.
func (s *sim) apply(done *task.Outcomes, action task.Action) bool {
	switch a := action.(type) {
	case task.Annotate:
		if !s.policies[stripRevision] {
			s.update(func(ro *model.Rollout) { ro.Annotations = labels.Merge(ro.Annotations, a.Annotations) })
		}
		s.seen = s.rollout
	case task.RecordCohort:
		s.recordCohort(a)
	case task.Adopt:
		s.patch(a.ReplicaSet, func(rs *model.ReplicaSet) { rs.Owner = cmp.Or(rs.Owner, s.rollout.UID) })
	case task.CreateReplicaSet:
		s.createReplicaSet(a)
	case task.Refresh:
		s.patch(a.ReplicaSet, func(rs *model.ReplicaSet) {
			rs.Avoids, rs.Revision, rs.MinReadySeconds = a.Avoid, revisionIn(a.Annotations, rs.Revision), a.MinReadySeconds
			rs.History, rs.Record = cmp.Or(a.Annotations[v1alpha1.AnnotationRevisionHistory], rs.History), cmp.Or(a.Record, rs.Record)
		})
		if number, found := a.Annotations[inplace.KeyRevision]; found {
			s.set(a.ReplicaSet.Hash).number = int64(must(strconv.Atoi(number)))
		}
	case task.Record:
		s.patch(a.ReplicaSet, func(rs *model.ReplicaSet) { rs.Record = &a.Record })
	case task.ListReplicaSets:
		for _, rs := range s.sets {
			rs.seen, rs.listed = rs.stored, rs.stored
		}
		done.Listed = true
		return false
	case task.ReadDeployment:
		s.seenDeployment, done.DeploymentRead = s.deployment, true
		return false
	case task.Unpin:
		s.require(s.replicas() == 0, "Service %s is unpinned at %d replicas", a.Service, s.replicas())
		s.setUnpinned(a.Service, "")
	case task.Scale:
		s.patch(a.ReplicaSet, func(rs *model.ReplicaSet) {
			rs.Observed = rs.Observed && rs.Desired+rs.Surge == a.To+a.Surge
			rs.Surge = a.Surge
			rs.Desired, rs.SizedFor, rs.Deadline, rs.FullLoad = a.To, a.SizedFor, a.Deadline, a.FullLoad
		})
	case task.SetRole:
		s.patch(a.ReplicaSet, func(rs *model.ReplicaSet) { rs.Role, rs.Observed = &a.Record, false })
	case task.Relabel:
		s.patch(a.ReplicaSet, func(rs *model.ReplicaSet) { rs.Role = &revision.Role{Metadata: a.Want} })
	case task.DeleteReplicaSet:
		s.require(a.ReplicaSet.Desired == 0, "a ReplicaSet with pods is deleted")
		s.sets = slices.DeleteFunc(s.sets, func(rs *replicaSet) bool { return rs.stored.UID == a.ReplicaSet.UID })
	case task.Pin:
		if !s.policies[keepSelector] {
			s.pin(a)
			s.router.changed = s.now
		}
	case task.Route:
		return s.route(done, a.Target, a.Routing)
	case task.CheckTargets:
		done.Targets = &traffic.Result{}
		return false
	case task.Measure:
		s.measure(a.Probe)
		return false
	case task.CallPlugin:
		s.callPlugin(a.PluginRequest)
		return false
	case task.SetReplicas:
		if s.seen == s.rollout {
			s.edit(func(spec *v1alpha1.RolloutSpec) { spec.Replicas = &a.To })
			if a.PassedOn {
				passed := labels.Set{inplace.KeyReplicas: strconv.Itoa(int(a.To))}
				s.update(func(ro *model.Rollout) { ro.Annotations = labels.Merge(ro.Annotations, passed) })
			}
		}
		s.seen = s.rollout
	case task.StartRun:
		s.startRun(a)
	case task.StopRun:
		r := s.runs[slices.IndexFunc(s.runs, func(r *run) bool { return r.stored.Name == a.Run.Name })]
		r.update(func(st *model.Run) { st.Terminating = true })
		r.seen = r.stored
	case task.DeleteRun:
		s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return r.stored.Name == a.Run.Name })
	case task.Evict:
		rs := s.set(string(a.UID))
		rs.pods = rs.pods[min(1, len(rs.pods)):]
		s.expose(rs)
	default:
		s.require(s.applyToConfig(action) || s.applyInPlace(action), "the model has no %T", action)
	}
	return true
}

// refusal returns how the server or the routers turn an action down for good, or nil.
func (s *sim) refusal(action task.Action) *task.Failure {
	refuse := func(refused bool, cause task.Cause, message string) *task.Failure {
		if !refused {
			return nil
		}
		return &task.Failure{Action: action, Cause: cause, Message: message}
	}
	switch a := action.(type) {
	case task.Route:
		return refuse(s.router.broken || s.routeOf(a.Target) == nil, task.Invalid, routeMissing)
	case task.CreateReplicaSet:
		rs := s.set(a.Hash)
		foreign := rs != nil && (rs.stored.Owner != s.owner() || rs.seen.Owner == stranger)
		return refuse(foreign, task.NameTaken, "another ReplicaSet has the name")
	case task.StartRun:
		return refuse(slices.Contains(s.strayRuns, a.Name), task.NameTaken, "another run has the name")
	}
	return nil
}

// outdated reports whether an action is one for which the reconciler asks the server, and finds that the Rollout has been replaced.
func (s *sim) outdated(action task.Action) bool {
	switch action.(type) {
	case task.Annotate, task.Adopt, task.CreateReplicaSet, task.StartRun:
		return s.seen.UID != s.rollout.UID
	case task.RestoreTemplate:
		return s.seen.Generation != s.rollout.Generation || s.seenDeployment != s.deployment
	}
	return false
}

// wrote counts a write, and checks what it has done. action is nil for one that no plan has asked for.
func (s *sim) wrote(before map[string]figures, action task.Action, what, why string) {
	s.writes++
	s.note("%s (%s)", what, why)
	if role, is := action.(task.SetRole); is {
		what += role.Record.String() // A role is set in two steps.
	}
	if _, eviction := action.(task.Evict); !eviction {
		s.checkRepeats(what)
		s.checkWrite(before, action)
	}
}

// expose shows the controller at once that pods have failed. No controller could act on that before it can know.
func (s *sim) expose(rs *replicaSet) {
	s.reportPods(rs)
	rs.seen, s.queued = rs.stored, true
}

func (s *sim) patch(target *model.ReplicaSet, change func(*model.ReplicaSet)) {
	rs := s.set(target.Hash)
	rs.update(func(st *model.ReplicaSet) {
		replicas := st.Desired
		change(st)
		s.mutate(st, replicas)
	})
	rs.seen = rs.stored
}

func revisionIn(annotations map[string]string, otherwise int64) int64 {
	if n, err := strconv.ParseInt(annotations[v1alpha1.AnnotationRevision], 10, 64); err == nil {
		return n
	}
	return otherwise
}

func (s *sim) createReplicaSet(a task.CreateReplicaSet) {
	image := s.seenImage()
	object := &model.ReplicaSet{
		Name: a.Name, UID: s.newUID(), Owner: s.owner(), Created: s.now, Hash: a.Hash, Shape: templateOf(image).Shape,
		Revision: revisionIn(a.Annotations, 0), SizedFor: s.replicas(), Avoids: a.Avoid, Record: &a.Record,
		MinReadySeconds: s.seen.Spec.MinReadySeconds,
		Labels:          model.NewLabels(labels.Merge(templateOf(image).Labels, labels.Set{v1alpha1.LabelPodTemplateHash: a.Hash})),
	}
	object.Copies, object.Uses = a.Copies, templateOf(image).Uses
	if a.Role != nil {
		object.Role = &revision.Role{Metadata: *a.Role}
	}
	if s.deployment != nil {
		object.Native, object.Sum, object.ScaledBy = true, templateOf(image).Sum.WithConfig(a.Copies.Versions()), inplace.ByEvenkeel
		object.DeploymentSizedFor = int32(must(strconv.Atoi(inplace.LockedReplicas)))
	}
	s.mutate(object, 0)
	s.images[a.Hash] = image
	s.require(s.set(a.Hash) == nil, "%s is created twice", a.Name)
	rs := &replicaSet{stored: object, seen: object, image: image, number: object.Revision}
	if s.sets = append(s.sets, rs); object.OnCopies() {
		rs.copied = marks{state: inplace.Withheld, onCopies: true}
	}
}

// owner is the controller that new ReplicaSets get.
func (s *sim) owner() types.UID {
	if s.deployment != nil {
		return s.seenDeployment.uid
	}
	return s.seen.UID
}

func (s *sim) startRun(a task.StartRun) {
	object := &model.Run{Name: a.Name, Created: s.now, Owner: s.rollout.UID, Gate: a.Gate, WaitsForData: a.WaitsForData}
	object.Unmeasured = a.WaitsForData
	if a.Experiment != nil {
		for _, template := range a.Experiment.Templates {
			object.Destinations = append(object.Destinations, model.ExperimentDestination{Template: template.Name, Service: a.Name + "-" + template.Name})
		}
	}
	s.require(!slices.ContainsFunc(s.runs, func(r *run) bool { return r.stored.Name == a.Name }), "%s is created twice", a.Name)
	r := &run{stored: object, ends: s.now.Add(10 * time.Second), counts: s.attempt(s.images[a.Hash]).evidence}
	if s.chance(s.disorder / 2) { // It ends before the controller does anything else.
		r.ends = s.now
		s.syncRun(r)
		s.syncRun(r)
	}
	r.seen, s.runs = r.stored, append(s.runs, r)
	s.require(named(&s.seen.Status, a.Name), "%s is started before status names it, so that its verdict could be lost", a.Name)
}

func (s *sim) record(next plan.Plan) {
	before := s.rollout.Status
	s.update(func(ro *model.Rollout) { ro.Status = next.Status })
	s.seen, s.memory = s.rollout, next.Memory
	s.writes++
	for _, event := range next.Events {
		s.note("%s: %s", event.Reason, event.Message)
		if event.Reason == inplace.ReasonRollingBack {
			s.rollingBackTo = s.images[next.Status.CurrentPodHash]
		}
	}
	if next.Status.Phase != before.Phase {
		s.note("phase %s", next.Status.Phase)
	}
	s.checkStatus(&before, &next.Status)
	s.checkFrozenStatus(&before, &next.Status)
	s.checkGroupStatus(&before, &next.Status)
	s.checkRecord(&next.Status)
	s.noteFailure(&next.Status)
	s.checkRepeats(statusWrite)
}

func named(status *v1alpha1.RolloutStatus, name string) bool {
	refs := []*v1alpha1.RunRef{
		status.Canary.CurrentStepAnalysisRunStatus, status.Canary.CurrentBackgroundAnalysisRunStatus, {Name: status.Canary.CurrentExperiment},
		status.BlueGreen.PrePromotionAnalysisRunStatus, status.BlueGreen.PostPromotionAnalysisRunStatus,
	}
	return slices.ContainsFunc(refs, func(ref *v1alpha1.RunRef) bool { return ref != nil && ref.Name == name })
}
