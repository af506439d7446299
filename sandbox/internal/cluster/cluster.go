// Package cluster starts, supervises and removes the sandbox's processes.
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
)

// The names of the parts.
const (
	Etcd              = "etcd"
	APIServer         = "apiserver"
	ControllerManager = "controller-manager"
	Scheduler         = "scheduler"
	Nodes             = "nodes"
	Metrics           = "metrics"
	Prometheus        = "prometheus"
)

// DirVariable carries the sandbox's folder to its parts, and marks them as parts.
const DirVariable = "EVENKEEL_SANDBOX_PART_OF"

const dirPrefix = "evenkeel-sandbox-"

// Each sandbox has a block of ports. These are offsets into it.
const (
	controlPort = iota
	etcdPort
	etcdPeerPort
	apiPort
	managerPort
	nodesPort
	metricsPort
	prometheusPort
	portsInBlock
)

// Info tells a client how to reach a running sandbox.
type Info struct {
	Dir           string `json:"dir"`
	Kubeconfig    string `json:"kubeconfig"`
	AuditLog      string `json:"auditLog"`
	ControlURL    string `json:"controlURL"`
	PrometheusURL string `json:"prometheusURL,omitempty"`
}

type sandbox struct {
	opts     Options
	dir      string
	basePort int
	token    string // The administrator's.
	admin    *rest.Config
	probes   *http.Client
	parts    map[string]*process
	crashed  chan error
}

// Run starts a sandbox, calls ready, and removes everything once ctx ends or a part crashes.
func Run(ctx context.Context, opts Options, ready func(Info) error) error {
	crds, err := readCRDs(opts.CRDs)
	if err != nil {
		return err
	}
	if opts.RealNode.IsValid() {
		if err := checkRealNode(opts); err != nil {
			return fmt.Errorf("--real-node: %w", err)
		}
		opts.Metrics, opts.Prometheus = false, false
	}
	control, err := reservePorts()
	if err != nil {
		return err
	}
	defer func() { _ = control.Close() }()
	dir, err := os.MkdirTemp("", dirPrefix)
	if err != nil {
		return err
	}
	defer RemoveDir(dir)

	s := &sandbox{opts: opts, dir: dir, basePort: control.Addr().(*net.TCPAddr).Port, crashed: make(chan error, 1)}
	trust, err := s.writeCredentials()
	if err != nil {
		return fmt.Errorf("write credentials: %w", err)
	}
	s.probes = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trust}, DisableKeepAlives: true}}
	s.defineParts()
	if opts.Kubernetes != "" {
		if err := s.substitute(opts.Kubernetes); err != nil {
			return err
		}
	}
	defer func() {
		for _, p := range s.parts {
			p.retire()
		}
	}()
	if err := s.start(ctx, crds); err != nil {
		return err
	}
	server := &http.Server{Handler: s.controlAPI(), ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = server.Serve(control) }()
	if err := ready(s.info()); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.crashed:
		return err
	}
}

func (s *sandbox) start(ctx context.Context, crds []crd) error {
	// The API server waits for etcd by itself, so their start-ups can overlap.
	if err := s.startParts(ctx, Etcd, APIServer); err != nil {
		return err
	}
	// The HPA controller and the garbage collector notice a later kind only after 30 s.
	if err := s.installCRDs(ctx, crds); err != nil {
		return err
	}
	if err := s.startParts(ctx, Scheduler, Nodes, Metrics, Prometheus); err != nil {
		return err
	}
	if s.opts.Metrics {
		if err := s.registerMetrics(ctx); err != nil {
			return fmt.Errorf("register metrics.k8s.io: %w", err)
		}
	}
	return s.startParts(ctx, ControllerManager)
}

func (s *sandbox) startParts(ctx context.Context, names ...string) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, name := range names {
		if p := s.parts[name]; p != nil {
			group.Go(func() error { return p.restart(ctx) })
		}
	}
	return group.Wait()
}

func (s *sandbox) info() Info {
	info := Info{Dir: s.dir, Kubeconfig: s.path("kubeconfig"), AuditLog: s.path("audit.log"), ControlURL: "http://" + s.address(controlPort)}
	if s.opts.Prometheus {
		info.PrometheusURL = "http://" + s.address(prometheusPort)
	}
	return info
}

func (s *sandbox) path(name string) string   { return filepath.Join(s.dir, name) }
func (s *sandbox) port(offset int) string    { return strconv.Itoa(s.basePort + offset) }
func (s *sandbox) address(offset int) string { return "127.0.0.1:" + s.port(offset) }

// apiAddress is where the API server listens.
func (s *sandbox) apiAddress() netip.Addr {
	return cmp.Or(s.opts.RealNode, netip.MustParseAddr("127.0.0.1"))
}

// RemoveDir deletes a sandbox's folder, and refuses any other.
func RemoveDir(dir string) {
	if strings.HasPrefix(filepath.Base(dir), dirPrefix) {
		_ = os.RemoveAll(dir)
	}
}

// reservePorts finds a free block of ports and listens on its first. Holding
// that one keeps other sandboxes off the block, and the block lies below the
// ephemeral range, so a killed part finds its port still free.
func reservePorts() (net.Listener, error) {
	const first, blocks = 21000, 1000
	listen := func(port int) (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)) }
	var err error
	for range 100 {
		base := first + portsInBlock*rand.IntN(blocks)
		var held net.Listener
		if held, err = listen(base); err != nil {
			continue
		}
		for offset := 1; offset < portsInBlock && err == nil; offset++ {
			var l net.Listener
			if l, err = listen(base + offset); err == nil {
				err = l.Close()
			}
		}
		if err == nil {
			return held, nil
		}
		err = errors.Join(err, held.Close())
	}
	return nil, fmt.Errorf("find free ports on loopback: %w", err)
}
