package cluster

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
)

// checkRealNode refuses to leave loopback anywhere that another host could reach the API server.
func checkRealNode(opts Options) error {
	if opts.Kubernetes == "" {
		return errors.New("the sandbox has no scheduler of its own: name a folder with kube-scheduler in --kubernetes")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 && !leadsOnlyToGuest(i, opts.RealNode) {
			return fmt.Errorf("it needs a network namespace with only lo and a tap device %s that has the address %s, but %s is up",
				guestDevice, opts.RealNode, i.Name)
		}
	}
	return nil
}

// guestDevice is a name that no host gives to its own network card.
const guestDevice = "evenkeel-guest"

func leadsOnlyToGuest(i net.Interface, address netip.Addr) bool {
	addresses, _ := i.Addrs() // With none, the answer is no.
	for _, a := range addresses {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr() == address {
			return i.Name == guestDevice
		}
	}
	return false
}
