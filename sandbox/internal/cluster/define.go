package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strings"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  users: [system:apiserver]
- level: Metadata
  verbs: [create, update, patch, delete, deletecollection]
`

// serviceRange holds the cluster IPs. Pods reach the API server at the first of them.
var serviceRange = netip.MustParsePrefix("10.96.0.0/16")

// defineParts gives each enabled part its arguments and its readiness check.
func (s *sandbox) defineParts() {
	s.parts = map[string]*process{}
	add := func(name, readyURL string, args ...string) {
		s.parts[name] = &process{name: name, args: args, dir: s.dir, crashed: s.crashed, ready: s.probe(readyURL)}
	}
	simulated := "--kubeconfig=" + s.path("simulation.kubeconfig")

	add(Etcd, "http://"+s.address(etcdPort)+"/health", s.path("etcd"), s.address(etcdPort), s.address(etcdPeerPort))
	add(APIServer, s.admin.Host+"/readyz", s.apiServerArgs()...)
	if s.opts.RealNode.IsValid() {
		add(Scheduler, "https://"+s.address(nodesPort)+"/healthz", s.schedulerArgs()...)
	} else {
		add(Nodes, "http://"+s.address(nodesPort), append(s.opts.Nodes.Args(), simulated, "--listen="+s.address(nodesPort))...)
	}
	if names := controllers(s.opts.Controllers); len(names) > 0 {
		add(ControllerManager, "https://"+s.address(managerPort)+"/healthz", s.managerArgs(names)...)
	}
	if s.opts.Metrics {
		add(Metrics, "https://"+s.address(metricsPort)+"/healthz", simulated, "--listen="+s.address(metricsPort),
			"--ca="+s.path("ca.crt"), "--cert="+s.path("serving.crt"), "--key="+s.path("serving.key"))
	}
	if s.opts.Prometheus {
		add(Prometheus, "http://"+s.address(prometheusPort)+"/-/ready", simulated, "--listen="+s.address(prometheusPort))
	}
}

// substitute has the programs in a folder stand in for Kubernetes' own parts.
func (s *sandbox) substitute(folder string) error {
	for _, name := range []string{APIServer, ControllerManager, Scheduler} {
		p := s.parts[name]
		if p == nil {
			continue
		}
		program, err := filepath.Abs(filepath.Join(folder, "kube-"+name))
		if err == nil {
			p.program, err = exec.LookPath(program)
		}
		if err != nil {
			return fmt.Errorf("--kubernetes: %w", err)
		}
	}
	return nil
}

func (s *sandbox) apiServerArgs() []string {
	args := []string{
		"--etcd-servers=http://" + s.address(etcdPort),
		"--bind-address=" + s.apiAddress().String(),
		"--advertise-address=" + s.apiAddress().String(),
		"--secure-port=" + s.port(apiPort),
		"--service-cluster-ip-range=" + serviceRange.String(),
		"--tls-cert-file=" + s.path("serving.crt"),
		"--tls-private-key-file=" + s.path("serving.key"),
		"--client-ca-file=" + s.path("ca.crt"),
		"--token-auth-file=" + s.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + s.path("accounts.key"),
		"--service-account-signing-key-file=" + s.path("accounts.key"),
		"--requestheader-client-ca-file=" + s.path("ca.crt"),
		"--requestheader-allowed-names=front-proxy",
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + s.path("front-proxy.crt"),
		"--proxy-client-key-file=" + s.path("front-proxy.key"),
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement,PodSecurity",
		// No controller runs that would lift this taint or these finalizers.
		"--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection",
		"--audit-policy-file=" + s.path("audit-policy.yaml"),
		"--audit-log-path=" + s.path("audit.log"),
		"--audit-log-maxsize=100000", // Readers keep offsets into the file, so it must not rotate.
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=2000",
		"--max-mutating-requests-inflight=1000",
	}
	if s.opts.RealNode.IsValid() {
		return append(args, "--kubelet-preferred-address-types=InternalIP")
	}
	return append(args, "--endpoint-reconciler-type=none") // Endpoints refuse a loopback address.
}

func (s *sandbox) managerArgs(names []string) []string {
	args := []string{
		"--kubeconfig=" + s.path("manager.kubeconfig"),
		"--controllers=" + strings.Join(names, ","),
		"--bind-address=127.0.0.1",
		"--secure-port=" + s.port(managerPort),
		"--tls-cert-file=" + s.path("serving.crt"),
		"--tls-private-key-file=" + s.path("serving.key"),
		"--root-ca-file=" + s.path("ca.crt"),
		"--use-service-account-credentials",
		"--leader-elect=false",
		"--kube-api-qps=2000",
		"--kube-api-burst=4000",
	}
	if s.opts.RealNode.IsValid() {
		return args // The HPA controller keeps its own defaults.
	}
	return append(args,
		"--horizontal-pod-autoscaler-sync-period="+s.opts.HPASyncPeriod.String(),
		"--horizontal-pod-autoscaler-downscale-stabilization="+s.opts.HPADownscaleWindow.String(),
		"--horizontal-pod-autoscaler-cpu-initialization-period=10s",
		"--horizontal-pod-autoscaler-initial-readiness-delay=1s",
	)
}

func (s *sandbox) schedulerArgs() []string {
	return []string{
		"--kubeconfig=" + s.path("simulation.kubeconfig"),
		"--bind-address=127.0.0.1",
		"--secure-port=" + s.port(nodesPort),
		"--tls-cert-file=" + s.path("serving.crt"),
		"--tls-private-key-file=" + s.path("serving.key"),
		"--leader-elect=false",
	}
}

func (s *sandbox) probe(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		if strings.HasPrefix(url, s.admin.Host) {
			request.Header.Set("Authorization", "Bearer "+s.token)
		}
		response, err := s.probes.Do(request)
		if err != nil {
			return err
		}
		if err := response.Body.Close(); err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		return fmt.Errorf("%s: %s", url, response.Status)
	}
}
