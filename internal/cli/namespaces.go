package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"evenkeel.dev/evenkeel/internal/dashboard/access"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/kube"
)

// repeatable is --namespace. Most commands take its last value, as kubectl does, and the dashboard takes them all.
type repeatable struct {
	pflag.Value
	all *[]string
}

func (r repeatable) Set(value string) error {
	*r.all = append(*r.all, value)
	return r.Value.Set(value)
}

// takeNamespaces returns all that --namespace names, sorted, and leaves the first as the one to act in.
func (c *connection) takeNamespaces() (names []string, err error) {
	for name := range strings.SplitSeq(strings.Join(c.namespaces, ","), ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if err := checkNamespace(name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	if c.overrides.Context.Namespace = ""; len(names) > 0 {
		c.overrides.Context.Namespace = names[0]
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// contextNamespaces returns those of the kubeconfig's contexts for a server.
func (c *connection) contextNamespaces(server string) (names []string) {
	kubeconfig, err := c.rules.Load()
	if err != nil {
		return nil // The connection was made without it.
	}
	for _, context := range kubeconfig.Contexts {
		if cluster := kubeconfig.Clusters[context.Cluster]; cluster != nil && cluster.Server == server && checkNamespace(context.Namespace) == nil {
			names = append(names, context.Namespace)
		}
	}
	return names
}

// followed is a cluster whose workloads are being followed, in the namespaces that it is limited to.
type followed struct {
	cluster *kube.Cluster
	source  *view.Source
	// guessed is true if the user may have rights in other namespaces, whose names they may not list.
	guessed bool
}

// followIn follows the workloads of some namespaces, or with none of all.
func followIn(ctx context.Context, cluster *kube.Cluster, namespaces []string) (f followed, err error) {
	f.cluster = cluster.In(namespaces)
	f.source, err = view.Open(ctx, f.cluster)
	return f, err
}

// followReadable follows every namespace in which the user may list workloads. home is the one that they act in.
func (c *connection) followReadable(ctx context.Context, cluster *kube.Cluster, home string) (followed, error) {
	f, err := followIn(ctx, cluster, nil)
	if !apierrors.IsForbidden(err) {
		return f, err
	}
	found, searched, err := access.Namespaces(ctx, cluster, append(c.contextNamespaces(cluster.Config.Host), home))
	if err != nil || len(found) == 0 {
		found, searched = []string{home}, false // If that fails too, its error says which right is missing.
	}
	f, err = followIn(ctx, cluster, found)
	f.guessed = !searched
	return f, err
}

// limits says which namespaces are shown, or is empty if all are.
func (f followed) limits() string {
	names := f.cluster.Watched()
	switch {
	case len(names) == 0:
		return ""
	case !f.guessed:
		return fmt.Sprintf("only %s.", view.NameNamespaces(names))
	}
	return fmt.Sprintf("only %s. You may not list namespaces, so only those of your kubeconfig's contexts were tried; "+
		"name all that you want with -n, as in -n %s,NAME.", view.NameNamespaces(names), strings.Join(names, ","))
}
