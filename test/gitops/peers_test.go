package gitops_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
)

// need returns a variable's value, and skips the test without it.
func need(t *testing.T, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Skipf("set %s to run this test (see docs/gitops.md)", variable)
	}
	return value
}

// account is whom a tool's controllers act as.
type account struct{ namespace, user, kubeconfig string }

// newAccount makes a namespace with a ServiceAccount that may do anything, as both tools' own installs do.
func newAccount(t *testing.T) account {
	a := account{namespace: cluster.Namespace(t), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	cluster.Apply(t, a.namespace, fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: %[1]s}]`, a.namespace))
	var err error
	a.user, err = cluster.SignIn(t.Context(), a.namespace, "default", a.kubeconfig)
	must(t, err)
	return a
}

var portsTaken atomic.Int32

// newPort counts up from below the range that the kernel hands out. Nothing else listens in this network namespace.
func newPort() string { return strconv.Itoa(20000 + int(portsTaken.Add(1))) }

func loopback(port string) string { return net.JoinHostPort("127.0.0.1", port) }

var errorLine = regexp.MustCompile(`(?im)^.*\b(error|fatal|panic)\b.*$`)

// startPeer runs a program until the test ends, and returns once it listens on the port.
func startPeer(t *testing.T, name, port string, env []string, command ...string) {
	t.Helper()
	peer, err := cluster.StartPeer(name, env, command...)
	must(t, err)
	t.Cleanup(func() {
		peer.Kill()
		if text, err := os.ReadFile(peer.Log); t.Failed() && err == nil {
			lines := errorLine.FindAllString(string(text), -1)
			t.Logf("the last errors of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-5):], "\n"))
		}
	})
	harness.Eventually(t, func() error {
		select {
		case <-peer.Ended:
			t.Fatalf("%s has exited", name)
		default:
		}
		connection, err := net.Dial("tcp", loopback(port))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return connection.Close()
	})
}
