// Package node_test runs Evenkeel as its users do: from its image and its chart, on a real kubelet, containerd and
// kube-proxy. Those run in an emulated guest, and all else beside it in a network namespace with no route out.
//
// The tests skip without -node, which `make test-node` passes. docs/real-node.md lists what they need.
package node_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
)

var (
	onNode = flag.Bool("node", false, "boot the guest and run the tests")
	keep   = flag.Bool("keep", false, "after the tests, keep the cluster until interrupted")

	guestFolder   = cmp.Or(os.Getenv("EVENKEEL_GUEST"), filepath.Join(harness.Root(), "bin", "guest"))
	kubernetesBin = os.Getenv("EVENKEEL_KUBERNETES")

	cluster *harness.Cluster
)

func TestMain(m *testing.M) {
	testing.Init()
	_ = flag.Set("test.parallel", "16") // Tests mostly wait, so more can run at once than there are cores.
	flag.Parse()
	if !*onNode {
		m.Run() // Every test skips.
		return
	}
	if !harness.Isolated() {
		// Builds may have modules to download, which they cannot do later.
		if err := checkNeeds(); err != nil {
			log.Fatalf("%v\nSee docs/real-node.md.", err)
		}
		if err := buildImages(); err != nil {
			log.Fatal(err)
		}
	}
	if err := harness.Isolate(); err != nil {
		log.Fatal(err)
	}
	if err := makeNetwork(); err != nil {
		log.Fatal(err)
	}
	harness.Main(harness.Options{RealNode: hostIP}, func(c *harness.Cluster) error {
		cluster = c
		if err := startCluster(context.Background()); err != nil {
			return err
		}
		fmt.Printf("The cluster's logs are in %s. To look into it while it lasts:\n\n"+
			"  nsenter --target %d --user --net --preserve-credentials env KUBECONFIG=%s REGISTRY=%s bash\n\n",
			cluster.Dir, os.Getpid(), cluster.Kubeconfig, registry)
		m.Run()
		if *keep {
			waitForInterrupt()
		}
		return nil
	})
}

func checkNeeds() error {
	var missing []error
	for _, program := range []string{"qemu-system-x86_64", "mkfs.ext4", "helm", "kubectl", "prometheus", "coredns", "docker-registry"} {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, fmt.Errorf("%s is not on PATH", program))
		}
	}
	if _, err := os.Stat(filepath.Join(kubernetesBin, "kubelet")); err != nil {
		missing = append(missing, errors.New("EVENKEEL_KUBERNETES must name a folder with kubelet and Kubernetes' other servers"))
	}
	if _, err := os.Stat(filepath.Join(guestFolder, "disk")); err != nil {
		missing = append(missing, fmt.Errorf("there is no guest in %s: run make guest", guestFolder))
	}
	return errors.Join(missing...)
}

func waitForInterrupt() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Println("The cluster stays until interrupted.")
	<-ctx.Done()
}

// needNode skips a test unless the guest runs.
func needNode(t *testing.T) {
	t.Helper()
	if !*onNode {
		t.Skip("this test needs a real node: run make test-node")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
