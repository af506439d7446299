package waker

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// proxyLag is how long a proxy may go on sending to a port after its detour has closed or gone.
const proxyLag = 2 * time.Minute

// claim is what one EndpointSlice says that a port stands for.
type claim struct {
	destination destination
	workload    workload
}

// claims decides whom one port serves. The port is all that says what a client called, so while connections
// for two destinations could arrive on it, it serves neither. Otherwise one could be joined to the other's pods.
type claims struct {
	current map[types.UID]claim
	// Until reservedUntil, the port may serve only reservedFor. The zero destination keeps it from everyone.
	reservedFor   destination
	reservedUntil time.Time
}

func (c *claims) add(uid types.UID, claimed claim) {
	if c.current == nil {
		c.current = map[types.UID]claim{}
	}
	c.current[uid] = claimed
}

// remove ends a claim. Connections that were meant for it may arrive until expectedUntil.
func (c *claims) remove(uid types.UID, expectedUntil, now time.Time) {
	switch sole, isSole := c.sole(); {
	case !isSole:
		c.reserve(destination{}, now.Add(proxyLag), now)
	case expectedUntil.After(now):
		c.reserve(sole.destination, expectedUntil, now)
	}
	delete(c.current, uid)
}

func (c *claims) reserve(to destination, until, now time.Time) {
	if now.Before(c.reservedUntil) && c.reservedFor != to {
		to = destination{}
	}
	c.reservedFor = to
	if until.After(c.reservedUntil) {
		c.reservedUntil = until
	}
}

// owner returns what the port serves.
func (c *claims) owner(now time.Time) (_ claim, served bool) {
	sole, isSole := c.sole()
	if !isSole || now.Before(c.reservedUntil) && sole.destination != c.reservedFor {
		return claim{}, false
	}
	return sole, true
}

// sole returns the claim that all current slices make, if they agree. A slice and its exact copy do.
func (c *claims) sole() (sole claim, isSole bool) {
	for _, claimed := range c.current {
		if isSole && claimed != sole {
			return claim{}, false
		}
		sole, isSole = claimed, true
	}
	return sole, isSole
}

// spent reports whether there is nothing left to remember.
func (c *claims) spent(now time.Time) bool {
	return len(c.current) == 0 && !now.Before(c.reservedUntil)
}
