// Command app is the web application of docs/tutorial.md. Its environment says
// which version it claims to be, and how that version misbehaves.
//
//	app                 serve on port 8080, and with TLS_DIR set, over TLS on 8443 too
//	app load URL RATE   send RATE requests a second to URL
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 0:
		v, err := versionFrom(os.Getenv)
		if err != nil {
			return err
		}
		return serve(ctx, v, os.Getenv("TLS_DIR"))
	case len(args) == 3 && args[0] == "load":
		return load(ctx, args[1], args[2])
	}
	return errors.New("give no arguments to serve, or: load URL RATE")
}
