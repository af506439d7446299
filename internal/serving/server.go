// Package serving is the TLS port that the API server calls, and the way there.
package serving

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/serving/certs"
)

const drainTimeout = 5 * time.Second

// Serve answers on listener until ctx ends, and then finishes the requests under way.
func Serve(ctx context.Context, listener net.Listener, keeper *certs.Keeper, handler http.Handler) error {
	// HTTP/2 would start a goroutine for each request, and pass it between three more, which costs more than the answer.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	server := &http.Server{
		Protocols:         &protocols,
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		// Every failed handshake would otherwise be a line in the log.
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(log.FromContext(ctx).V(1)), slog.LevelInfo),
		// The metrics API's authenticator verifies a client's certificate; the webhooks need none.
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: keeper.Certificate, ClientAuth: tls.RequestClientCert},
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(listener, "", "") }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	return server.Shutdown(draining)
}
