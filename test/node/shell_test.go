package node_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// shell runs a script in the repository's top folder, and stops at its first failure.
// Once there is a cluster, kubectl, helm and evenkeel in the script act on it.
func shell(ctx context.Context, script string, env ...string) (output string, err error) {
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	// The variables of the make that runs these tests are not for a make in the script.
	cmd.Dir, cmd.Env = harness.Root(), append(os.Environ(), "MAKEFLAGS=", "ARGS=")
	if cluster != nil {
		path := filepath.Dir(os.Getenv("EVENKEEL_BIN")) + string(filepath.ListSeparator) + os.Getenv("PATH")
		cmd.Env = append(cmd.Env, "KUBECONFIG="+cluster.Kubeconfig, "PATH="+path, "GOPROXY=off")
	}
	cmd.Env = append(cmd.Env, env...)
	cmd.WaitDelay = time.Second // A command that outlives the shell would keep its output open.
	printed, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s\n%s%w", script, printed, err)
	}
	return string(printed), err
}

// run is shell for a test that cannot go on without it.
func run(t *testing.T, script string, env ...string) string {
	t.Helper()
	output, err := shell(t.Context(), script, env...)
	must(t, err)
	return output
}
