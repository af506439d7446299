package keda

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// parameter is one setting of a trigger, from its metadata, a variable of the workload or a TriggerAuthentication.
type parameter struct {
	// field is its path in the ScaledObject, also if it is not given.
	field string
	// origin tells a person where to find it. It is empty if the parameter is not given.
	origin string
	// value may hold a password, so no message quotes it.
	value string
	// hidden is set if the value is somewhere that is not read, such as a Secret.
	hidden bool
}

func (p parameter) given() bool { return p.origin != "" }

// Authentication is what a TriggerAuthentication says of where credentials are, without any of them.
type Authentication struct {
	// entries are by the name of the parameter.
	entries map[string]entry
	// identity is the provider of a pod identity, if there is one, and roleARN the role that it takes.
	identity, roleARN string
}

// entry has either an origin, or a variable of the workload and perhaps its container.
type entry struct{ origin, variable, container string }

// ReadAuthentication digests a TriggerAuthentication or a ClusterTriggerAuthentication. A field of the wrong type counts as absent.
func ReadAuthentication(object *unstructured.Unstructured) Authentication {
	text := func(in map[string]any, path ...string) string {
		value, _, _ := unstructured.NestedString(in, path...)
		return value
	}
	a := Authentication{entries: map[string]entry{}, roleARN: text(object.Object, "spec", "podIdentity", "roleArn")}
	if provider := text(object.Object, "spec", "podIdentity", "provider"); provider != "none" {
		a.identity = provider
	}
	self, namespace := object.GetKind()+" "+qualified(object.GetNamespace(), object.GetName()), object.GetNamespace()
	// Each provider of values is a list of parameters, or has such a list as its "secrets".
	providers, _ := object.Object["spec"].(map[string]any)
	for provider, content := range providers {
		if settings, nested := content.(map[string]any); nested {
			content = settings["secrets"]
		}
		items, _ := content.([]any)
		for _, item := range items {
			fields, _ := item.(map[string]any)
			name, e := text(fields, "parameter"), entry{}
			switch provider {
			case "secretTargetRef":
				e.origin = keyOf("Secret", namespace, text(fields, "name"), text(fields, "key"))
			case "configMapTargetRef":
				e.origin = keyOf("ConfigMap", namespace, text(fields, "name"), text(fields, "key"))
			case "env":
				e.variable, e.container = text(fields, "name"), text(fields, "containerName")
			default:
				e.origin = fmt.Sprintf("parameter %s in %s of %s", name, provider, self)
			}
			// Of two providers of one parameter the same is chosen each time, whatever the order of the map.
			if earlier, taken := a.entries[name]; name != "" && (!taken || e.origin < earlier.origin) {
				a.entries[name] = e
			}
		}
	}
	return a
}

func qualified(namespace, name string) string { return strings.TrimPrefix(namespace+"/"+name, "/") }

func keyOf(kind, namespace, name, key string) string {
	if namespace == "" {
		return fmt.Sprintf("key %s of %s %s in KEDA's namespace", key, kind, name)
	}
	return fmt.Sprintf("key %s of %s %s/%s", key, kind, namespace, name)
}

// get returns the first of these parameters that is given, and marks them all as dealt with.
func (g *trigger) get(names ...string) parameter {
	found := parameter{field: g.field + ".metadata." + names[0]}
	for _, name := range names {
		g.used[name], g.used[name+"FromEnv"] = true, true
		if p := g.find(name); p.given() && !found.given() {
			found = p
		}
	}
	return found
}

func (g *trigger) find(name string) parameter {
	field := g.field + ".metadata." + name
	if value := g.Metadata[name]; value != "" {
		return parameter{field: field, origin: g.inObject(field), value: value}
	}
	switch e, found := g.authentication.entries[name]; {
	case found && e.variable != "":
		return g.variable(g.authenticationField(name), e.container, e.variable)
	case found:
		return parameter{field: g.authenticationField(name), origin: e.origin, hidden: true}
	}
	if variable := g.Metadata[name+"FromEnv"]; variable != "" {
		return g.variable(field+"FromEnv", "", variable)
	}
	return parameter{}
}

func (g *trigger) authenticationField(name string) string {
	return g.field + ".authenticationRef[" + name + "]"
}

func (g *trigger) inObject(field string) string {
	return field + " of ScaledObject " + qualified(g.in.Object.GetNamespace(), g.in.Object.GetName())
}

// variable looks in the workload's pod template. One that comes by envFrom, or that refers to others, is hidden.
func (g *trigger) variable(field, container, name string) parameter {
	namespace := g.in.Object.GetNamespace()
	kind, workload := TargetOf(g.in.Object)
	p := parameter{field: field, origin: fmt.Sprintf("variable %s of %s %s", name, kind.Kind, qualified(namespace, workload)), hidden: true}
	if g.in.Pod == nil {
		return p
	}
	container = cmp.Or(container, g.spec.ScaleTargetRef.EnvSourceContainerName)
	at := slices.IndexFunc(g.in.Pod.Containers, func(c corev1.Container) bool { return container == "" || c.Name == container })
	if at < 0 {
		return p
	}
	for _, variable := range slices.Backward(g.in.Pod.Containers[at].Env) {
		if variable.Name != name {
			continue
		}
		switch from := variable.ValueFrom; {
		case from == nil && !strings.Contains(variable.Value, "$("):
			p.value, p.hidden = variable.Value, false
		case from != nil && from.SecretKeyRef != nil:
			p.origin = keyOf("Secret", namespace, from.SecretKeyRef.Name, from.SecretKeyRef.Key)
		case from != nil && from.ConfigMapKeyRef != nil:
			p.origin = keyOf("ConfigMap", namespace, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key)
		}
		break
	}
	return p
}
