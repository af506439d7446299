package node_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/test/harness"
)

// prometheusURL is how pods reach Prometheus.
const prometheusURL = "http://prometheus.monitoring:9090"

// serviceMonitor has the fields that the example uses. Any other is refused, as scrapeConfig would ignore it.
type serviceMonitor struct {
	APIVersion, Kind string
	Metadata         struct{ Name string }
	Spec             struct {
		Selector        struct{ MatchLabels map[string]string }
		Endpoints       [1]struct{ Port, Interval string }
		PodTargetLabels []string
	}
}

var notInLabelNames = regexp.MustCompile(`\W`)

// scrapeConfig has Prometheus find and label pods as the Prometheus Operator would for this ServiceMonitor, in every namespace.
func (m serviceMonitor) scrapeConfig() string {
	var rules []string
	for name, value := range m.Spec.Selector.MatchLabels {
		rules = append(rules, fmt.Sprintf("{action: keep, source_labels: [__meta_kubernetes_service_label_%s], regex: %q}",
			notInLabelNames.ReplaceAllString(name, "_"), value))
	}
	rules = append(rules,
		fmt.Sprintf("{action: keep, source_labels: [__meta_kubernetes_endpoint_port_name], regex: %q}", m.Spec.Endpoints[0].Port),
		"{source_labels: [__meta_kubernetes_namespace], target_label: namespace}",
		"{source_labels: [__meta_kubernetes_service_name], target_label: service}",
		"{source_labels: [__meta_kubernetes_pod_name], target_label: pod}")
	for _, name := range m.Spec.PodTargetLabels {
		rules = append(rules, fmt.Sprintf("{source_labels: [__meta_kubernetes_pod_label_%s], target_label: %[1]s, regex: (.+)}",
			notInLabelNames.ReplaceAllString(name, "_")))
	}
	return fmt.Sprintf(`
scrape_configs:
  - job_name: %s
    scrape_interval: %s
    kubernetes_sd_configs: [{role: endpoints, kubeconfig_file: %q}]
    relabel_configs: [%s]
`, m.Metadata.Name, m.Spec.Endpoints[0].Interval, cluster.Kubeconfig, strings.Join(rules, ", "))
}

// startPrometheus scrapes what the example ServiceMonitor selects.
func startPrometheus(ctx context.Context) error {
	example, err := os.ReadFile(filepath.Join(harness.Root(), "examples", "analysis", "service-monitor.yaml"))
	if err != nil {
		return err
	}
	var monitor serviceMonitor
	if err := yaml.UnmarshalStrict(example, &monitor); err != nil {
		return fmt.Errorf("read the example ServiceMonitor: %w", err)
	}
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}\n---"
	if err := cluster.TryApply(ctx, "monitoring", namespace+serviceOnHost("prometheus", 9090, 9090)); err != nil {
		return err
	}
	return startServer(ctx, monitor.scrapeConfig(), "http://"+hostIP+":9090/-/ready",
		"prometheus", "--web.listen-address="+hostIP+":9090", "--storage.tsdb.path=data", "--config.file")
}
