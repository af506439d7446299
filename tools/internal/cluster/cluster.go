// Package cluster asks kubectl about the user's cluster. Linking client-go instead would
// put minutes of compiling before the checks that are meant to save them.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/tools/internal/checkout"
)

// Cluster is one kubectl context. Every call names it, since the user may switch
// to another while the compiler runs.
type Cluster struct {
	Context string
	Server  string
}

func (c Cluster) String() string { return fmt.Sprintf("context %q (%s)", c.Context, c.Server) }

// Current returns the current context, once its API server has answered.
func Current() (Cluster, error) {
	if _, err := exec.LookPath("kubectl"); err != nil {
		return Cluster{}, errors.New("kubectl is not on PATH: install it, and point it at your cluster")
	}
	var c Cluster
	var err error
	if c.Context, err = kubectl("config", "current-context"); err != nil {
		return c, fmt.Errorf("%w\nChoose a cluster with \"kubectl config use-context\", or set KUBECONFIG", err)
	}
	if c.Server, err = c.ask("config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}"); err != nil {
		return c, err
	}
	if _, err := c.ask("get", "--raw=/api"); err != nil {
		return c, fmt.Errorf("cannot reach %s: %w\nStart the cluster or log in to it, or choose another with \"kubectl config use-context\"", c, err)
	}
	return c, nil
}

// CheckAdmin fails unless the user may make ClusterRoles, as the chart does.
func (c Cluster) CheckAdmin() error {
	answer, err := c.ask("auth", "can-i", "create", "clusterroles", "--all-namespaces")
	if strings.HasPrefix(answer, "no") {
		return fmt.Errorf("%s may not create ClusterRoles: install as an administrator of the cluster", c)
	}
	return err
}

// Platforms returns Linux on each of the given architectures, or with none given on those of the cluster's nodes.
func (c Cluster) Platforms(arches []string) ([]checkout.Platform, error) {
	if len(arches) > 0 {
		return checkout.Linux(arches)
	}
	const fix = `Name the architectures yourself, such as ARCHES="amd64 arm64"`
	list, err := c.ask("get", "nodes", "--selector=kubernetes.io/os=linux", `--output=jsonpath={.items[*].metadata.labels.kubernetes\.io/arch}`)
	if err != nil {
		return nil, fmt.Errorf("cannot list the nodes of %s: %w\n%s", c, err, fix)
	}
	if list == "" {
		return nil, fmt.Errorf("%s has no Linux node to take the architecture from.\n%s", c, fix)
	}
	return checkout.Linux(slices.Sorted(strings.FieldsSeq(list)))
}

func (c Cluster) ask(args ...string) (string, error) {
	return kubectl(append(args, "--context="+c.Context, "--request-timeout=20s")...)
}

// kubectl returns what the command printed. Its error holds kubectl's own complaint.
func kubectl(args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.Command("kubectl", args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl: %s", cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return strings.TrimSpace(string(out)), err
}
