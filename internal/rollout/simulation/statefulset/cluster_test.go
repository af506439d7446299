package statefulset

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// cluster is Kubernetes: the API server with the admission policy, the StatefulSet controller, the kubelets and one disruption budget.
// An image's name is also the hash of its revision, and its pods never get ready if that starts with "bad".
type cluster struct {
	random *rand.Rand
	now    time.Time
	// version counts all writes.
	version   int
	set       *appsv1.StatefulSet
	digest    *model.Workload
	revisions []model.ReplicaSet
	// pods are by index.
	pods map[int32]*pod
	// maxUnavailable is the budget, or negative for none.
	maxUnavailable int32
	// noPolicy lets the StatefulSet controller move the current revision.
	noPolicy bool
	onCreate func(*pod)
	log      []string
}

type pod struct {
	model.StatefulPod
	// readyAt is zero for never.
	readyAt time.Time
}

const setUID = "set"

func revisionOf(image string) string { return "db-" + image }

func (c *cluster) say(format string, args ...any) {
	c.log = append(c.log, c.now.Format("04:05 ")+fmt.Sprintf(format, args...))
}

func (c *cluster) nextVersion() string { c.version++; return strconv.Itoa(c.version) }

func (c *cluster) replicas() int32  { return *c.set.Spec.Replicas }
func (c *cluster) image() string    { return c.set.Spec.Template.Spec.Containers[0].Image }
func (c *cluster) partition() int32 { return inplace.Partition(c.set) }

// edit writes the StatefulSet.
func (c *cluster) edit(spec bool, change func(*appsv1.StatefulSet)) {
	if change(c.set); spec {
		c.set.Generation++
	}
	c.set.ResourceVersion = c.nextVersion()
	c.digest = model.NewStatefulSet(c.set)
}

func (c *cluster) indexes() []int32 { return slices.Sorted(maps.Keys(c.pods)) }

func (c *cluster) available(p *pod) bool {
	return p != nil && p.Ready() && !p.Leaving && !c.now.Before(p.ReadySince.Add(c.digest.StatefulSet.MinReady))
}

// picture shows the pods, such as "v1 v1? (v2)" for one that is ready, one that is not and one that is terminating.
func (c *cluster) picture() string {
	var all []string
	for _, index := range c.indexes() {
		p := c.pods[index]
		text := fmt.Sprintf("%d:%s", index, model.RevisionHash(p.Revision))
		if p.Leaving {
			text = "(" + text + ")"
		} else if !p.Ready() {
			text += "?"
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func (c *cluster) byUID(uid types.UID) *pod {
	for _, p := range c.pods {
		if p.UID == uid {
			return p
		}
	}
	return nil
}

func (c *cluster) terminate(p *pod) {
	if p.Leaving {
		return
	}
	p.Leaving, p.GoneBy, p.ResourceVersion = true, c.now.Add(time.Duration(c.random.IntN(4))*time.Second), c.nextVersion()
	if !p.GoneBy.After(c.now) {
		delete(c.pods, p.Index)
	}
}

// budgetAllows follows the eviction API under its default policy for pods that are not ready.
func (c *cluster) budgetAllows(p *pod) bool {
	var healthy int32
	for _, other := range c.pods {
		if other.Ready() && !other.Leaving {
			healthy++
		}
	}
	needed := max(c.replicas()-c.maxUnavailable, 0)
	return c.maxUnavailable < 0 || p.Leaving || healthy > needed || !p.Ready() && needed > 0 && healthy >= needed
}

// tick lets a second pass on the nodes.
func (c *cluster) tick() {
	c.now = c.now.Add(time.Second)
	for _, index := range c.indexes() {
		switch p := c.pods[index]; {
		case p.Leaving && !c.now.Before(p.GoneBy):
			delete(c.pods, index)
			c.version++
		case !p.Leaving && !p.Ready() && !p.readyAt.IsZero() && !c.now.Before(p.readyAt):
			p.ReadySince, p.ResourceVersion = c.now, c.nextVersion()
		}
	}
}

// sync is one pass of the StatefulSet controller.
func (c *cluster) sync() {
	update := c.recordTemplate()
	current := c.set.Status.CurrentRevision
	if current == "" {
		current = update
	}
	if c.fill(current, update) && c.shrink() {
		c.roll(update)
	}
	c.writeStatus(current, update)
}

// recordTemplate makes the pod template's ControllerRevision the newest, and returns its name.
func (c *cluster) recordTemplate() string {
	name, newest := revisionOf(c.image()), int64(0)
	for _, r := range c.revisions {
		newest = max(newest, r.Revision)
	}
	at := slices.IndexFunc(c.revisions, func(r model.ReplicaSet) bool { return r.Name == name })
	if at < 0 {
		data, _ := json.Marshal(map[string]any{"spec": map[string]any{"template": c.set.Spec.Template}}) // API types encode.
		c.revisions = append(c.revisions, model.NewControllerRevision(&appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(c.now)},
			Data:       runtime.RawExtension{Raw: data}, Revision: newest + 1,
		}))
	} else if c.revisions[at].Revision < newest {
		c.revisions[at].Revision = newest + 1
	}
	return name
}

// fill starts the pods that are missing, and reports whether the controller gets past that.
func (c *cluster) fill(current, update string) bool {
	for index := range c.replicas() {
		if c.pods[index] == nil && index < c.partition() {
			c.start(index, current)
		} else if c.pods[index] == nil {
			c.start(index, update)
		}
		if c.digest.StatefulSet.Ordered && !c.available(c.pods[index]) {
			return false
		}
	}
	return true
}

func (c *cluster) start(index int32, revision string) {
	version := c.nextVersion()
	p := &pod{StatefulPod: model.StatefulPod{
		Name: fmt.Sprint("db-", c.digest.StatefulSet.FirstOrdinal+index), UID: types.UID("pod" + version), Owner: setUID,
		ResourceVersion: version, Created: c.now, Revision: revision, Index: index,
	}}
	if !strings.HasPrefix(model.RevisionHash(revision), "bad") {
		p.readyAt = c.now.Add(time.Duration(1+c.random.IntN(4)) * time.Second)
	}
	c.pods[index] = p
	c.say("  Kubernetes starts %s: %s", p.Name, c.picture())
	c.onCreate(p)
}

// shrink removes the pods beyond replicas. Under OrderedReady, one that is not available waits for any lower one that is not either.
func (c *cluster) shrink() bool {
	surplus := slices.DeleteFunc(c.indexes(), func(index int32) bool { return index < c.replicas() })
	for i, index := range slices.Backward(surplus) {
		if !c.digest.StatefulSet.Ordered {
			c.terminate(c.pods[index])
			continue
		}
		if c.available(c.pods[index]) || !slices.ContainsFunc(surplus[:i], func(lower int32) bool { return !c.available(c.pods[lower]) }) {
			c.terminate(c.pods[index])
		}
		return false
	}
	return true
}

// roll deletes the highest outdated pod at or above the partition, once those above it are available. It asks no budget.
func (c *cluster) roll(update string) {
	for index := c.replicas() - 1; index >= c.partition(); index-- {
		p := c.pods[index]
		if p.Revision != update && !p.Leaving {
			c.say("  Kubernetes deletes %s", p.Name)
			c.terminate(p)
		}
		if !c.available(p) {
			return
		}
	}
}

func (c *cluster) trueStatus(current, update string) model.StatefulSetStatus {
	status := model.StatefulSetStatus{ObservedGeneration: c.set.Generation, CurrentRevision: current, UpdateRevision: update}
	count := func(n *int32, is bool) {
		if is {
			*n++
		}
	}
	for _, p := range c.pods {
		count(&status.Replicas, true)
		count(&status.Ready, p.Ready() && !p.Leaving)
		count(&status.Available, c.available(p))
		count(&status.Current, p.Revision == current && !p.Leaving)
		count(&status.Updated, p.Revision == update && !p.Leaving)
	}
	return status
}

func (c *cluster) writeStatus(current, update string) {
	status, n := c.trueStatus(current, update), c.replicas()
	if status.Updated == n && status.Ready == n && status.Replicas == n {
		if current != update && inplace.Held(c.set) && !c.noPolicy {
			return
		}
		status.CurrentRevision, status.Current = update, n
	}
	if status != c.digest.StatefulSet.Status {
		c.edit(false, func(set *appsv1.StatefulSet) { set.Status = apiStatus(status) })
	}
}

func apiStatus(s model.StatefulSetStatus) appsv1.StatefulSetStatus {
	return appsv1.StatefulSetStatus{
		ObservedGeneration: s.ObservedGeneration, Replicas: s.Replicas, ReadyReplicas: s.Ready, AvailableReplicas: s.Available,
		CurrentReplicas: s.Current, UpdatedReplicas: s.Updated, CurrentRevision: s.CurrentRevision, UpdateRevision: s.UpdateRevision,
	}
}

func newCluster(random *rand.Rand) *cluster {
	c := &cluster{random: random, now: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC), pods: map[int32]*pod{}, onCreate: func(*pod) {}}
	labels := map[string]string{"app": "db"}
	c.set = &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db", UID: setUID}, Spec: appsv1.StatefulSetSpec{
		Replicas: new(random.Int32N(7)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "v0"}}},
		},
		UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType},
		PodManagementPolicy: pick(random, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement),
		MinReadySeconds:     pick[int32](random, 0, 0, 2), Ordinals: &appsv1.StatefulSetOrdinals{Start: pick[int32](random, 0, 0, 5)},
	}}
	c.maxUnavailable = pick[int32](random, -1, 1, 1, 2)
	c.edit(true, func(*appsv1.StatefulSet) {})
	return c
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }
