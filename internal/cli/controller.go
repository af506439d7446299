package cli

import (
	"os"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/gcpace"
	"evenkeel.dev/evenkeel/internal/operator"
)

func newController(connection *connection) *cobra.Command {
	var options operator.Options
	var logging logFlags
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the operator",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger, err := newLogger(cmd.ErrOrStderr(), logging.level, logging.format)
			if err != nil {
				return err
			}
			config, namespace, err := connection.load()
			if err != nil {
				return err
			}
			options.Namespace, options.Version = namespace, version()
			if err := options.Validate(); err != nil {
				return misuse{err}
			}
			if os.Getenv("GOGC") == "" {
				go gcpace.Run(cmd.Context())
			}
			logger.Info("Starting", "version", version(), "namespace", namespace)
			return operator.Run(logTo(cmd.Context(), logger), config, options)
		},
	}
	options.AddFlags(cmd.Flags())
	logging.bind(cmd)
	return cmd
}
