package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/action"
	"evenkeel.dev/evenkeel/internal/inspect/view"
)

func newPromote(connection *connection) *cobra.Command {
	var how action.Promotion
	send := func(s *action.Sender, ctx context.Context, t action.Target) (action.Result, error) {
		return s.PromoteWith(ctx, t, how)
	}
	promote := &releaseCommand{selection: selection{connection: connection}, prepare: sending(send)}
	promote.forGroup = func(ctx context.Context, s *action.Sender, members []action.Target) (sendFunc, error) {
		return send, s.CheckPromotion(ctx, members, how)
	}
	cmd := promote.command("promote NAME...", "End a release's pause, or skip the step that it is at")
	promote.bindGroup(cmd)
	cmd.Long = cmd.Short + `.

With --group or --override-freeze it ends pauses, but skips no step unless --full is given too.
A member of a group still waits for the others, even after --full.`
	cmd.Flags().BoolVar(&how.Full, "full", false, "skip all remaining steps, pauses and analysis")
	cmd.Flags().BoolVar(&how.OverrideFreeze, "override-freeze", false,
		"let this release go on through any freeze or closed window; your user name is recorded")
	return cmd
}

func newAbort(connection *connection) *cobra.Command {
	return newGroupCommand(connection, "abort NAME...", "Send a release's traffic back to the stable revision",
		sending((*action.Sender).Abort))
}

func newRetry(connection *connection) *cobra.Command {
	return newGroupCommand(connection, "retry (NAME | experiment/NAME)...", "Start an aborted release, or an Experiment, again",
		sending((*action.Sender).Retry))
}

func newTerminate(connection *connection) *cobra.Command {
	cmd := newReleaseCommand(connection, "terminate (NAME | analysisrun/NAME | experiment/NAME)...", "End an analysis or an Experiment early",
		sending((*action.Sender).Terminate))
	cmd.Long = cmd.Short + `. Given a release, end those that it is running.

A run that has not failed by then usually counts as passed, and its release goes on. To stop a release, use abort.`
	return cmd
}

func newPause(connection *connection) *cobra.Command {
	var off bool
	cmd := newGroupCommand(connection, "pause NAME...", "Hold a release where it stands",
		func(args []string) (sendFunc, []string, error) {
			if off {
				return (*action.Sender).Resume, args, nil
			}
			return (*action.Sender).Pause, args, nil
		})
	cmd.Flags().BoolVar(&off, "off", false, "lift the pause; unlike promote, this skips no step")
	return cmd
}

func newRestart(connection *connection) *cobra.Command {
	var in time.Duration
	cmd := newGroupCommand(connection, "restart NAME...", "Replace the pods, with no new revision and no steps",
		func(args []string) (sendFunc, []string, error) {
			if in < 0 {
				return nil, nil, misusef("--in -%s: a restart cannot be in the past", view.Brief(in))
			}
			return func(s *action.Sender, ctx context.Context, t action.Target) (action.Result, error) {
				return s.Restart(ctx, t, time.Now().Add(in))
			}, args, nil
		})
	cmd.Flags().DurationVar(&in, "in", 0, "begin after this long, such as 30m")
	return cmd
}

func newUndo(connection *connection) *cobra.Command {
	var revision int64
	undo := &releaseCommand{selection: selection{connection: connection}, forGroup: undoGroup}
	undo.prepare = func(args []string) (sendFunc, []string, error) {
		switch {
		case revision < 0:
			return nil, nil, misusef("--to-revision %d: revisions count from 1", revision)
		case revision > 0 && undo.group != "":
			return nil, nil, misusef("each member numbers its own revisions; give --to-revision with a name, and not with --group")
		}
		return func(s *action.Sender, ctx context.Context, t action.Target) (action.Result, error) {
			return s.Undo(ctx, t, revision)
		}, args, nil
	}
	cmd := undo.command("undo NAME...", "Release an earlier revision's pod template and configuration again")
	undo.bindGroup(cmd)
	cmd.Flags().Int64Var(&revision, "to-revision", 0, "revision to go back to (default: the one before the newest)")
	return cmd
}

func undoGroup(ctx context.Context, sender *action.Sender, members []action.Target) (sendFunc, error) {
	plan, err := sender.PlanUndo(ctx, members)
	return func(s *action.Sender, ctx context.Context, t action.Target) (action.Result, error) {
		return s.UndoMember(ctx, t, plan)
	}, err
}

func newSet(connection *connection) *cobra.Command {
	image := newReleaseCommand(connection, "image NAME... CONTAINER=IMAGE...", "Release a new image",
		func(args []string) (sendFunc, []string, error) {
			images := map[string]string{}
			names := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
				container, image, is := strings.Cut(arg, "=")
				if is {
					images[strings.TrimSpace(container)] = strings.TrimSpace(image)
				}
				return is
			})
			if len(images) == 0 || len(images) != len(args)-len(names) {
				return nil, nil, misusef("give each container's image once, as CONTAINER=IMAGE, or '*=IMAGE' for all")
			}
			return func(s *action.Sender, ctx context.Context, t action.Target) (action.Result, error) {
				return s.SetImage(ctx, t, images)
			}, names, nil
		})
	image.Example = "  evenkeel set image deployment/web app=registry.example/web:1.3"
	cmd := &cobra.Command{
		Use: "set", Short: "Change what a release runs",
		RunE: func(*cobra.Command, []string) error { return misusef("write: set image NAME CONTAINER=IMAGE") },
	}
	cmd.AddCommand(image)
	return cmd
}
