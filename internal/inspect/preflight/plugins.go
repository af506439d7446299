package preflight

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/plugin"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// pluginUse is one object's need of a plugin.
type pluginUse struct {
	user subject
	kind plugin.Kind
	name string
}

// pluginLists is the ConfigMap of plugins in one namespace.
type pluginLists struct {
	namespace string
	byKind    map[plugin.Kind]plugin.List
}

func (l pluginLists) count() (entries int) {
	for _, list := range l.byKind {
		entries += len(list.Entries)
	}
	return entries
}

// pluginCheck is the part of a check that reads Argo's list of plugins.
type pluginCheck struct {
	*check
	surveyed *survey
	// configNamespace is rolloutCheck's.
	configNamespace string
}

// plugins compares the plugins that are used with those that are listed, and those with the install. It fetches none.
func (c pluginCheck) plugins(ctx context.Context) {
	uses := c.pluginUses()
	// The list that Evenkeel reads decides. The one elsewhere matters only if that is empty.
	lists, err := c.readPluginLists(ctx, c.install.configNamespace())
	if err == nil && lists.count() == 0 && c.configNamespace != lists.namespace {
		if other, otherErr := c.readPluginLists(ctx, c.configNamespace); otherErr != nil || other.count() > 0 {
			lists, err = other, otherErr
		}
	}
	s := c.on(Rollouts).of("ConfigMap", lists.namespace, plugin.ConfigMapName)
	if err != nil && len(uses) == 0 || s.unread("it", err) {
		return
	}
	c.judgePluginLists(s, lists)
	for _, use := range uses {
		if _, listed := lists.byKind[use.kind].Entries[use.name]; !listed {
			use.user.report(Problem, "It uses the %s plugin %s, which is not listed. Add it to %s in ConfigMap %s/%s, or set the chart's "+
				"rollouts.configNamespace to where it is listed", use.kind, use.name, use.kind.Key(), lists.namespace, plugin.ConfigMapName)
		}
	}
}

func (c pluginCheck) readPluginLists(ctx context.Context, namespace string) (pluginLists, error) {
	var config corev1.ConfigMap
	err := client.IgnoreNotFound(c.cluster.Client.Get(ctx, kube.Key{Namespace: namespace, Name: plugin.ConfigMapName}, &config))
	lists := pluginLists{namespace, map[plugin.Kind]plugin.List{}}
	for _, kind := range plugin.Kinds {
		lists.byKind[kind] = plugin.ParseList(config.Data, kind)
	}
	return lists, err
}

func (c pluginCheck) judgePluginLists(s subject, lists pluginLists) {
	for _, kind := range plugin.Kinds {
		list := lists.byKind[kind]
		if list.Fault != "" {
			s.report(Problem, "Its %s", list.Fault)
		}
		for _, name := range slices.Sorted(maps.Keys(list.Entries)) {
			if fault := list.Entries[name].Fault; fault != "" {
				s.report(Problem, "The %s plugin %s could not run: %s", kind, name, fault)
			}
		}
		for _, ignored := range list.Ignored {
			s.report(Note, "Part of it would be ignored: %s", ignored)
		}
	}
	if lists.count() == 0 {
		return
	}
	listed, enabled, read := view.Count(lists.count(), "plugin"), c.install.Plugins.Dir != "", c.install.configNamespace()
	if !enabled {
		s.report(Problem, "It lists %s, but plugins are turned off. Set the chart's plugins.enabled, and grant their rights in plugins.rules", listed)
	}
	if lists.namespace != read {
		s.report(Problem, "It lists %s, but Evenkeel looks for it in %s. Copy it there, or set the chart's rollouts.configNamespace to %s",
			listed, read, lists.namespace)
	} else if enabled {
		s.report(Note, "It lists %s. Whether they can be fetched, and have the rights that they need, was not checked", listed)
	}
}

// pluginUses lists the needs of the install's Rollouts and analysis templates.
func (c pluginCheck) pluginUses() (uses []pluginUse) {
	add := func(user subject, kind plugin.Kind, names []string) {
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			uses = append(uses, pluginUse{user, kind, name})
		}
	}
	for _, ro := range c.surveyed.rollouts {
		if ro.Labels[v1alpha1.LabelInstanceID] == c.install.InstanceID {
			user := c.on(Rollouts).of("Rollout", ro.Namespace, ro.Name)
			add(user, plugin.KindRouter, routerPluginsOf(ro))
			add(user, plugin.KindStep, stepPluginsOf(ro))
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(c.surveyed.templates)) {
		set := c.surveyed.templates[namespace]
		for _, ref := range slices.SortedFunc(maps.Keys(set), func(a, b template.Ref) int { return cmp.Compare(a.Name, b.Name) }) {
			kind := v1alpha1.AnalysisTemplateKind.Kind
			if ref.Cluster {
				kind = v1alpha1.ClusterAnalysisTemplateKind.Kind
			}
			var names []string
			for _, metric := range set[ref].Spec.Metrics {
				names = slices.AppendSeq(names, maps.Keys(metric.Provider.Plugin))
			}
			add(c.on(Rollouts).of(kind, namespace, ref.Name), plugin.KindMetric, names)
		}
	}
	return uses
}

func routerPluginsOf(ro *model.Rollout) []string {
	routing := ro.TrafficRouting()
	if routing == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(routing.Plugins)), func(name string) bool { return name == v1alpha1.PluginGatewayAPI })
}

func stepPluginsOf(ro *model.Rollout) (names []string) {
	for _, step := range ro.CanarySteps() {
		if step.Plugin != nil {
			names = append(names, step.Plugin.Name)
		}
	}
	return names
}
