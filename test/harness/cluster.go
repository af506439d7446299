// Package harness starts the sandbox, a real Kubernetes control plane with
// simulated nodes, for integration tests, benchmarks and the demo.
package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// Scheme backs every Cluster's Client. It has the built-in kinds, and Rollouts and their kin.
var Scheme = runtime.NewScheme()

func init() { utilruntime.Must(errors.Join(scheme.AddToScheme(Scheme), v1alpha1.AddToScheme(Scheme))) }

// Options configure a sandbox. The zero value gives the sandbox's defaults.
type Options struct {
	// CRDs are files or folders to install before Kubernetes' controllers start.
	CRDs []string
	// Controllers chooses among Kubernetes' controllers: {"none"}, {"deployment", "replicaset"} or {"default", "-job"}.
	Controllers []string
	// NoMetrics leaves out metrics.k8s.io, and NoPrometheus the query API.
	NoMetrics, NoPrometheus bool
	// ServePods makes ready pods answer HTTP. It needs a network namespace with PodRange routed to lo.
	ServePods bool
	// PodRange is 10.244.0.0/16 unless set.
	PodRange string
	// StartDelay is how long pods take to become ready.
	StartDelay                        time.Duration
	HPASyncPeriod, HPADownscaleWindow time.Duration
	// RealNode is the address at which a real node will reach the control plane. Nothing is simulated then.
	RealNode string
}

func (o Options) args() []string {
	args := []string{"--json",
		"--metrics=" + strconv.FormatBool(!o.NoMetrics),
		"--prometheus=" + strconv.FormatBool(!o.NoPrometheus),
		"--serve-pods=" + strconv.FormatBool(o.ServePods),
	}
	for _, path := range o.CRDs {
		args = append(args, "--crds="+path)
	}
	if len(o.Controllers) > 0 {
		args = append(args, "--controllers="+strings.Join(o.Controllers, ","))
	}
	if o.PodRange != "" {
		args = append(args, "--pod-range="+o.PodRange)
	}
	if o.RealNode != "" {
		args = append(args, "--real-node="+o.RealNode)
	}
	for flag, d := range map[string]time.Duration{
		"--start-delay=": o.StartDelay, "--hpa-sync-period=": o.HPASyncPeriod, "--hpa-downscale-window=": o.HPADownscaleWindow,
	} {
		if d != 0 {
			args = append(args, flag+d.String())
		}
	}
	return args
}

// Cluster is a running sandbox. Its clients act as the administrator, with no cache and no rate limit.
type Cluster struct {
	Config    *rest.Config
	Client    client.WithWatch
	Clientset *kubernetes.Clientset
	// Kubeconfig is a path. Dir holds each part's log, and goes when the sandbox stops.
	Kubeconfig, Dir string
	PrometheusURL   string

	auditLog, controlURL string
	sandbox              *os.Process
	ended                chan struct{}
	// finished holds the namespaces of tests that have ended.
	finished sync.Map
}

// Start builds the sandbox if need be, and returns once it is ready. It stops by itself if this process dies.
func Start(opts Options) (*Cluster, error) {
	// Tests on a sandbox mostly wait, so more can run at once than there are cores. The command line still wins.
	if parallel := flag.Lookup("test.parallel"); parallel != nil && !flag.Parsed() {
		_ = parallel.Value.Set("16")
	}
	binary, err := BuildSandbox(context.Background(), nil)
	if err != nil {
		return nil, err
	}
	if raceDetector {
		raceLog()
	}
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	var stderr bytes.Buffer
	cmd := exec.Command(binary, opts.args()...)
	cmd.Stdout, cmd.Stderr = input, &stderr
	if err := errors.Join(cmd.Start(), input.Close()); err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	var info struct{ Dir, Kubeconfig, AuditLog, ControlURL, PrometheusURL string }
	if err := json.NewDecoder(output).Decode(&info); err != nil {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		err = errors.Join(cmd.Wait(), err)
		return nil, fmt.Errorf("start the sandbox: %s%w", &stderr, err)
	}
	c := &Cluster{
		Kubeconfig: info.Kubeconfig, Dir: info.Dir, PrometheusURL: info.PrometheusURL,
		auditLog: info.AuditLog, controlURL: info.ControlURL, sandbox: cmd.Process, ended: make(chan struct{}),
	}
	go func() {
		defer close(c.ended)
		if cmd.Wait() != nil { // Every test will now fail; this says why.
			_, _ = stderr.WriteTo(os.Stderr)
		}
	}()
	if err := c.connect(); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) connect() (err error) {
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Config.WarningHandlerWithContext = rest.NoWarnings{}
	if c.Clientset, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: Scheme, Log: logr.New(log.NullLogSink{})})
	return err
}

// Stop ends the sandbox and waits until its processes and files are gone.
// Under the race detector, it ends this program with a failure if Evenkeel has had a race.
func (c *Cluster) Stop() {
	_ = c.sandbox.Signal(syscall.SIGTERM) // It fails only if the sandbox has ended already.
	<-c.ended
	if raceDetector {
		exitOnRaces()
	}
}

// Part is one of the sandbox's processes.
type Part string

// The parts. Only Prometheus loses anything in a restart: its history.
const (
	Etcd              Part = "etcd"
	APIServer         Part = "apiserver"
	ControllerManager Part = "controller-manager"
	Nodes             Part = "nodes"
	Metrics           Part = "metrics"
	Prometheus        Part = "prometheus"
)

// Kill ends a part at once. It stays down until Restart.
func (c *Cluster) Kill(part Part) error { return c.control(part, "kill") }

// Restart kills a part if it runs, and returns once it is ready again at the same address.
func (c *Cluster) Restart(part Part) error { return c.control(part, "restart") }

func (c *Cluster) control(part Part, action string) error {
	response, err := http.Post(c.controlURL+"/parts/"+string(part)+"/"+action, "", nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %s", action, part, bytes.TrimSpace(body))
	}
	return err
}
