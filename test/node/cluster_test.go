package node_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// metricsServer is the path of that program. The tests that need real CPU skip without it.
var metricsServer = os.Getenv("METRICS_SERVER")

// startCluster boots the node, and starts what a cluster has besides. Those programs run natively, as emulation is slow.
// They all end with this process.
func startCluster(ctx context.Context) error {
	began := time.Now()
	guest, err := bootGuest(ctx)
	if err != nil {
		return err
	}
	for _, start := range []func(context.Context) error{startRegistry, startDNS, startPrometheus} {
		if err := start(ctx); err != nil {
			return err
		}
	}
	if err := awaitPeer(ctx, guest, nodeIsReady); err != nil {
		return err
	}
	log.Printf("The node is ready after %s.", time.Since(began).Round(time.Second))
	if metricsServer == "" {
		return nil
	}
	return startMetricsServer(ctx)
}

// awaitPeer waits until check passes. It gives up when the program has ended, or after ten minutes.
func awaitPeer(ctx context.Context, peer *harness.Peer, check func(context.Context) error) error {
	for limit := time.After(10 * time.Minute); ; {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(time.Second):
			continue
		case <-peer.Ended:
		case <-limit:
		}
		return fmt.Errorf("%w. %s ends:\n%s", err, filepath.Base(peer.Log), logTail(peer))
	}
}

// startServer runs a program whose last argument is the path of its configuration, and waits until readyURL answers.
func startServer(ctx context.Context, config, readyURL string, command ...string) error {
	path := filepath.Join(cluster.Dir, command[0]+".yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return err
	}
	peer, err := cluster.StartPeer(command[0], nil, append(command, path)...)
	if err != nil {
		return err
	}
	return awaitPeer(ctx, peer, func(context.Context) error {
		if _, err := get(readyURL); err != nil {
			return fmt.Errorf("%s is not ready: %w", command[0], err)
		}
		return nil
	})
}

func startRegistry(ctx context.Context) error {
	config := fmt.Sprintf(`{version: 0.1, http: {addr: %q}, storage: {filesystem: {rootdirectory: %q}}}`,
		registry, filepath.Join(cluster.Dir, "registry"))
	return startServer(ctx, config, "http://"+registry+"/v2/", "docker-registry", "serve")
}

// startDNS serves the cluster's own names, and forwards nothing.
func startDNS(ctx context.Context) error {
	config := fmt.Sprintf(`cluster.local {
  bind %s
  ready 127.0.0.1:8181
  kubernetes {
    kubeconfig %s sandbox
  }
}`, hostIP, cluster.Kubeconfig)
	return startServer(ctx, config, "http://127.0.0.1:8181/ready", "coredns", "-conf")
}

// startMetricsServer reads the kubelet every 15 s, as its own manifests have it do.
func startMetricsServer(ctx context.Context) error {
	peer, err := cluster.StartPeer("metrics-server", nil, metricsServer,
		"--kubeconfig="+cluster.Kubeconfig, "--authentication-kubeconfig="+cluster.Kubeconfig, "--authorization-kubeconfig="+cluster.Kubeconfig,
		"--bind-address="+hostIP, "--secure-port=4443", "--cert-dir=.", "--metric-resolution=15s",
		"--kubelet-insecure-tls", "--kubelet-preferred-address-types=InternalIP")
	if err != nil {
		return err
	}
	if err := cluster.TryApply(ctx, "kube-system", serviceOnHost("metrics-server", 443, 4443)+`
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec: {group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100,
  insecureSkipTLSVerify: true, service: {namespace: kube-system, name: metrics-server}}`); err != nil {
		return err
	}
	return awaitPeer(ctx, peer, func(ctx context.Context) error {
		return cluster.Clientset.RESTClient().Get().AbsPath("/apis/metrics.k8s.io/v1beta1/nodes/guest").Do(ctx).Error()
	})
}

// serviceOnHost is a Service that leads to a port on the host's end of the tap device.
func serviceOnHost(name string, port, target int) string {
	return fmt.Sprintf(`
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {ports: [{port: %[2]d}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
  addressType: IPv4, ports: [{port: %[3]d}], endpoints: [{addresses: [%[4]s]}]}`, name, port, target, hostIP)
}
