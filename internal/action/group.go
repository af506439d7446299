package action

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inspect/view"
)

// Members returns the releases of a group, by name. If there are none, the error is a view.NoMembers.
func (s *Sender) Members(ctx context.Context, namespace, group string) (members []Target, err error) {
	rollouts, err := s.reader.list(ctx, v1alpha1.RolloutKind, client.InNamespace(namespace))
	if err != nil {
		return nil, err
	}
	others := map[string]bool{}
	for i := range rollouts {
		ro, err := decodeRollout(&rollouts[i])
		if err != nil {
			return nil, err
		}
		member, source := Target{Kind: v1alpha1.RolloutKind.Kind, Namespace: namespace, Name: ro.Name, Group: group}, templateSource{}
		if view.StandsIn(ro) { // It has a copy of its workload's keys.
			member.Kind = ro.Spec.WorkloadRef.Kind
		} else {
			source = s.reader.readTemplate(ctx, ro, &rollouts[i])
		}
		// To pass over a Rollout whose keys could not be read might split its group.
		if source.err != nil && !apierrors.IsNotFound(source.err) && !isRefusal(source.err) {
			return nil, source.err
		}
		switch name := view.GroupOf(ro, source.digest); name {
		case group:
			members = append(members, member)
		case "":
		default:
			others[name] = true
		}
	}
	if len(members) == 0 {
		return nil, view.NoMembers{Namespace: namespace, Group: group, Others: slices.Sorted(maps.Keys(others))}
	}
	slices.SortFunc(members, func(a, b Target) int { return cmp.Compare(a.Name, b.Name) })
	return members, nil
}
