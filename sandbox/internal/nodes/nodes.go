// Package nodes stands in for the scheduler and the kubelets. It runs no image:
// it reports the status that a pod with the given behavior would have.
package nodes

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/netip"
	"runtime"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
)

const nodeCount, workers = 3, 8

// Settings are the flags that the supervisor passes on from the user.
type Settings struct {
	StartDelay time.Duration
	PodRange   netip.Prefix
	ServePods  bool
}

// Bind declares a flag for each setting.
func (s *Settings) Bind(flags *flag.FlagSet) {
	flags.DurationVar(&s.StartDelay, "start-delay", 500*time.Millisecond, "how long a pod takes to become ready")
	flags.TextVar(&s.PodRange, "pod-range", netip.MustParsePrefix("10.244.0.0/16"), "`range` of pod addresses")
	flags.BoolVar(&s.ServePods, "serve-pods", false, "answer HTTP on each ready pod's address; only in a network namespace with the pod range routed to lo")
}

// Args is the inverse of Bind.
func (s *Settings) Args() []string {
	return []string{"--start-delay=" + s.StartDelay.String(), "--pod-range=" + s.PodRange.String(), "--serve-pods=" + strconv.FormatBool(s.ServePods)}
}

// Options configure the part.
type Options struct {
	Settings
	listen string
}

// Bind declares the part's flags.
func (o *Options) Bind(flags *flag.FlagSet) {
	o.Settings.Bind(flags)
	flags.StringVar(&o.listen, "listen", "", "address of the readiness check")
}

// Run registers the nodes and runs their pods.
func (o *Options) Run(ctx context.Context, config *rest.Config) error {
	if o.ServePods {
		if err := checkIsolated(o.PodRange); err != nil {
			return err
		}
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	for i := range nodeCount {
		if _, err := client.CoreV1().Nodes().Create(ctx, newNode(i), metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("register a node: %w", err)
		}
	}
	events := record.NewBroadcaster()
	events.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	factory := informers.NewSharedInformerFactory(client, 0)
	k := &kubelet{
		Settings: o.Settings, client: client, pods: factory.Core().V1().Pods().Lister(),
		events:    events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "sandbox"}),
		addresses: newAddresses(o.PodRange), running: map[cache.ObjectName]*running{},
	}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, 2*time.Second))
	enqueue := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			queue.Add(name)
		}
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: enqueue, DeleteFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }}
	if _, err := factory.Core().V1().Pods().Informer().AddEventHandler(handler); err != nil {
		return err
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	if err := k.recoverAddresses(); err != nil {
		return err
	}
	for range workers {
		go k.work(ctx, queue)
	}
	server := &http.Server{Addr: o.listen, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), ReadHeaderTimeout: 5 * time.Second}
	return server.ListenAndServe()
}

func (k *kubelet) work(ctx context.Context, queue workqueue.TypedRateLimitingInterface[cache.ObjectName]) {
	for ctx.Err() == nil {
		name, _ := queue.Get()
		next, err := k.sync(ctx, name)
		if err != nil {
			if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && !errors.Is(err, context.Canceled) {
				log.Printf("pod %s: %v", name, err)
			}
			queue.AddRateLimited(name)
		} else {
			queue.Forget(name)
			if !next.IsZero() {
				queue.AddAfter(name, time.Until(next))
			}
		}
		queue.Done(name)
	}
}

func nodeName(i int) string { return fmt.Sprintf("node-%d", i+1) }

func newNode(i int) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("1000"), corev1.ResourceMemory: resource.MustParse("4Ti"), corev1.ResourcePods: resource.MustParse("100k"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName(i), Labels: map[string]string{
			corev1.LabelHostname: nodeName(i), corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
		}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: "simulated"},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated", LastTransitionTime: metav1.Now()}},
		},
	}
}
