package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/mod/semver"

	"evenkeel.dev/evenkeel/tools/internal/checkout"
	"evenkeel.dev/evenkeel/tools/internal/cluster"
	"evenkeel.dev/evenkeel/tools/internal/registry"
)

const (
	release   = "evenkeel"
	namespace = "evenkeel-system"
	// oldestHelm is the first with --reset-then-reuse-values.
	oldestHelm = "v3.14"
)

// checkHelm fails if Helm is missing or too old, or would act somewhere else than the user is told.
func checkHelm(args []string) error {
	const chooseCluster = `choose the cluster with "kubectl config use-context" or KUBECONFIG`
	for _, arg := range args {
		switch flag, _, _ := strings.Cut(arg, "="); {
		case slices.Contains([]string{"--kube-context", "--kubeconfig", "--kube-apiserver"}, flag):
			return fmt.Errorf("ARGS has %s: %s instead", flag, chooseCluster)
		case flag == "--namespace" || strings.HasPrefix(flag, "-n"):
			return fmt.Errorf(`ARGS has %s, but this installs into %s: for another namespace, run "make push" and then Helm yourself`, flag, namespace)
		}
	}
	if os.Getenv("HELM_KUBEAPISERVER") != "" {
		return errors.New("HELM_KUBEAPISERVER is set: unset it, and " + chooseCluster)
	}
	version, err := exec.Command("helm", "version", "--template={{.Version}}").Output()
	if err != nil {
		return fmt.Errorf("cannot run Helm: %w\nInstall Helm %s or later", err, oldestHelm)
	}
	if number, _, _ := strings.Cut(string(version), "+"); semver.Compare(number, oldestHelm) < 0 {
		return fmt.Errorf("this Helm is %s, which cannot keep your values through an upgrade: install %s or later", version, oldestHelm)
	}
	return nil
}

// helm runs "helm upgrade --install" on one cluster.
type helm struct {
	cluster cluster.Cluster
	args    []string // The user's. They come after ours, so they win.
}

func (h helm) command(repository registry.Repository, digest v1.Hash) *exec.Cmd {
	cmd := exec.Command("helm", append([]string{
		"upgrade", "--install", release, checkout.Chart, "--kube-context=" + h.cluster.Context,
		"--namespace=" + namespace, "--create-namespace", "--wait",
		// This keeps what the user set before. Unlike --reuse-values, it also takes up a newer chart's defaults.
		"--reset-then-reuse-values",
		"--set-string=image.repository=" + repository.String(), "--set-string=image.digest=" + digest.String(),
	}, h.args...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// rehearse finds a wrong flag or value, a cluster that is too old, and objects that belong to another install.
func (h helm) rehearse(repository registry.Repository) error {
	cmd := h.command(repository, v1.Hash{Algorithm: "sha256", Hex: strings.Repeat("0", 64)})
	cmd.Args = append(cmd.Args, "--dry-run=server")
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("a dry run of Helm failed for the reason above (%w). %s/values.yaml lists the values that ARGS can set", err, checkout.Chart)
	}
	return nil
}

func (h helm) upgrade(repository registry.Repository, digest v1.Hash) error {
	cmd := h.command(repository, digest)
	cmd.Stdout = os.Stdout
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the install failed for the reason above (%w). If the pods did not become ready, this says why:\n  %s\n"+
			"The nodes must be able to pull from %s. For a private registry, set imagePullSecrets.\n"+
			"Helm does not keep the values of a failed upgrade, so give the same ARGS when you try again",
			err, h.kubectl("describe pods"), repository)
	}
	return nil
}

// kubectl returns a command for the user to run.
func (h helm) kubectl(verb string) string {
	return fmt.Sprintf("kubectl --context %s --namespace %s %s", h.cluster.Context, namespace, verb)
}
