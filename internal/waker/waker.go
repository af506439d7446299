// Package waker is the process that holds TCP connections for sleeping workloads, and joins each to a pod once one is ready.
// It only reads the cluster. The leader learns from its stream that a connection waits, and wakes the workload.
//
// A connection passes these in turn: the switchboard knows which Service its port stands for, the ledger admits it within
// the limits, a queue in the lobby holds it until it has dialled a pod, and join copies its bytes.
package waker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"evenkeel.dev/evenkeel/internal/kube"
)

const (
	// sweepInterval is how often held connections are checked, and ports that are not served are tried again.
	sweepInterval = time.Second
	// drainPoll is how often a waker that is stopping looks whether it is done.
	drainPoll = 50 * time.Millisecond
)

// Run serves until ctx ends, and then drains.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	config = rest.CopyConfig(config)
	config.QPS = -1 // Many workloads can wake at once, and each needs a watch before its first byte.
	cluster, err := kube.Connect(config, scheme.Scheme, options.WatchNamespace)
	if err != nil {
		return err
	}
	status, err := net.Listen("tcp", net.JoinHostPort(options.BindAddress, strconv.Itoa(int(options.StatusPort))))
	if err != nil {
		return fmt.Errorf("open the status port: %w", err)
	}
	return serve(ctx, options, endpointSlices{cluster}, status)
}

type waker struct {
	Options
	board   *switchboard
	ledger  *ledger
	lobby   *lobby
	changes *broadcast

	// synced is set once the waker listens for all detours of the first listing.
	synced, draining atomic.Bool
}

// serve is Run for any directory. It closes the status listener.
func serve(stop context.Context, options Options, cluster directory, status net.Listener) error {
	// Everything goes on while the waker drains, so it runs under a context that outlasts the signal.
	ctx, end := context.WithCancel(context.WithoutCancel(stop))
	defer end()
	logger := logr.FromContextOrDiscard(ctx)
	// A joined connection takes two descriptors.
	if limit, known := descriptorLimit(); known && limit/2 < uint64(options.MaxTotalConnections) {
		logger.Info("The limit on open files is too low for --max-total-connections; raise it to twice that, and one more for each port", "limit", limit)
	}

	w := &waker{Options: options, changes: newBroadcast()}
	w.ledger = newLedger(options, w.changes.notify, logger)
	w.lobby = newLobby(ctx, cluster, options.Dial, options.MaxWait)
	w.board = newSwitchboard(options.BindAddress, w.ledger, w.receive, w.changes.notify, logger)
	defer w.board.stopListening()

	server := &http.Server{Handler: w.statusHandler(), ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(status) }()
	go cluster.watchDetours(ctx, w.board.replace, func() { w.synced.Store(true) })
	go wait.UntilWithContext(ctx, w.sweep, sweepInterval)

	select {
	case err := <-failed:
		return fmt.Errorf("serve the status port: %w", err)
	case <-stop.Done():
		w.drain(ctx)
		return nil
	}
}

func (w *waker) sweep(context.Context) {
	w.board.retry()
	w.lobby.sweep(time.Now())
}

// receive takes over a connection that has arrived on a port. It does not block.
func (w *waker) receive(client *net.TCPConn, port int32) {
	called, open, served := w.board.route(port)
	if !served {
		reset(client)
		return
	}
	ticket, admitted := w.ledger.admit(called.workload, called.destination.service.Name)
	if !admitted {
		reset(client)
		return
	}
	if open {
		w.lobby.hold(client, ticket, called.destination)
		return
	}
	go func() {
		if w.board.awaitOpening(port, called) {
			w.lobby.hold(client, ticket, called.destination)
			return
		}
		ticket.drop(outcomeNotOpen)
		reset(client)
	}()
}

// drain returns once no connection is left or can be expected, or the time is up.
func (w *waker) drain(ctx context.Context) {
	logger := logr.FromContextOrDiscard(ctx)
	logger.Info("Draining", "connections", w.ledger.connections())
	w.draining.Store(true)
	w.changes.notify()
	ctx, cancel := context.WithTimeout(ctx, w.ShutdownTimeout)
	defer cancel()
	until := func(done func() bool) error {
		return wait.PollUntilContextCancel(ctx, drainPoll, true, func(context.Context) (bool, error) { return done(), nil })
	}

	// The leader takes this waker out of the detours. That can take a while, if the leader's own node is being drained too.
	addresses := ownAddresses(w.BindAddress)
	var unlistedSince time.Time
	acceptErr := until(func() bool {
		if w.board.lists(addresses) {
			unlistedSince = time.Time{}
			return false
		}
		if unlistedSince.IsZero() {
			unlistedSince = time.Now()
		}
		return time.Since(unlistedSince) >= w.DrainDelay
	})
	w.board.stopListening()
	if errors.Join(acceptErr, until(func() bool { return w.ledger.connections() == 0 })) != nil {
		logger.Info("--shutdown-timeout has passed; closing what is left", "connections", w.ledger.connections())
	}
}

// ownAddresses returns those by which a detour can name this waker.
func ownAddresses(bindAddress string) []net.IP {
	if bound := net.ParseIP(bindAddress); bound != nil && !bound.IsUnspecified() {
		return []net.IP{bound}
	}
	networks, _ := net.InterfaceAddrs() // Without them, the drain delay counts from the signal.
	var addresses []net.IP
	for _, network := range networks {
		if network, isIP := network.(*net.IPNet); isIP {
			addresses = append(addresses, network.IP)
		}
	}
	return addresses
}

// report returns all that the leader is told of each detour.
func (w *waker) report() []detourState {
	states := w.board.states()
	for i := range states {
		states[i].usage = w.ledger.usageOf(states[i].workload, states[i].service)
	}
	return states
}
