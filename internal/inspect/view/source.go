package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"evenkeel.dev/evenkeel/internal/kube"
)

// ErrNotFound is the error for a workload that does not exist.
var ErrNotFound = errors.New("not found")

// Source follows the workloads of a cluster, or of some namespaces. It only reads.
type Source struct {
	*watches
	*table
}

// table is what a Source shares with those that For makes of it.
type table struct {
	mu sync.Mutex
	// rows has an entry for each workload that is autoscaled or released.
	rows        map[ID]*row
	handlers    map[*func(ID)]struct{}
	unreachable error
}

// row is a summary that is built when it is asked for. A change replaces it with an empty one.
type row struct {
	mu sync.Mutex
	// versions has one for each set of rights that it was read with.
	versions []version
}

// maxVersions bounds the memory of a row. Past it, the oldest is built again when it is next asked for.
const maxVersions = 16

type version struct {
	// readable is what it was made of, if it is restricted to that.
	restricted bool
	readable   Readable
	summary    Summary
	expires    time.Time
}

// Open lists what is in cluster.Namespace, and then follows it until ctx ends.
// It fails if the cluster cannot be reached or no kind of workload may be read.
// Gaps tells of lesser refusals.
func Open(ctx context.Context, cluster *kube.Cluster) (*Source, error) {
	s := &Source{table: &table{rows: map[ID]*row{}, handlers: map[*func(ID)]struct{}{}}}
	s.watches = newWatches(cluster, s.touch)
	ctx, stop := context.WithCancel(ctx)
	err := s.start(ctx)
	if err != nil {
		stop()
		return nil, err
	}
	go func() {
		defer stop()
		s.probe(ctx)
	}()
	return s, nil
}

// probe notices an outage, which a watch sits out in silence.
func (s *Source) probe(ctx context.Context) {
	const every, patience = 3 * time.Second, 10 * time.Second
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		}
		err := s.cluster.REST.Get().AbsPath("/version").Timeout(patience).MaxRetries(0).Do(ctx).Error()
		s.mu.Lock()
		s.unreachable = err
		s.mu.Unlock()
	}
}

// Err returns why the cluster does not answer, or nil. Meanwhile the last state known is shown.
func (s *Source) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unreachable
}

// OnChange calls changed whenever a workload may have changed, appeared or gone, until stop is called. It must not block.
func (s *Source) OnChange(changed func(ID)) (stop func()) {
	handler := func(id ID) {
		if shown, seen := s.shownAs(id); seen {
			changed(shown)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[&handler] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.handlers, &handler)
	}
}

// shownAs returns the ID that a row has for this reader, if they may know of it. Whoever may
// read the Rollout that stands for a Deployment, but not the Deployment, is shown the Rollout.
func (s *Source) shownAs(id ID) (ID, bool) {
	if s.rights == nil || s.mayRead(id) {
		return id, true
	}
	rollout := NewID(kindRollout, id.Namespace, id.Name)
	return rollout, s.mayRead(rollout) && (id.is(kindDeployment) || id.is(kindStatefulSet))
}

// rowOf returns the row that is shown under an ID, or nil.
func (s *Source) rowOf(id ID) *row {
	if s.rights != nil && !s.listed(id) {
		return nil
	}
	standsFor := id
	if o := s.rollouts.Get(id.key()); s.rights != nil && id.is(kindRollout) && o != nil && o.StandsIn() {
		standsFor = NewID(o.Controller, id.Namespace, id.Name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.rows[id], s.rows[standsFor])
}

// touch forgets the summaries that depend on an object.
func (s *Source) touch(changed ID) {
	for _, id := range s.dependents(changed) {
		s.mu.Lock()
		_, was := s.rows[id]
		is := s.listed(id)
		if delete(s.rows, id); is {
			s.rows[id] = &row{}
		}
		handlers := slices.Collect(maps.Keys(s.handlers))
		s.mu.Unlock()
		if was || is {
			for _, handle := range handlers {
				(*handle)(id)
			}
		}
	}
}

// Summaries returns every autoscaled or released workload, by namespace and name. Callers must not change their parts.
func (s *Source) Summaries() []Summary { return s.summariesIn("") }

// summariesIn takes an empty namespace for all.
func (s *Source) summariesIn(namespace string) []Summary {
	s.mu.Lock()
	all := slices.Collect(maps.Keys(s.rows))
	s.mu.Unlock()
	var ids []ID
	for _, id := range all {
		if namespace != "" && id.Namespace != namespace {
			continue
		}
		if shown, seen := s.shownAs(id); seen {
			ids = append(ids, shown)
		}
	}
	slices.SortFunc(ids, func(a, b ID) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group))
	})
	summaries := make([]Summary, 0, len(ids))
	for _, id := range slices.Compact(ids) {
		if summary, found := s.Summary(id); found {
			summaries = append(summaries, summary)
		}
	}
	return summaries
}

// Summary returns one of Summaries.
func (s *Source) Summary(id ID) (Summary, bool) {
	r := s.rowOf(id)
	if r == nil {
		return Summary{}, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.versionFor(s.rights, id.Namespace)
	if now := time.Now(); !now.Before(v.expires) || v.summary.ID != id {
		f := s.gather(id, now)
		if f == nil {
			return Summary{}, false
		}
		built := build(f)
		v.summary, v.expires = built.Summary, built.expires
	}
	return v.summary, true
}

// versionFor returns the version for those who have these rights in the row's namespace. A new one has expired.
func (r *row) versionFor(rights *Rights, namespace string) *version {
	var readable Readable
	if rights != nil {
		readable = rights.in(namespace)
	}
	at := slices.IndexFunc(r.versions, func(v version) bool { return v.restricted == (rights != nil) && v.readable.Equal(readable) })
	if at < 0 {
		if len(r.versions) == maxVersions {
			r.versions = slices.Delete(r.versions, 0, 1)
		}
		at, r.versions = len(r.versions), append(r.versions, version{restricted: rights != nil, readable: readable})
	}
	return &r.versions[at]
}

// Detail describes a workload, even one that is neither autoscaled nor released.
// It asks the server for pods and Events, which are not kept.
func (s *Source) Detail(ctx context.Context, id ID) (*Detail, error) {
	if id.is(kindRollout) {
		id = s.OfRollout(id.Namespace, id.Name)
	}
	f := s.gather(id, Now(ctx))
	if f == nil {
		return nil, fmt.Errorf("%s in namespace %s: %w", id, id.Namespace, ErrNotFound)
	}
	gaps := s.gapsIn(id.Namespace)
	if f.stateful() && s.lacks(id.Namespace, controllerRevisions) {
		gaps = append(gaps, notAllowed(controllerRevisions))
	}
	var unread []Unread
	var err error
	if f.pods, err = readPods(ctx, s.cluster, f); err != nil && !s.lacks(id.Namespace, "pods") {
		gaps, unread = append(gaps, gap("pods", err)), append(unread, unreadPart("pods", err))
	}
	if f.events, err = readEvents(ctx, s.cluster, f); err != nil {
		gaps, unread = append(gaps, gap("events", err)), append(unread, unreadPart("events", err))
	}
	// A role in one namespace can allow reading that Namespace, but never listing it.
	if f.release != nil && f.namespace == nil {
		if rules, err := ReadNamespaceRules(ctx, s.cluster.Client, id.Namespace); err == nil {
			f.namespace = &rules
		}
	}
	b := build(f)
	if b.Release != nil && b.Release.Group != nil {
		members, _ := s.Members(id.Namespace, b.Release.Group.Name) // It is one itself.
		for _, m := range members {
			f.members = append(f.members, Member{m.ID, m.State, m.Badge, m.In(ZoneOf(ctx)).Headline})
		}
	}
	detail := b.detail()
	detail.Gaps, detail.Unread = gaps, unread
	return detail, ctx.Err()
}

// Named returns the workloads with this name, of any kind. Those that are autoscaled or released hide the others.
func (s *Source) Named(namespace, name string) []ID {
	var listed, plain []ID
	for _, kind := range s.Kinds() {
		switch id := NewID(kind.GroupKind(), namespace, name); {
		case s.listed(id):
			listed = append(listed, id)
		case s.object(id) != nil:
			plain = append(plain, id)
		}
	}
	if len(listed) > 0 {
		return listed
	}
	return plain
}

// Labels returns a workload's labels.
func (s *Source) Labels(id ID) map[string]string {
	if o := s.object(id); o != nil {
		return o.labels
	}
	return nil
}

// Exists reports whether there is such a workload, even if it is neither autoscaled nor released.
func (s *Source) Exists(id ID) bool { return s.object(id) != nil }
