package view

import (
	"cmp"
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/workload"
)

// Account is the part of an explanation that goes into a message. The controller makes it from
// what it has observed, so it is of that very moment, and has no pod counts that are about to change.
type Account struct {
	Workload  ID
	Sentences []Sentence
	// Explain is the command that tells the rest.
	Explain string
}

// NeedsPerson reports whether the release is in a pause of the controller's that no timer ends, and that a person could end now.
func NeedsPerson(world model.World) bool {
	r := newReleasing(releaseFacts(world))
	return r.pause() != nil && r.pauseEnds().IsZero() && !r.held()
}

// AccountOfRelease says where a release stands. It asks the server for the images, and
// if the release has gone wrong for the pods. What cannot be read is left out.
// wasStable is the hash of the revision that was stable until now.
func AccountOfRelease(ctx context.Context, cluster *kube.Cluster, world model.World, wasStable string) Account {
	f, status := releaseFacts(world), &world.Rollout.Status
	for _, rs := range f.replicaSets {
		if rs.Hash == status.CurrentPodHash || rs.Hash == status.StableRS {
			rs.images = readImages(ctx, cluster, kube.Key{Namespace: f.id.Namespace, Name: rs.Name}, rs.Stateful)
		}
	}
	b := &built{facts: f, releasing: newReleasing(f)}
	r := b.releasing
	if r.Aborted || r.stalled() {
		f.pods, _ = readPods(ctx, cluster, f)
	}
	b.revise()
	b.placePods()
	s := releaseStory{forecaster{b}, &story{topic: TopicRelease}}
	next, stable := s.revision(status.CurrentPodHash), s.revision(status.StableRS)
	next.Revision = r.Revision
	switch {
	case r.Aborted && !r.Updating:
		s.warn("The release of its new pod template was aborted before it began. Revision %s is stable", titled(stable, Revision{}))
	case r.Aborted:
		s.tellAbort(next, stable)
	case r.Updating:
		s.tellUpdate(next, stable)
	default:
		s.say("Revision %s is the stable one", titled(next, Revision{}))
		if changed := otherValues(f.withHash(status.StableRS), f.withHash(wasStable)); len(changed) > 0 {
			s.say("It has changed the configuration in %s", list(changed))
		}
	}
	s.tellChanges()
	sizeStory{b, s.story}.tellFailures()
	if r.held() {
		s.tellFreeze()
	}
	switch {
	case r.Momentary: // What the controller is about to do will be over before anyone reads of it.
		s.offerCommands()
	case r.Updating || r.Aborted || r.stalled():
		s.tellWait(stable)
	}
	return f.account(s.story)
}

func readImages(ctx context.Context, cluster *kube.Cluster, revision kube.Key, stateful bool) []string {
	if stateful {
		stored, err := kube.ReadControllerRevision(ctx, cluster.Client, revision)
		if err != nil || stored == nil {
			return nil
		}
		return imagesIn(stored)
	}
	var whole appsv1.ReplicaSet
	if cluster.Client.Get(ctx, revision, &whole) != nil {
		return nil
	}
	return imagesOf(containersOf(&whole.Spec.Template.Spec))
}

func releaseFacts(world model.World) *facts {
	ro := world.Rollout
	release := &object{Object: &workload.Object{UID: ro.UID}, rollout: ro, selector: ro.Selector.Text, created: ro.CreationTimestamp.Time}
	f := &facts{
		now: world.Now, readLater: true, id: NewID(kindRollout, ro.Namespace, ro.Name),
		self: release, release: release, services: world.Services, namespace: &world.Namespace, peers: world.Peers,
	}
	if lends := world.Workload; lends != nil {
		f.lender = &object{Object: &workload.Object{}, lends: lends, selector: lends.Selector.Text}
	}
	if d := world.Deployment(); d != nil {
		f.id, f.self, f.lender.UID = NewID(kindDeployment, ro.Namespace, ro.Name), f.lender, d.UID
	}
	if set := world.StatefulSet(); set != nil {
		f.id, f.self, f.lender.UID, f.ordinals = NewID(kindStatefulSet, ro.Namespace, ro.Name), f.lender, set.UID, world.Ordinals
	}
	for _, rs := range world.ReplicaSets {
		f.replicaSets = append(f.replicaSets, &replicaSet{ReplicaSet: rs})
	}
	for _, digest := range world.Runs {
		f.runs = append(f.runs, &run{digest: digest})
	}
	return f
}

// AccountOfSize says what the metrics of a workload's HPA call for, and what stands in the way.
func AccountOfSize(now time.Time, scaled *workload.Object, hpa *scaleplan.HPA) Account {
	size := cmp.Or(hpa.Status.CurrentReplicas, hpa.Status.DesiredReplicas, 1)
	f := &facts{
		now: now, readLater: true, id: NewID(workload.KindOf(scaled.APIVersion, scaled.Kind), scaled.Namespace, scaled.Name),
		self: &object{Object: scaled, ready: size}, hpas: []*scaleplan.HPA{trimHPA(hpa)},
	}
	f.ambiguous = shadowed(f.id.GroupKind())
	s := &story{topic: TopicSize}
	s.say("It has %s", pods(size))
	newScaling(f, size, false).tell(s, false)
	return f.account(s)
}

func (f *facts) account(s *story) Account {
	return Account{Workload: f.id, Sentences: s.sentences, Explain: f.command("evenkeel explain")}
}
