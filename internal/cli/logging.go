package cli

import (
	"context"
	"io"
	"log/slog"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// logFlags are those of the commands that run until they are stopped.
type logFlags struct{ level, format string }

func (f *logFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.level, "log-level", "info", "debug, info or error")
	cmd.Flags().StringVar(&f.format, "log-format", "json", "json or text")
}

// logTo has Kubernetes' libraries use a logger too, and returns a context that carries it.
func logTo(ctx context.Context, logger logr.Logger) context.Context {
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return log.IntoContext(ctx, logger)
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
