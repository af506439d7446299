package preflight

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
)

// This file checks the keys that every kind with releases takes: config, freezes and windows, and groups.

// judgeSecrets reports the Secrets that the key config asks for, if the install does not copy them.
func (c *releaseCheck) judgeSecrets(s subject, key annotation.ConfigKey, pod *corev1.PodTemplateSpec) {
	if !c.install.CopySecrets {
		reportFaults(s, key.CheckWithoutSecrets(pod))
	}
}

// judgeFreeze reports the rules of one object if they hold releases now, or are over. Those that cannot be read are faults of its keys.
func (c *releaseCheck) judgeFreeze(s subject, keys annotation.FreezeKeys, around freeze.Rules) {
	rules := keys.Rules
	rules.Place = "It"
	if verdict := freeze.At(c.now, rules); verdict.Holds() {
		s.report(Note, "%s", verdict.Describe(func(t time.Time) string { return t.UTC().Format(time.RFC3339) }))
	}
	reportFaults(s, keys.CheckAt(c.now, around))
}

// namespaceFreezes reports the freezes and windows of the Namespaces, and keeps them for their workloads.
func (c *releaseCheck) namespaceFreezes(ctx context.Context) {
	if c.install.Rollouts == takeover.Off {
		return
	}
	c.freezes = map[string]freeze.Rules{}
	err := c.each(ctx, corev1.SchemeGroupVersion.WithKind("Namespace"), typed(func(n *corev1.Namespace) {
		keys := annotation.Ours(n.Annotations).Freeze()
		if scope := string(c.scope()); len(keys) == 0 || scope != "" && scope != n.Name {
			return
		}
		s := c.on(Rollouts).of("Namespace", "", n.Name)
		rules, faults := annotation.ParseFreeze("", keys)
		if c.freezes[n.Name] = rules; rules.Fault != "" {
			s.report(Problem, "Every release in it would be held, because its freeze or window cannot be read: %s", rules.Fault)
			return
		}
		reportFaults(s, faults)
		c.judgeFreeze(s, annotation.ReadFreeze(keys, nil, nil), freeze.Rules{})
	}))
	c.on(Rollouts).unread("Namespaces, which may carry freezes", err)
}

// join notes that a workload is in a group, unless that is empty.
func (c *releaseCheck) join(member subject, group string) {
	if group == "" {
		return
	}
	if c.groups == nil {
		c.groups = map[kube.Key][]subject{}
	}
	key := kube.Key{Namespace: member.about.Namespace, Name: group}
	c.groups[key] = append(c.groups[key], member)
}

// loneMembers comes after all workloads have been read. Unlike lint, it then knows that a group has no other member.
func (c *releaseCheck) loneMembers() {
	byName := func(a, b kube.Key) int { return strings.Compare(a.String(), b.String()) }
	for _, group := range slices.SortedFunc(maps.Keys(c.groups), byName) {
		if members := c.groups[group]; len(members) == 1 {
			members[0].report(Note, "It is the only member of the group %q in its namespace, and so waits for nobody. Check the spelling of %s on the others",
				group.Name, annotation.KeyGroup)
		}
	}
}
