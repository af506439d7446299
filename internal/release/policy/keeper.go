package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/serving"
)

const (
	// recheck is how often to try again after the policy could not be put in force.
	recheck = 30 * time.Second
	// API servers load a new policy within about a second.
	probeInterval, probeTimeout = 200 * time.Millisecond, 10 * time.Second
	// loadTime is how long to wait for that where a probe shows nothing, as when another policy refuses it first.
	loadTime = 3 * time.Second
)

// NotServed is the Problem of a cluster that is too old.
const NotServed = "this cluster does not serve ValidatingAdmissionPolicy; use Kubernetes 1.30 or later"

var errNotApplied = errors.New("the API server does not apply it")

// Config is what a Keeper works with.
type Config struct {
	Cluster *kube.Cluster
	// Install is the name and the namespace of the install.
	Install kube.Key
	// Wanted returns the scope that the policy should have, or false if it is too soon to tell.
	Wanted func() (Scope, bool)
	// OnChange is called when Problem changes.
	OnChange func()
}

// Keeper makes, mends and removes an install's policy. It is for the leader.
type Keeper struct {
	Config
	policies *kube.Cache[v1.ValidatingAdmissionPolicy]
	bindings *kube.Cache[v1.ValidatingAdmissionPolicyBinding]
	loop     *kube.Loop[string]
	syncing  sync.Mutex
	problem  atomic.Value
}

// NewKeeper sends no request.
func NewKeeper(config Config) *Keeper {
	k := &Keeper{Config: config}
	k.problem.Store("")
	k.loop = kube.NewLoop("release-policy", 1, func(ctx context.Context, _ string) (time.Duration, error) {
		if err := k.sync(ctx); err != nil || k.Problem() == "" {
			return 0, err
		}
		return recheck, nil
	})
	k.policies = follow[v1.ValidatingAdmissionPolicy](k, "validatingadmissionpolicies")
	k.bindings = follow[v1.ValidatingAdmissionPolicyBinding](k, "validatingadmissionpolicybindings")
	return k
}

func follow[T any, P interface {
	*T
	client.Object
}](k *Keeper, resource string) *kube.Cache[T] {
	cache := caches.Admission(k.Cluster, resource, k.name(), func(object P) *T { return object })
	cache.OnChange(func(kube.Change[T]) { k.Wake() })
	return cache
}

func (k *Keeper) name() string { return Name(k.Install.Name) }

// Wake says that Wanted may have changed.
func (k *Keeper) Wake() { k.loop.Add(k.name()) }

// Problem completes "because" with why the policy is not in force, or returns "".
func (k *Keeper) Problem() string { return k.problem.Load().(string) }

// Run keeps the policy until ctx ends, and leaves it in force.
func (k *Keeper) Run(ctx context.Context) error {
	go k.policies.Run(ctx)
	go k.bindings.Run(ctx)
	k.Wake()
	return k.loop.Run(ctx)
}

// Await returns once the policy is as wanted, or Problem says why it cannot be.
func (k *Keeper) Await(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		k.Wake() // The loop logs what fails.
		return k.sync(ctx) == nil, nil
	})
}

// sync returns an error only for what may pass.
func (k *Keeper) sync(ctx context.Context) error {
	if err := kube.Await(ctx, k.policies.Settled(), k.bindings.Settled()); err != nil {
		return err
	}
	k.syncing.Lock()
	defer k.syncing.Unlock()
	scope, known := k.Wanted()
	if !known {
		return nil
	}
	err := k.bringAbout(ctx, scope)
	var problem string
	switch {
	case err == nil:
	case apierrors.IsNotFound(err) && !k.policies.HasSynced():
		problem = NotServed
	case errors.Is(err, errNotApplied):
		problem = fmt.Sprintf("the API server does not apply ValidatingAdmissionPolicy %s; enable that admission plugin", k.name())
	case kube.Refused(err):
		problem = fmt.Sprintf("Evenkeel cannot keep ValidatingAdmissionPolicy %s (%v); apply the chart's roles again", k.name(), err)
	default:
		return err
	}
	if k.problem.Swap(problem) != problem {
		if problem != "" && scope.Keys {
			log.FromContext(ctx).Info("Cannot release Deployments by annotation", "reason", problem)
		}
		k.OnChange()
	}
	return nil
}

func (k *Keeper) bringAbout(ctx context.Context, scope Scope) error {
	if !k.policies.HasSynced() || !k.bindings.HasSynced() {
		return cmp.Or(k.policies.Err(), k.bindings.Err(), errors.New("the admission policies have not been listed yet"))
	}
	key := kube.Key{Name: k.name()}
	policy, binding := k.policies.Get(key), k.bindings.Get(key)
	switch {
	case !scope.TakenUp && policy == nil && binding == nil:
		return nil
	case !scope.TakenUp:
		return Delete(ctx, k.Cluster.Client, k.Install.Name)
	}
	owners, err := serving.Install{Client: k.Cluster.Client, Name: k.Install.Name}.Owners(ctx)
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{Name: key.Name, OwnerReferences: owners, Labels: map[string]string{inplace.LabelManagedBy: inplace.Manager}}
	wantedPolicy := &v1.ValidatingAdmissionPolicy{ObjectMeta: *meta.DeepCopy(), Spec: spec(scope, k.Cluster.Namespace)}
	fresh := policy == nil || binding == nil
	if policy == nil || !samePolicy(policy, wantedPolicy) {
		if err := put(ctx, k.Cluster.Client, k.policies, policy, wantedPolicy); err != nil {
			return err
		}
	}
	wanted := &v1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: v1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: key.Name, ValidationActions: []v1.ValidationAction{v1.Deny},
	}}
	if binding == nil || !equality.Semantic.DeepEqual(binding.Spec, wanted.Spec) || !reflect.DeepEqual(binding.OwnerReferences, owners) {
		if err := put(ctx, k.Cluster.Client, k.bindings, binding, wanted); err != nil {
			return err
		}
		binding = wanted
	}
	if !scope.Keys || !fresh && binding.Annotations[KeyVerified] != "" {
		return nil
	}
	if err := k.probe(ctx); err != nil {
		return err
	}
	verified := binding.DeepCopy()
	metav1.SetMetaDataAnnotation(&verified.ObjectMeta, KeyVerified, "true")
	return put(ctx, k.Cluster.Client, k.bindings, binding, verified)
}

// samePolicy lets others add to the namespace selector, as some managed clusters do.
func samePolicy(live, wanted *v1.ValidatingAdmissionPolicy) bool {
	spec := live.Spec.DeepCopy()
	if match := spec.MatchConstraints; match != nil && match.NamespaceSelector != nil {
		match.NamespaceSelector.MatchExpressions = nil
	}
	return equality.Semantic.DeepEqual(spec, &wanted.Spec) && reflect.DeepEqual(live.OwnerReferences, wanted.OwnerReferences)
}

// put makes or replaces an object. Only an apply can create under a role that names the object.
func put[T any, P interface {
	*T
	client.Object
}](ctx context.Context, api client.Client, cache *kube.Cache[T], live, wanted P) (err error) {
	if live == nil {
		kind, _ := api.GroupVersionKindFor(wanted) // The scheme has the built-in kinds.
		wanted.GetObjectKind().SetGroupVersionKind(kind)
		var body []byte
		if body, err = json.Marshal(wanted); err == nil {
			err = api.Patch(ctx, wanted, client.RawPatch(types.ApplyPatchType, body), client.ForceOwnership)
		}
	} else {
		wanted.SetResourceVersion(live.GetResourceVersion())
		err = api.Update(ctx, wanted)
	}
	if err == nil {
		cache.Observe(wanted)
	}
	return err
}

// Delete removes an install's policy and its binding, where they exist.
func Delete(ctx context.Context, api client.Client, install string) error {
	meta := metav1.ObjectMeta{Name: Name(install)}
	return errors.Join(
		client.IgnoreNotFound(api.Delete(ctx, &v1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta})),
		client.IgnoreNotFound(api.Delete(ctx, &v1.ValidatingAdmissionPolicy{ObjectMeta: meta})))
}

// probe waits until the API server refuses what only this policy refuses. It stores nothing.
func (k *Keeper) probe(ctx context.Context) error {
	labels, start := map[string]string{keyProbe: "true"}, time.Now()
	err := wait.PollUntilContextTimeout(ctx, probeInterval, probeTimeout, true, func(ctx context.Context) (bool, error) {
		err := k.Cluster.Client.Create(ctx, &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(k.Cluster.Namespace, k.Install.Namespace), Name: k.name() + "-probe", Annotations: labels},
			Spec: appsv1.ReplicaSetSpec{Replicas: new(int32), Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: restrictedPod(),
			}},
		}, client.DryRunAll)
		// The server names the policy only in its message.
		byPolicy := err != nil && strings.Contains(err.Error(), "'"+k.name()+"'")
		return byPolicy || (kube.Refused(err) || apierrors.IsNotFound(err)) && time.Since(start) > loadTime, nil
	})
	if err != nil && ctx.Err() == nil {
		return errNotApplied
	}
	return err
}

// restrictedPod meets the strictest Pod Security level, so that the probe draws no warning in Evenkeel's own namespace.
func restrictedPod() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe", SecurityContext: &corev1.SecurityContext{
		RunAsNonRoot:             new(true),
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}}}}
}
