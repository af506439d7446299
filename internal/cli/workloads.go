package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/kube"
)

// workloads are those of a cluster that is being followed.
type workloads struct {
	*view.Source
	namespace  string
	everywhere bool
	hasCRDs    bool
	client     client.Client
}

func (s *selection) open(ctx context.Context) (*workloads, error) {
	cluster, namespace, err := s.connect(s.everywhere)
	if err != nil {
		return nil, err
	}
	source, err := view.Open(ctx, cluster)
	if err != nil {
		return nil, err
	}
	_, hasCRDs := cluster.Catalog.Lookup(v1alpha1.RolloutResource.GroupResource())
	return &workloads{source, namespace, s.everywhere, hasCRDs, cluster.Client}, nil
}

// openOne is open, and also finds the workload that a reference means.
func (s *selection) openOne(cmd *cobra.Command, ref reference) (*workloads, view.ID, error) {
	all, err := s.open(cmd.Context())
	if err != nil {
		return nil, view.ID{}, err
	}
	id, err := all.resolve(cmd, ref)
	return all, id, err
}

func (s *workloads) where() string { return where(s.namespace, s.everywhere) }

func where(namespace string, everywhere bool) string {
	if everywhere {
		return "any namespace"
	}
	return "namespace " + namespace
}

// matching returns the summaries with these labels. A nil selector matches all.
func (s *workloads) matching(selector labels.Selector) []view.Summary {
	return slices.DeleteFunc(s.Summaries(), func(row view.Summary) bool {
		return selector != nil && !selector.Matches(labels.Set(s.Labels(row.ID)))
	})
}

// members returns the summaries of a group.
func (s *workloads) members(group string) ([]view.Summary, error) {
	if !s.hasCRDs {
		return nil, errNoCRDs
	}
	if !s.SeesRollouts() {
		return nil, fmt.Errorf("the members of group %s cannot be seen. %s Ask an administrator for that right", group, strings.Join(s.Gaps(), " "))
	}
	return s.Members(s.namespace, group)
}

// resolve finds the one workload that a reference means.
func (s *workloads) resolve(cmd *cobra.Command, ref reference) (view.ID, error) {
	found := s.Named(s.namespace, ref.name)
	if ref.kind != "" {
		kinds, err := s.kindsOf(ref.kind)
		if err != nil {
			return view.ID{}, err
		}
		found = nil
		for _, kind := range kinds {
			id := view.NewID(kind, s.namespace, ref.name)
			if kind == v1alpha1.RolloutKind.GroupKind() {
				id = s.OfRollout(s.namespace, ref.name)
			}
			if s.Exists(id) {
				found = append(found, id)
			}
		}
	}
	switch len(found) {
	case 0:
		return view.ID{}, s.missing(cmd, ref)
	case 1:
		return found[0], nil
	}
	return view.ID{}, fmt.Errorf("%s may be %s or %s; name the one you mean", ref.name, found[0], found[1])
}

func (s *workloads) kindsOf(word string) ([]schema.GroupKind, error) {
	if kinds := s.KindsCalled(word); len(kinds) > 0 {
		return kinds, nil
	}
	if word == v1alpha1.RolloutKind.Kind {
		return nil, errNoCRDs
	}
	var names []string
	for _, kind := range s.Kinds() {
		name := kind.GroupKind().String()
		if slices.Equal(s.KindsCalled(kind.Kind), []schema.GroupKind{kind.GroupKind()}) {
			name = kind.Kind
		}
		names = append(names, strings.ToLower(name))
	}
	return nil, fmt.Errorf("%q is not a kind of workload in this cluster; use one of: %s", word, strings.Join(names, ", "))
}

func (s *workloads) missing(cmd *cobra.Command, ref reference) error {
	if gaps := s.Gaps(); len(gaps) > 0 {
		return fmt.Errorf("found no %s in %s. %s Ask an administrator for that right, or check the name", ref, s.where(), gaps[0])
	}
	for _, row := range s.Summaries() {
		if row.Name == ref.name || resembles(row.Name, ref.name) {
			return fmt.Errorf("there is no %s in %s; did you mean %s?", ref, s.where(), row.Ref())
		}
	}
	return notFound(cmd, ref, s.namespace)
}

func notFound(cmd *cobra.Command, ref reference, namespace string) error {
	return fmt.Errorf("there is no %s in namespace %s; see what there is with: %s", ref, namespace, typed(cmd, "evenkeel status -A"))
}

// resembles reports whether two names differ only in two neighbouring letters, at most.
func resembles(a, b string) bool {
	longest := max(len(a), len(b))
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= min(2, longest-1)
}

// follow calls look now, soon after each change, and now and then for what is not watched. It ends when look is done.
func follow(ctx context.Context, source *view.Source, look func() (done bool, err error)) error {
	const batchTime, idle = 200 * time.Millisecond, 2 * time.Second
	changed := make(chan struct{}, 1)
	defer source.OnChange(func(view.ID) { kube.Signal(changed) })()
	for {
		if done, err := look(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
			time.Sleep(batchTime)
		case <-time.After(idle):
		}
	}
}
