package operator

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"evenkeel.dev/evenkeel/internal/source/catalog"
)

// AutoscalingOptions are the flags of the HPA controller.
type AutoscalingOptions struct {
	Enabled, ReplicaSets bool
	catalog.Flags
	PrometheusInterval time.Duration
}

func (o *AutoscalingOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Enabled, "autoscaling", true, "keep HPAs for annotated workloads, and serve the metrics API and the webhooks")
	flags.BoolVar(&o.ReplicaSets, "autoscale-replicasets", false, "also watch bare ReplicaSets and ReplicationControllers")
	flags.StringVar(&o.PrometheusURL, "prometheus-url", "",
		"Prometheus for the queries that name no source (default: leave queries to kube-metrics-adapter)")
	flags.StringVar(&o.PrometheusSources, "prometheus-sources", "", "YAML file of named Prometheus servers and their credentials")
	flags.StringVar(&o.Sources, "sources", "", "YAML file of named brokers, databases and Prometheus servers, which is read again when it changes")
	flags.DurationVar(&o.PrometheusInterval, "prometheus-interval", 15*time.Second, "how often a query to any source runs while its workload is awake")
}

func (o *AutoscalingOptions) validate() error {
	if o.PrometheusInterval < 100*time.Millisecond || o.PrometheusInterval > 10*time.Minute {
		return fmt.Errorf("--prometheus-interval %s: use from 100ms to 10m", o.PrometheusInterval)
	}
	_, err := o.Load()
	return err
}
