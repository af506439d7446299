package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"evenkeel.dev/evenkeel/internal/action"
)

// sendFunc sends one command. Methods of action.Sender fit it.
type sendFunc func(*action.Sender, context.Context, action.Target) (action.Result, error)

// releaseCommand is what the commands that move a release share.
type releaseCommand struct {
	selection
	output format
	seen   seenFlags
	// prepare checks the command's own flags and arguments, and returns the arguments that name workloads.
	prepare func(args []string) (sendFunc, []string, error)
	// forGroup, if set, decides for all members of a group at once, and returns what to send to each.
	forGroup func(context.Context, *action.Sender, []action.Target) (sendFunc, error)
}

// outcome is what became of a command for one workload.
type outcome struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Changed   bool   `json:"changed"`
	Message   string `json:"message,omitempty"`
	Error     string `json:"error,omitempty"`
	// Outdated is true if the command was refused because the release had moved on.
	Outdated bool `json:"outdated,omitempty"`
}

func newReleaseCommand(connection *connection, use, short string, prepare func([]string) (sendFunc, []string, error)) *cobra.Command {
	s := &releaseCommand{selection: selection{connection: connection}, prepare: prepare}
	return s.command(use, short)
}

// newGroupCommand is newReleaseCommand for one that also takes --group.
func newGroupCommand(connection *connection, use, short string, prepare func([]string) (sendFunc, []string, error)) *cobra.Command {
	s := &releaseCommand{selection: selection{connection: connection}, prepare: prepare}
	cmd := s.command(use, short)
	s.bindGroup(cmd)
	return cmd
}

func (s *releaseCommand) command(use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, ValidArgsFunction: s.complete(true), RunE: talking(s.run)}
	s.bind(cmd)
	s.output.bind(cmd)
	s.seen.bind(cmd)
	return cmd
}

// sending is the prepare of a command whose arguments are all names.
func sending(send sendFunc) func([]string) (sendFunc, []string, error) {
	return func(args []string) (sendFunc, []string, error) { return send, args, nil }
}

func (s *releaseCommand) run(cmd *cobra.Command, args []string) error {
	send, args, err := s.prepare(args)
	if err != nil {
		return err
	}
	sender, targets, err := s.targets(cmd, args)
	if err == nil && s.group != "" && s.forGroup != nil {
		send, err = s.forGroup(cmd.Context(), sender, targets)
	}
	if err != nil {
		return err
	}
	var outcomes []outcome
	var failed, skipped int
	for _, target := range targets {
		ref := reference{target.Kind, target.Name}
		label := ref.String()
		if s.everywhere {
			label += " in " + target.Namespace
		}
		result, err := send(sender, cmd.Context(), target)
		o := outcome{Kind: target.Kind, Namespace: target.Namespace, Name: target.Name, Changed: err == nil && result.Changed}
		refusal, refused := errors.AsType[*action.Refusal](err)
		o.Outdated = refused && refusal.Outdated
		switch {
		case err == nil:
			o.Message = result.Message
		// A label takes in workloads in every state. In a group, a member that cannot follow the others is a failure.
		case refused && !o.Outdated && s.labels != "", refused && refusal.Idle && s.group != "":
			o.Message, skipped = "skipped, as "+err.Error(), skipped+1
		case missing(err, target):
			o.Error = notFound(cmd, ref, target.Namespace).Error()
		default:
			o.Error = label + ": " + advise(err).Error()
		}
		if outcomes = append(outcomes, o); o.Error != "" {
			failed++
			remark(cmd, "error: %s", o.Error)
		} else if s.output == asText {
			fmt.Fprintln(cmd.OutOrStdout(), clean(label+": "+o.Message))
		}
	}
	if err := emit(cmd.OutOrStdout(), s.output, listOf(outcomes), func(*page) {}); err != nil {
		return err
	}
	if failed > 0 || skipped == len(targets) {
		return errReported
	}
	return nil
}

// missing reports whether it is the target itself that does not exist.
func missing(err error, target action.Target) bool {
	status, is := errors.AsType[*apierrors.StatusError](err)
	return is && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == target.Name
}

func (s *releaseCommand) targets(cmd *cobra.Command, args []string) (*action.Sender, []action.Target, error) {
	refs, selector, err := s.parse(cmd, args)
	if err != nil {
		return nil, nil, err
	}
	if len(refs) == 0 && selector == nil && s.group == "" {
		return nil, nil, misusef(nothingChosen)
	}
	seen, err := s.seen.parse(cmd, len(refs) == 1)
	if err != nil {
		return nil, nil, err
	}
	cluster, namespace, err := s.connect(s.everywhere)
	if err != nil {
		return nil, nil, err
	}
	sender, targets := action.New(cluster), []action.Target{}
	for _, ref := range refs {
		targets = append(targets, action.Target{Kind: ref.kind, Namespace: namespace, Name: ref.name, Seen: seen})
	}
	if s.group != "" {
		targets, err = sender.Members(cmd.Context(), namespace, s.group)
	}
	if selector != nil {
		if targets, err = sender.Select(cmd.Context(), cluster.Namespace, selector); err == nil && len(targets) == 0 {
			err = noneLabelled(cmd, where(namespace, s.everywhere), selector.String())
		}
	}
	return sender, targets, err
}

func noneLabelled(cmd *cobra.Command, where, selector string) error {
	return fmt.Errorf("no release in %s has the labels %s; see what there is with: %s", where, selector, typed(cmd, "evenkeel status -A"))
}
