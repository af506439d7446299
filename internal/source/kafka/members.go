package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// idleGroups returns those of the groups that have no member, and so hold no message. One that is in doubt is left out.
func (c *cluster) idleGroups(ctx context.Context, names []string, groups map[string]group) map[string]bool {
	idle := map[string]bool{}
	if len(names) == 0 {
		return idle // A request for no groups would list them all.
	}
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	admin := kadm.NewClient(c.client)
	slices.Sort(names)

	var notClassic []string
	classic, _ := admin.DescribeGroups(ctx, slices.Compact(names)...) // A group whose broker failed is missing.
	for name, described := range classic {
		if described.State == "Dead" || errors.Is(described.Err, kerr.GroupIDNotFound) {
			notClassic = append(notClassic, name)
		} else {
			idle[name] = described.Err == nil && described.State == "Empty"
		}
	}
	if len(notClassic) == 0 {
		return idle
	}
	// These have never run, or use Kafka 4's consumer protocol, which has a request of its own. An older broker refuses that.
	modern, _ := admin.DescribeConsumerGroups(ctx, notClassic...)
	for _, name := range notClassic {
		if described, found := modern[name]; found && described.Err == nil {
			idle[name] = len(described.Members) == 0
		} else {
			idle[name] = len(groups[name].commits) == 0
		}
	}
	return idle
}
