package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/waker"
)

func newWaker(connection *connection) *cobra.Command {
	options := waker.DefaultOptions()
	var level, format string
	cmd := &cobra.Command{
		Use:   "waker",
		Short: "Hold connections for sleeping workloads",
		Long: "Hold the TCP connections of workloads that have evenkeel.dev/wakeOnRequest, and join each to a pod once one is ready.\n" +
			"The chart runs this as a Deployment of its own. It only reads EndpointSlices; the controller does the waking.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger, err := newLogger(cmd.ErrOrStderr(), level, format)
			if err != nil {
				return err
			}
			if err := options.Validate(); err != nil {
				return misuse{err}
			}
			config, _, err := connection.load()
			if err != nil {
				return err
			}
			log.SetLogger(logger)
			klog.SetLogger(logger)
			logger.Info("Starting", "version", version())
			return waker.Run(log.IntoContext(cmd.Context(), logger), config, options)
		},
	}
	options.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&level, "log-level", "info", "debug, info or error")
	cmd.Flags().StringVar(&format, "log-format", "json", "json or text")
	return cmd
}
