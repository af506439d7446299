package operator

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"

	"evenkeel.dev/evenkeel/internal/analysis"
	"evenkeel.dev/evenkeel/internal/analysis/job"
	"evenkeel.dev/evenkeel/internal/analysis/measure"
	"evenkeel.dev/evenkeel/internal/analysis/templatecache"
	"evenkeel.dev/evenkeel/internal/experiment"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/plugin"
)

// Argo Rollouts takes these settings from its environment, and a moved install keeps them.
const (
	envPrometheusAddress = "ARGO_ROLLOUTS_PROMETHEUS_ADDRESS"
	envJobNamespace      = "ARGO_ROLLOUTS_ANALYSIS_JOB_NAMESPACE"
	envJobKubeconfig     = "ARGO_ROLLOUTS_ANALYSIS_JOB_KUBECONFIG"
)

// AnalysisOptions say which addresses the metrics of an analysis may call.
type AnalysisOptions struct{ RefusedAddresses, AllowedAddresses []string }

func (o *AnalysisOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.RefusedAddresses, "analysis-refused-addresses", nil,
		"IP addresses and CIDR ranges that analysis may not call, besides link-local and cloud metadata ones")
	flags.StringSliceVar(&o.AllowedAddresses, "analysis-allowed-addresses", nil,
		"IP addresses and CIDR ranges that analysis may call although they are refused")
}

func (o *AnalysisOptions) validate() error {
	_, err := o.guard()
	return err
}

func (o *AnalysisOptions) guard() (egress.Guard, error) {
	allowed, err := egress.ParseNetworks(o.AllowedAddresses)
	if err != nil {
		return egress.Guard{}, fmt.Errorf("--analysis-allowed-addresses: %w", err)
	}
	refused, err := egress.ParseNetworks(o.RefusedAddresses)
	if err != nil {
		return egress.Guard{}, fmt.Errorf("--analysis-refused-addresses: %w", err)
	}
	guard := egress.ForTenants(allowed)
	guard.Refuse = append(guard.Refuse, refused...)
	return guard, nil
}

// runAnalysis runs the AnalysisRun and Experiment controllers until ctx ends.
func (o *operator) runAnalysis(ctx context.Context, templates *templatecache.Cache, plugins *plugin.Host) error {
	options, err := o.analysisOptions()
	if err != nil {
		return err
	}
	options.Plugins = plugins
	runs := analysis.New(o.cluster, o.events, options)
	experiments := experiment.New(o.cluster, o.events, o.InstanceID, runs.Runs, templates)
	defer o.page.Add(runs.Scrape)()
	defer o.page.Add(analysis.TemplateSeries(templates))()
	defer o.page.Add(experiments.Scrape)()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return runs.Run(ctx) })
	group.Go(func() error { return experiments.Run(ctx) })
	return group.Wait()
}

func (o *operator) analysisOptions() (options analysis.Options, err error) {
	options = analysis.Options{
		InstanceID: o.InstanceID,
		Jobs:       job.Place{Namespace: os.Getenv(envJobNamespace)},
		Measure: measure.Options{
			Namespace: o.configNamespace(), PrometheusAddress: cmp.Or(os.Getenv(envPrometheusAddress), strings.TrimSpace(o.Autoscaling.PrometheusURL)),
			Datadog: measure.DatadogAccount{Address: os.Getenv("DD_ADDRESS"), APIKey: os.Getenv("DD_API_KEY"), AppKey: os.Getenv("DD_APP_KEY")},
		},
	}
	if path := os.Getenv(envJobKubeconfig); path != "" {
		config, err := clientcmd.BuildConfigFromFlags("", path)
		if err == nil {
			options.Jobs.Cluster, err = kube.Connect(config, o.cluster.Client.Scheme(), "")
		}
		if err != nil {
			return options, fmt.Errorf("%s: %w", envJobKubeconfig, err)
		}
	}
	options.Measure.Guard, err = o.Analysis.guard()
	return options, err
}
