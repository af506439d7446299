package cli

import (
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/gcpace"
	"evenkeel.dev/evenkeel/internal/operator"
)

func newController(connection *connection) *cobra.Command {
	var options operator.Options
	var level, format string
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the operator",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger, err := newLogger(cmd.ErrOrStderr(), level, format)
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
			log.SetLogger(logger)
			klog.SetLogger(logger)
			logger.Info("Starting", "version", version(), "namespace", namespace)
			return operator.Run(log.IntoContext(cmd.Context(), logger), config, options)
		},
	}
	options.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&level, "log-level", "info", "debug, info or error")
	cmd.Flags().StringVar(&format, "log-format", "json", "json or text")
	return cmd
}

func newLogger(out io.Writer, level, format string) (logr.Logger, error) {
	// Kubernetes' libraries log each request from logr's V(4), which is slog's own debug level.
	least, known := map[string]slog.Level{"debug": -2, "info": slog.LevelInfo, "error": slog.LevelError}[strings.ToLower(level)]
	if !known {
		return logr.Logger{}, misusef("--log-level %q: use debug, info or error", level)
	}
	options := &slog.HandlerOptions{Level: least}
	switch strings.ToLower(format) {
	case "json":
		return logr.FromSlogHandler(slog.NewJSONHandler(out, options)), nil
	case "text":
		return logr.FromSlogHandler(slog.NewTextHandler(out, options)), nil
	}
	return logr.Logger{}, misusef("--log-format %q: use json or text", format)
}
