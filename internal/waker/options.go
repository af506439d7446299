package waker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// Options are the waker's flags.
type Options struct {
	WatchNamespace string
	// BindAddress is an IP address, or empty for all of them.
	BindAddress string
	StatusPort  uint16

	MaxConnections, MaxTotalConnections int
	MaxWait                             time.Duration

	DrainDelay, ShutdownTimeout time.Duration

	// Dial connects to a pod. It has no flag: the demo sets it, since its simulated pods have no network.
	Dial DialFunc
}

// DialFunc connects to a pod, unless ctx ends first.
type DialFunc func(ctx context.Context, pod netip.AddrPort) (*net.TCPConn, error)

// DefaultOptions returns those of a waker that is given no flag.
func DefaultOptions() Options {
	return Options{
		StatusPort:     wire.DefaultStatusPort,
		MaxConnections: 2000, MaxTotalConnections: 12000, MaxWait: 2 * time.Minute,
		DrainDelay: 15 * time.Second, ShutdownTimeout: 165 * time.Second,
		Dial: func(ctx context.Context, pod netip.AddrPort) (*net.TCPConn, error) {
			return new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, pod)
		},
	}
}

// AddFlags declares the flags, with the present values as their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.WatchNamespace, "watch-namespace", o.WatchNamespace, "hold connections only for this namespace (default: all)")
	flags.StringVar(&o.BindAddress, "bind-address", o.BindAddress, "IP address to listen on (default: all)")
	flags.Uint16Var(&o.StatusPort, "status-port", o.StatusPort, "port for the leader, /healthz, /readyz and /metrics")
	flags.IntVar(&o.MaxConnections, "max-connections", o.MaxConnections, "most connections for one workload, held or joined")
	flags.IntVar(&o.MaxTotalConnections, "max-total-connections", o.MaxTotalConnections, "most connections for all workloads together")
	flags.DurationVar(&o.MaxWait, "max-wait", o.MaxWait, "how long a connection may wait for a ready pod")
	flags.DurationVar(&o.DrainDelay, "drain-delay", o.DrainDelay, "after SIGTERM, how long to go on accepting once no Service leads here")
	flags.DurationVar(&o.ShutdownTimeout, "shutdown-timeout", o.ShutdownTimeout, "after SIGTERM, when to close the connections that are left")
}

// Validate names each flag that has an unusable value.
func (o *Options) Validate() error {
	var faults []error
	require := func(fine bool, format string, args ...any) {
		if !fine {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	_, addressErr := netip.ParseAddr(o.BindAddress)
	require(o.WatchNamespace == "" || len(validation.IsDNS1123Label(o.WatchNamespace)) == 0,
		"--watch-namespace %q: use the name of one namespace", o.WatchNamespace)
	require(o.BindAddress == "" || addressErr == nil, "--bind-address %q: use an IP address, with no port", o.BindAddress)
	require(o.StatusPort != 0 && (o.StatusPort < wire.FirstPort || o.StatusPort > wire.LastPort),
		"--status-port %d: use a port outside %d to %d, which stand for Services", o.StatusPort, wire.FirstPort, wire.LastPort)
	require(o.MaxConnections > 0, "--max-connections %d: use 1 or more", o.MaxConnections)
	require(o.MaxTotalConnections/2 >= o.MaxConnections,
		"--max-total-connections %d: use at least twice --max-connections, since one workload may take only half", o.MaxTotalConnections)
	require(o.MaxWait > 0, "--max-wait %s: use a time above zero", o.MaxWait)
	require(o.DrainDelay >= 0, "--drain-delay %s: use zero or more", o.DrainDelay)
	require(o.ShutdownTimeout >= o.DrainDelay, "--shutdown-timeout %s: use at least --drain-delay, which is %s", o.ShutdownTimeout, o.DrainDelay)
	return errors.Join(faults...)
}
