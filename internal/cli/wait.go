package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/inspect/view"
)

type waitCommand struct {
	selection
	output  format
	timeout time.Duration
	image   string
	until   goal
}

func newWait(connection *connection) *cobra.Command {
	c := &waitCommand{selection: selection{connection: connection}, until: untilHealthy}
	cmd := &cobra.Command{
		Use:   "wait NAME...",
		Short: "Follow a release to its end, for a pipeline",
		Long: `Follow a release to its end, for a pipeline.

The exit status is 0 once the present pod template is promoted and healthy. It is 1,
with the cause, if the release is aborted, stalls, is invalid or is replaced by a
newer one, if it cannot take its steps, or if the time runs out. A status left by an
earlier release never counts.

With --until paused it is 0 once the release stands at a pause, with that step's pods
and traffic in place, and 1 if the release ends without one. A freeze is not a pause.

With --group it waits for all members, and fails as soon as one does.

On a Deployment or a StatefulSet with no release, it waits for Kubernetes' own update.`,
		Example: `  kubectl apply -f web.yaml && evenkeel wait deployment/web --timeout 20m
  evenkeel wait web --image registry.example/web:1.3   # while a GitOps tool applies it
  evenkeel wait web --until paused && ./test-canary && evenkeel promote web`,
		ValidArgsFunction: c.complete(false),
		RunE:              talking(c.run),
	}
	c.bind(cmd)
	c.bindGroup(cmd)
	c.output.bind(cmd)
	cmd.Flags().DurationVar(&c.timeout, "timeout", 0, "give up after this long, such as 20m (default: never)")
	cmd.Flags().StringVar(&c.image, "image", "", "first wait until the pod template has this image")
	cmd.Flags().Var(&c.until, "until", "healthy, or paused to stop at the release's next pause")
	completeFlag(cmd, "until", string(untilHealthy), string(untilPaused))
	return cmd
}

func (c *waitCommand) run(cmd *cobra.Command, args []string) error {
	if c.timeout < 0 {
		return misusef("--timeout must not be negative")
	}
	if c.image = strings.TrimSpace(c.image); c.image == "" && cmd.Flags().Changed("image") {
		return misusef("--image is empty; write it like registry.example/web:1.3")
	}
	if c.image != "" && cmd.Flags().Changed("group") {
		return misusef("the members of a group have their own images; give --image with a name, and not with --group")
	}
	sc, waits, err := c.begin(cmd, args)
	if err != nil {
		return err
	}
	ctx, progress, start := cmd.Context(), cmd.OutOrStdout(), time.Now()
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	if c.output != asText {
		progress = cmd.ErrOrStderr()
	}
	err = follow(ctx, sc.Source, func() (bool, error) {
		for _, v := range waits {
			if err := v.look(cmd.Context(), sc, progress, time.Since(start)); err != nil {
				return true, fmt.Errorf("%s: %w", v.id, err)
			}
		}
		if slices.ContainsFunc(waits, func(v *releaseWait) bool { return !v.done }) {
			return false, nil
		}
		if c.group != "" && c.until == untilPaused && !slices.ContainsFunc(waits, func(v *releaseWait) bool { return v.paused }) {
			return true, fmt.Errorf("no member of group %s has a pause to wait for", c.group)
		}
		return true, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		late := waits[slices.IndexFunc(waits, func(v *releaseWait) bool { return !v.done })]
		err = fmt.Errorf("%s: timed out after %s: %s%s", late.id, view.Brief(c.timeout), late.state, trouble(cmd.Context(), sc, late.id))
	}
	var last []view.Summary
	for _, v := range waits {
		last = append(last, v.last)
	}
	return errors.Join(err, emit(cmd.OutOrStdout(), c.output, listOf(last), func(*page) {}))
}

func (c *waitCommand) begin(cmd *cobra.Command, args []string) (sc *workloads, waits []*releaseWait, err error) {
	refs, selector, err := c.parse(cmd, args)
	if err != nil {
		return nil, nil, err
	}
	if len(refs) == 0 && selector == nil && c.group == "" {
		return nil, nil, misusef(nothingChosen)
	}
	if sc, err = c.open(cmd.Context()); err != nil {
		return nil, nil, err
	}
	if !sc.hasCRDs && selector != nil {
		return nil, nil, errNoCRDs
	}
	add := func(id view.ID) {
		waits = append(waits, &releaseWait{id: id, image: c.image, until: c.until, member: c.group != ""})
	}
	for _, ref := range refs {
		id, err := sc.resolve(cmd, ref)
		if err != nil {
			return nil, nil, err
		}
		add(sc.ReleaseOf(id))
	}
	if c.group != "" {
		members, err := sc.members(c.group)
		if err != nil {
			return nil, nil, err
		}
		for _, row := range members {
			add(row.ID)
		}
	}
	if selector != nil {
		for _, row := range sc.matching(selector) {
			if row.Release != nil {
				add(row.ID)
			}
		}
		if len(waits) == 0 {
			return nil, nil, noneLabelled(cmd, sc.where(), selector.String())
		}
	}
	return sc, waits, nil
}
