// Package cli runs the command line's scripts against the sandbox.
package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/tools/clientcmd"

	"evenkeel.dev/evenkeel/test/harness"
)

// TestWithController runs scripts on a cluster where Evenkeel is installed and running.
func TestWithController(t *testing.T) {
	t.Parallel()
	cluster := start(t, harness.Options{
		CRDs: []string{harness.RolloutCRDs()}, StartDelay: 300 * time.Millisecond, HPASyncPeriod: time.Second,
	})
	values := fmt.Sprintf(`{traffic: {settleTime: 0s}, prometheus: {url: %q, interval: 1s},
autoscaling: {profiles: {canary: {release.evenkeel.dev/steps: pause}}}}`, cluster.PrometheusURL)
	operator, err := cluster.Run(context.Background(), harness.Install{Values: values})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { operator.Kill() })
	runScripts(t, cluster, "testdata/running")
}

// TestWithoutController runs scripts on a cluster with no Evenkeel, no CRDs and no metrics server.
func TestWithoutController(t *testing.T) {
	t.Parallel()
	// With no garbage collector, a manifest can name an owner without knowing its UID.
	options := harness.Options{NoMetrics: true, NoPrometheus: true, Controllers: []string{"deployment", "replicaset"}}
	runScripts(t, start(t, options), "testdata/bare")
}

func start(t *testing.T, options harness.Options) *harness.Cluster {
	t.Helper()
	cluster, err := harness.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return cluster
}

// runScripts gives each script a namespace, $NS, which is also its kubeconfig's.
func runScripts(t *testing.T, cluster *harness.Cluster, dir string) {
	t.Helper()
	binary, err := harness.BuildEvenkeel()
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	for _, name := range []string{"evenkeel", "kubectl-evenkeel", "kubectl_complete-evenkeel"} {
		if err := os.Symlink(binary, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: dir, Cmds: commands(t, cluster),
		Setup: func(env *testscript.Env) error {
			config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
			if err != nil {
				return err
			}
			namespace, path := cluster.Namespace(t), filepath.Join(env.WorkDir, "kubeconfig")
			config.Contexts[config.CurrentContext].Namespace = namespace
			env.Vars = append(env.Vars, "NS="+namespace, "KUBECONFIG="+path, "TZ=UTC", "ROOT="+harness.Root(),
				"PATH="+bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			return clientcmd.WriteToFile(*config, path)
		},
	})
}
