package cli

import (
	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/waker"
)

func newWaker(connection *connection) *cobra.Command {
	options := waker.DefaultOptions()
	var logging logFlags
	cmd := &cobra.Command{
		Use:   "waker",
		Short: "Hold connections for sleeping workloads",
		Long: "Hold the TCP connections of workloads that have evenkeel.dev/wakeOnRequest, and join each to a pod once one is ready.\n" +
			"The chart runs this as a Deployment of its own. It only reads EndpointSlices; the controller does the waking.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger, err := newLogger(cmd.ErrOrStderr(), logging.level, logging.format)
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
			logger.Info("Starting", "version", version())
			return waker.Run(logTo(cmd.Context(), logger), config, options)
		},
	}
	options.AddFlags(cmd.Flags())
	logging.bind(cmd)
	return cmd
}
