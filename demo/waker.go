package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"

	"evenkeel.dev/evenkeel/internal/waker"
	"evenkeel.dev/evenkeel/test/harness"
)

// localWaker is the real waker, run in this process for the one simulated pod of the chart's Deployment.
type localWaker struct {
	// operatorFlags tell the operator to call it in place of that pod.
	operatorFlags []string
	stop          func()
}

// startWaker runs it under the chart's ServiceAccount. It listens and dials on loopback only.
func startWaker(ctx context.Context, cluster *harness.Cluster, install *harness.Operator) (*localWaker, error) {
	name, kubeconfig := install.Name+"-waker", filepath.Join(cluster.Dir, "waker.kubeconfig")
	if _, err := cluster.SignIn(ctx, install.Namespace, name, kubeconfig); err != nil {
		return nil, err
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	status := netip.MustParseAddrPort(free.Addr().String())
	_ = free.Close()

	options := waker.DefaultOptions()
	options.BindAddress, options.StatusPort, options.DrainDelay, options.ShutdownTimeout = loopback, status.Port(), 0, 0
	options.Dial = func(ctx context.Context, pod netip.AddrPort) (*net.TCPConn, error) {
		return dialPod(ctx, cluster, pod.Addr())
	}
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := waker.Run(ctx, config, options); err != nil {
			fmt.Fprintln(os.Stderr, "demo: the waker has stopped:", err)
		}
	}()
	return &localWaker{
		operatorFlags: []string{"--waker-service=" + name, "--waker-address=" + status.String()},
		stop:          func() { cancel(); <-ended },
	}, nil
}
