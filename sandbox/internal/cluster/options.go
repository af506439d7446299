package cluster

import (
	"flag"
	"net/netip"
	"os"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/sandbox/internal/nodes"
)

// defaultControllers leaves out those that need real nodes, volumes or a cloud.
var defaultControllers = []string{
	"clusterrole-aggregation", "cronjob", "deployment", "disruption", "endpoints", "endpointslice",
	"garbage-collector", "horizontal-pod-autoscaler", "job", "namespace", "pod-garbage-collector",
	"replicaset", "replicationcontroller", "resourcequota", "root-ca-certificate-publisher",
	"serviceaccount", "statefulset", "ttl-after-finished",
}

// Options are the sandbox's settings.
type Options struct {
	CRDs               []string
	Controllers        string
	Kubernetes         string
	Metrics            bool
	Prometheus         bool
	HPASyncPeriod      time.Duration
	HPADownscaleWindow time.Duration
	Nodes              nodes.Settings
	// RealNode is the address at which a real node reaches the control plane. It is the zero value with simulated nodes.
	RealNode netip.Addr
}

// Bind declares a flag for each setting.
func (o *Options) Bind(flags *flag.FlagSet) {
	flags.Func("crds", "`file or folder` of CustomResourceDefinitions to install first; may be repeated", func(path string) error {
		o.CRDs = append(o.CRDs, path)
		return nil
	})
	flags.StringVar(&o.Controllers, "controllers", "default",
		"Kubernetes controllers to run: names, \"default\", -name to leave one out, or \"none\". The default is "+strings.Join(defaultControllers, ","))
	flags.StringVar(&o.Kubernetes, "kubernetes", os.Getenv("EVENKEEL_KUBERNETES"),
		"`folder` with a kube-apiserver and a kube-controller-manager to run instead of the built-in ones. The default is $EVENKEEL_KUBERNETES")
	flags.BoolVar(&o.Metrics, "metrics", true, "serve metrics.k8s.io")
	flags.BoolVar(&o.Prometheus, "prometheus", true, "serve the Prometheus query API")
	flags.DurationVar(&o.HPASyncPeriod, "hpa-sync-period", 2*time.Second, "how often each HPA is evaluated")
	flags.DurationVar(&o.HPADownscaleWindow, "hpa-downscale-window", 5*time.Second, "default scale-down stabilization window of HPAs")
	flags.TextVar(&o.RealNode, "real-node", netip.Addr{},
		"simulate nothing, and wait for a real node at this `address`; only with --kubernetes, in a network namespace with no route out")
	o.Nodes.Bind(flags)
}

// controllers expands a --controllers value into the controller manager's own names.
func controllers(list string) []string {
	var chosen []string
	excluded := map[string]bool{}
	for name := range strings.SplitSeq(list, ",") {
		switch name = strings.TrimSuffix(strings.TrimSpace(name), "-controller"); {
		case name == "default":
			chosen = append(chosen, defaultControllers...)
		case strings.HasPrefix(name, "-"):
			excluded[name[1:]] = true
		case name != "none" && name != "":
			chosen = append(chosen, name)
		}
	}
	var names []string
	for _, name := range chosen {
		if !excluded[name] {
			names = append(names, name+"-controller")
		}
	}
	return names
}
