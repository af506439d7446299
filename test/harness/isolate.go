package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

const isolatedVariable = "EVENKEEL_ISOLATED"

// Isolated reports whether this is the process that Isolate has started.
func Isolated() bool { return os.Getenv(isolatedVariable) != "" }

// Isolate runs this program again in a network namespace of its own, which has only lo, with the
// default pod range routed to it. It returns nil in that new process; the first one waits and exits
// with its status. An error means that the program still runs, with the host's network.
func Isolate() error {
	if Isolated() {
		return nil
	}
	const setUp = `ip link set lo up && ip route add local 10.244.0.0/16 dev lo && exec "$@"`
	inside := func(command ...string) *exec.Cmd {
		cmd := exec.Command("unshare", append([]string{"--map-root-user", "--net", "sh", "-c", setUp, "sh"}, command...)...)
		cmd.SysProcAttr = endWithParent()
		return cmd
	}
	if output, err := inside("true").CombinedOutput(); err != nil {
		return fmt.Errorf("make a network namespace (it takes Linux, unshare and ip): %w: %s", err, output)
	}
	// A build may have modules to download, which it cannot do in there.
	sandbox, sandboxErr := BuildSandbox(context.Background(), nil)
	evenkeel, evenkeelErr := BuildEvenkeel()
	self, selfErr := os.Executable()
	err := errors.Join(sandboxErr, evenkeelErr, selfErr)
	if err == nil {
		cmd := inside(append([]string{self}, os.Args[1:]...)...)
		cmd.Env = append(os.Environ(), isolatedVariable+"=1", "EVENKEEL_SANDBOX_BIN="+sandbox, "EVENKEEL_BIN="+evenkeel)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		err = cmd.Run()
	}
	// These are failures, which a caller must not take for a reason to skip.
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
	return nil
}
