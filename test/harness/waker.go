package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// Waker is one process of "evenkeel waker".
type Waker struct {
	Process *os.Process
	// IP is its own address in the pod range, and StatusAddr has its status port too.
	IP, StatusAddr string

	operator *Operator
	log      string
	ended    chan struct{}
	exit     error
}

var (
	// wakersStarted numbers the wakers' addresses, which lie at the far end of the pod range.
	wakersStarted atomic.Uint32
	// wakerSlices lets one waker at a time edit an EndpointSlice.
	wakerSlices sync.Mutex
)

// localWakers names the Service that stands in for the chart's. That one leads to simulated pods, which nothing may dial.
func (o *Operator) localWakers() string { return o.Name + "-waker-local" }

// useLocalWakers makes replicas look for the wakers that StartWaker runs.
func (o *Operator) useLocalWakers() {
	const flag = "--waker-service="
	if i := slices.IndexFunc(o.args, func(arg string) bool { return strings.HasPrefix(arg, flag) }); i >= 0 {
		o.args[i] = flag + o.localWakers()
	}
}

// StartWaker runs a waker with its Deployment's arguments and then the given ones, and its ServiceAccount's token.
// It returns once the waker is ready, and listed where replicas look for it. It needs Isolate.
func (o *Operator) StartWaker(ctx context.Context, args ...string) (*Waker, error) {
	if !Isolated() {
		return nil, errors.New("a waker listens on a pod's address: call harness.Isolate first")
	}
	w := &Waker{operator: o, IP: fmt.Sprintf("10.244.255.%d", wakersStarted.Add(1)), ended: make(chan struct{})}
	w.StatusAddr = net.JoinHostPort(w.IP, strconv.Itoa(wire.DefaultStatusPort))
	w.log = filepath.Join(o.dir, "waker-"+w.IP+".log")
	cmd, err := w.command(ctx, args)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(w.log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, endWithParent()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w.Process = cmd.Process
	go func() {
		w.exit = cmd.Wait()
		close(w.ended)
	}()
	if err = w.awaitReady(ctx); err == nil {
		err = w.list(&discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true), Terminating: new(false)})
	}
	if err != nil {
		return nil, fmt.Errorf("start a waker: %w\n%s", errors.Join(err, w.Kill()), w.Log())
	}
	return w, nil
}

func (w *Waker) command(ctx context.Context, args []string) (*exec.Cmd, error) {
	o := w.operator
	binary, err := BuildEvenkeel()
	if err != nil {
		return nil, err
	}
	var deployment appsv1.Deployment
	if err := o.cluster.Client.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name + "-waker"}, &deployment); err != nil {
		return nil, err
	}
	pod, kubeconfig := deployment.Spec.Template.Spec, filepath.Join(o.dir, "waker-"+w.IP+".kubeconfig")
	if _, err := o.cluster.SignIn(ctx, o.Namespace, pod.ServiceAccountName, kubeconfig); err != nil {
		return nil, err
	}
	return exec.Command(binary, slices.Concat(pod.Containers[0].Args, []string{"--kubeconfig=" + kubeconfig, "--bind-address=" + w.IP}, args)...), nil
}

func (w *Waker) awaitReady(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) {
		select {
		case <-w.ended:
			return false, errors.Join(errors.New("it exited"), w.exit)
		default:
			_, err := fetch("http://" + w.StatusAddr + "/readyz")
			return err == nil, nil
		}
	})
}

// list gives the waker's endpoint these conditions, or with nil removes it.
func (w *Waker) list(conditions *discoveryv1.EndpointConditions) error {
	wakerSlices.Lock()
	defer wakerSlices.Unlock()
	ctx, o := context.Background(), w.operator
	meta := metav1.ObjectMeta{Namespace: o.Namespace, Name: o.localWakers()}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Name: wire.StatusPortName, Port: wire.DefaultStatusPort}},
	}}
	if err := client.IgnoreAlreadyExists(o.cluster.Client.Create(ctx, service)); err != nil {
		return err
	}
	slice := &discoveryv1.EndpointSlice{ObjectMeta: meta}
	_, err := controllerutil.CreateOrUpdate(ctx, o.cluster.Client, slice, func() error {
		// Kubernetes' controller leaves the slices of a Service without a selector alone, even under its own label.
		slice.Labels = map[string]string{discoveryv1.LabelServiceName: meta.Name, discoveryv1.LabelManagedBy: wire.KubernetesManager}
		slice.AddressType = discoveryv1.AddressTypeIPv4
		slice.Ports = []discoveryv1.EndpointPort{{Name: new(wire.StatusPortName), Port: new(int32(wire.DefaultStatusPort))}}
		slice.Endpoints = slices.DeleteFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Addresses[0] == w.IP })
		if conditions != nil {
			pod := &corev1.ObjectReference{Kind: "Pod", Namespace: o.Namespace, Name: "waker-" + strings.ReplaceAll(w.IP, ".", "-")}
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{w.IP}, Conditions: *conditions, TargetRef: pod})
		}
		return nil
	})
	return err
}

// Stop does what deleting the waker's pod would: its endpoint is terminating from SIGTERM until it has exited, and is then removed.
func (w *Waker) Stop() error {
	listErr := w.list(&discoveryv1.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)})
	_ = w.Process.Signal(syscall.SIGTERM) // It fails only if the process has ended already.
	<-w.ended
	return errors.Join(listErr, w.exit, w.list(nil))
}

// Kill ends the waker at once, and then removes its endpoint.
func (w *Waker) Kill() error {
	_ = w.Process.Kill() // It fails only if the process has ended already.
	<-w.ended
	return w.list(nil)
}

// Log returns all that the waker has printed.
func (w *Waker) Log() string {
	text, err := os.ReadFile(w.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Metrics returns the waker's page for Prometheus.
func (w *Waker) Metrics() (string, error) { return fetch("http://" + w.StatusAddr + "/metrics") }
