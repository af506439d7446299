package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/handback"
	"evenkeel.dev/evenkeel/internal/operator"
)

func newHandBack(connection *connection) *cobra.Command {
	options := handback.Options{Unapproved: handback.Refuse}
	var name, instanceID string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "hand-back",
		Short: "Return all workloads to plain Kubernetes, before an uninstall",
		Long: `Return all of an install's workloads to plain Kubernetes. It also works once the controller is gone.

Deployments keep their stable pods, and lose their Rollouts and pins. StatefulSets get their own partitions back.
Routes are put back, HPAs stay, and sleepers are woken. Pods that read copies of their configuration are replaced.
It changes nothing while a pod template or configuration has yet to pass its steps, unless --unapproved says what to do with that.

-n is Evenkeel's own namespace. To hand back only one workload, remove its annotations instead.`,
		Example: `  evenkeel hand-back --dry-run
  evenkeel hand-back --stop-controller --unapproved=undo`,
		Args: cobra.NoArgs,
		RunE: talking(func(cmd *cobra.Command, _ []string) error {
			cluster, _, err := connection.connect(true)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			home := connection.overrides.Context.Namespace
			installs, err := handback.Installs(ctx, cluster.Client, home)
			if err != nil {
				return err
			}
			install, err := chooseInstall(installs, home, name, instanceID)
			if err != nil {
				return err
			}
			cluster.Namespace = install.WatchNamespace
			options.Say = func(sentence string) { fmt.Fprintln(cmd.OutOrStdout(), clean(sentence)) }
			err = handback.Run(ctx, cluster, install, options)
			switch refusals, refused := errors.AsType[handback.RefusedError](err); {
			case refused:
				for _, sentence := range append(refusals, "Nothing was handed back.") {
					fmt.Fprintln(cmd.ErrOrStderr(), clean(sentence))
				}
				return errReported
			case err == nil && options.DryRun:
				options.Say("This was a dry run, and changed nothing.")
			case err == nil:
				options.Say("Everything is handed back. A controller that starts again takes up whatever still has annotations.")
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.Var(&options.Unapproved, "unapproved", "what to do with a pod template that has not passed its steps: undo puts the stable one back, and promote rolls it out")
	flags.BoolVar(&options.StopController, "stop-controller", false, "scale Evenkeel's Deployment to zero, if it is running")
	flags.BoolVar(&options.DryRun, "dry-run", false, "only say what would be done")
	flags.StringVar(&name, "name", "", "the install's --name, if there are several or it is gone (default: the only one, or evenkeel)")
	flags.StringVar(&instanceID, "instance-id", "", "the --instance-id of an install that is gone")
	flags.DurationVar(&timeout, "timeout", 10*time.Minute, "how long to wait for pods, in all")
	return cmd
}

// chooseInstall returns the one that the flags mean. With no Deployment of Evenkeel's anywhere, that is one that is gone.
func chooseInstall(all []*handback.Install, namespace, name, instanceID string) (*handback.Install, error) {
	named := slices.DeleteFunc(slices.Clone(all), func(in *handback.Install) bool { return name != "" && in.Name != name })
	switch {
	case len(named) == 1:
		return named[0], nil
	case len(named) > 1:
		return nil, misusef("there are %d installs of Evenkeel, such as %s in %s; choose one with -n and --name", len(named), named[0].Name, named[0].Namespace)
	case namespace != "":
		return nil, misusef("Evenkeel is not installed in %s. hand-back is for all of an install's workloads, and -n is its own namespace; "+
			"to hand back only one workload, remove its annotations", namespace)
	case slices.ContainsFunc(all, func(in *handback.Install) bool { return in.InstanceID == instanceID }):
		return nil, misusef("no install is named %s, but there is one named %s", name, all[0].Name)
	}
	gone := operator.OptionsFrom(nil)
	gone.Name, gone.InstanceID, gone.Autoscaling.Enabled = cmp.Or(name, gone.Name), instanceID, len(all) == 0
	gone.Namespace = "evenkeel-system"
	return &handback.Install{Options: *gone}, nil
}
