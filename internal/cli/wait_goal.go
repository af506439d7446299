package cli

import (
	"errors"
	"strings"
)

// goal is what wait waits for. It is a flag's value.
type goal string

const (
	untilHealthy goal = "healthy"
	untilPaused  goal = "paused"
)

func (g *goal) String() string { return string(*g) }
func (*goal) Type() string     { return "state" }

func (g *goal) Set(text string) error {
	if *g = goal(strings.ToLower(strings.TrimSpace(text))); *g != untilHealthy && *g != untilPaused {
		return errors.New("use healthy or paused")
	}
	return nil
}
