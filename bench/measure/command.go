package measure

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
)

// Main runs a benchmark until it ends or is interrupted, and exits with status 1 if it fails.
func Main(run func(context.Context) error) {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// Parts is the flag -only, which chooses among a benchmark's parts.
type Parts struct{ all, chosen []string }

// Only declares the flag. All parts run unless it is given.
func Only(usage string, all ...string) *Parts {
	parts := &Parts{all: all, chosen: all}
	flag.Var(parts, "only", usage)
	return parts
}

// Any reports whether one of these parts is to run.
func (p *Parts) Any(parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(p.chosen, part) })
}

func (p *Parts) String() string { return strings.Join(p.chosen, ",") }

// Set implements flag.Value.
func (p *Parts) Set(list string) error {
	p.chosen = nil
	for part := range strings.SplitSeq(strings.ToLower(list), ",") {
		if part = strings.TrimSpace(part); !slices.Contains(p.all, part) {
			return fmt.Errorf("%q is none of %s", part, strings.Join(p.all, ", "))
		}
		p.chosen = append(p.chosen, part)
	}
	return nil
}
