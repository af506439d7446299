package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/gitops"
)

func newGitOps() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gitops",
		Short: "Print the settings that Argo CD or Flux needs",
		Long: `Print the settings with which Argo CD or Flux follows a release, and leaves Evenkeel's fields alone.

The output is a YAML merge patch for one of the tool's objects. It needs no cluster.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return misusef("name the tool: argocd or flux") },
	}
	cmd.AddCommand(newGitOpsArgoCD(), newGitOpsFlux())
	return cmd
}

func newGitOpsArgoCD() *cobra.Command {
	var flags gitOpsFlags
	var health bool
	cmd := &cobra.Command{
		Use:   "argocd",
		Short: "Print the settings for an Argo CD Application",
		Example: `  evenkeel gitops argocd --router istio --managed-route testers --autoscaled web
  evenkeel gitops argocd --health`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if health {
				return flags.print(cmd, func(gitops.Options) (string, error) { return gitops.ArgoHealth() })
			}
			return flags.print(cmd, gitops.Application)
		},
	}
	flags.bind(cmd)
	cmd.Flags().BoolVar(&health, "health", false, "print instead a health check of Deployments for argocd-cm, which shows a pause as Suspended")
	for _, other := range []string{"router", "managed-route", "autoscaled", "partitioned"} {
		cmd.MarkFlagsMutuallyExclusive("health", other)
	}
	return cmd
}

func newGitOpsFlux() *cobra.Command {
	var flags gitOpsFlags
	var helmRelease bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "flux",
		Short: "Print the settings for a Flux Kustomization or HelmRelease",
		Example: `  evenkeel gitops flux --autoscaled web
  evenkeel gitops flux --helm-release --timeout 3h`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case timeout <= 0:
				return misusef("--timeout must be more than 0")
			case helmRelease:
				return flags.print(cmd, func(o gitops.Options) (string, error) { return gitops.HelmRelease(o, timeout) })
			case cmd.Flags().Changed("timeout"):
				return misusef("--timeout needs --helm-release")
			}
			return flags.print(cmd, gitops.Kustomization)
		},
	}
	flags.bind(cmd)
	cmd.Flags().BoolVar(&helmRelease, "helm-release", false, "print the settings for a HelmRelease, not a Kustomization")
	cmd.Flags().BoolVar(&flags.pingPong, "ping-pong", false, "ignore routes between releases too, as a Rollout with pingPong needs")
	cmd.Flags().DurationVar(&timeout, "timeout", time.Hour, "with --helm-release, the longest that a release may take, pauses included")
	return cmd
}

// gitOpsFlags describe what the tool applies.
type gitOpsFlags struct {
	routers, managedRoutes, autoscaled, partitioned []string
	pingPong                                        bool
}

func (f *gitOpsFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.routers, "router", []string{string(gitops.GatewayAPI)}, "the routers in use, of "+gitops.RouterNames())
	cmd.Flags().StringSliceVar(&f.managedRoutes, "managed-route", nil, "the names in your Rollouts' managedRoutes")
	cmd.Flags().StringSliceVar(&f.autoscaled, "autoscaled", nil, "the names of workloads whose replicas an autoscaler sets")
	cmd.Flags().StringSliceVar(&f.partitioned, "partitioned", nil, "the names of StatefulSets with steps whose manifests spell out a partition")
}

func (f *gitOpsFlags) print(cmd *cobra.Command, settings func(gitops.Options) (string, error)) error {
	options := gitops.Options{ManagedRoutes: f.managedRoutes, Autoscaled: f.autoscaled, Partitioned: f.partitioned, PingPong: f.pingPong}
	for _, name := range f.routers {
		options.Routers = append(options.Routers, gitops.Router(name))
	}
	if err := options.Validate(); err != nil {
		return misuse{err}
	}
	text, err := settings(options)
	if err == nil {
		_, err = io.WriteString(cmd.OutOrStdout(), text)
	}
	return err
}
