package cluster

import (
	"net"
	"net/netip"
	"strings"
	"testing"
)

func TestARealNodeNeedsAScheduler(t *testing.T) {
	if err := checkRealNode(Options{RealNode: netip.MustParseAddr("10.10.0.1")}); err == nil || !strings.Contains(err.Error(), "kube-scheduler") {
		t.Errorf("got %v, want a refusal that names kube-scheduler", err)
	}
}

// Only the name tells the guest's device from a network card that has the same address.
func TestOnlyTheGuestsDeviceMayBeUp(t *testing.T) {
	device, err := net.InterfaceByName("lo")
	if err != nil {
		t.Skipf("this test needs Linux's loopback device: %v", err)
	}
	for _, test := range []struct {
		name, address string
		want          bool
	}{{guestDevice, "127.0.0.1", true}, {guestDevice, "10.10.0.1", false}, {"eth0", "127.0.0.1", false}} {
		device.Name = test.name
		if got := leadsOnlyToGuest(*device, netip.MustParseAddr(test.address)); got != test.want {
			t.Errorf("a device %s with 127.0.0.1, for a node at %s: got %t", test.name, test.address, got)
		}
	}
}
