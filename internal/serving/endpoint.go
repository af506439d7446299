package serving

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
)

const (
	servicePort    = 443
	externalSuffix = "-external"
)

// Address is a host and port.
type Address struct {
	Host string
	Port int32
}

// ParseAddress reads HOST:PORT. An ExternalName Service must be able to hold the host.
func ParseAddress(text string) (*Address, error) {
	host, digits, _ := net.SplitHostPort(text) // A failure leaves both empty.
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 || len(validation.IsDNS1123Subdomain(host)) > 0 {
		return nil, fmt.Errorf("%q is not HOST:PORT; give a lower-case name or an IPv4 address, like localhost:9443", text)
	}
	return &Address{Host: host, Port: int32(port)}, nil
}

// Install names the objects by which the API server finds this process.
type Install struct {
	Client          client.Client
	Name, Namespace string
	// External is set when the process runs outside the cluster.
	External *Address
}

// Endpoint is what a registration says of where we are, and what it belongs to.
type Endpoint struct {
	Service kube.Key
	Port    int32
	// Owners is what Install.Owners returns.
	Owners []metav1.OwnerReference
}

// UnreachableError says that the API server has no way to call this process.
type UnreachableError struct {
	cause error
	fix   string
}

func (e UnreachableError) Error() string {
	return fmt.Sprintf("the API server has no way to reach Evenkeel (%v); %s", e.cause, e.fix)
}

// Names returns the DNS names that the API server expects in our certificate.
func (in Install) Names() []string {
	return []string{in.Name + "." + in.Namespace + ".svc", in.Name + externalSuffix + "." + in.Namespace + ".svc"}
}

// Is reports whether a Service is one of this install's.
func (in Install) Is(service kube.Key) bool {
	return service.Namespace == in.Namespace && (service.Name == in.Name || service.Name == in.Name+externalSuffix)
}

// Owners returns the install's ClusterRole, if it has one. The garbage collector removes what that owns when it is uninstalled.
func (in Install) Owners(ctx context.Context) ([]metav1.OwnerReference, error) {
	var role rbacv1.ClusterRole
	switch err := in.Client.Get(ctx, kube.Key{Name: in.Name}, &role); {
	case absent(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return []metav1.OwnerReference{{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: role.Name, UID: role.UID}}, nil
}

// Locate finds the way to this process. For an external address it keeps a Service that leads there.
func (in Install) Locate(ctx context.Context) (Endpoint, error) {
	e := Endpoint{Service: kube.Key{Namespace: in.Namespace, Name: in.Name}, Port: servicePort}
	var err error
	if e.Owners, err = in.Owners(ctx); err != nil {
		return e, err
	}
	if in.External != nil {
		e.Service.Name, e.Port = in.Name+externalSuffix, in.External.Port
	}
	var service corev1.Service
	err = in.Client.Get(ctx, e.Service, &service)
	if in.External != nil && (apierrors.IsNotFound(err) || (err == nil && service.Spec.ExternalName != in.External.Host)) {
		err = in.Client.Apply(ctx, corev1apply.Service(e.Service.Name, e.Service.Namespace).WithOwnerReferences(e.ownersToApply()...).
			WithSpec(corev1apply.ServiceSpec().WithType(corev1.ServiceTypeExternalName).WithExternalName(in.External.Host)))
	}
	switch {
	case apierrors.IsForbidden(err):
		return e, UnreachableError{err, "grant it that right"}
	case apierrors.IsNotFound(err) && in.External != nil:
		return e, UnreachableError{err, "create that namespace, or set --namespace"}
	case apierrors.IsNotFound(err):
		return e, UnreachableError{err, "install it with its chart, or set --external-address"}
	}
	return e, err
}

// Owns reports whether a registration with these owners lacks none of Owners.
func (e Endpoint) Owns(owners []metav1.OwnerReference) bool {
	return len(e.Owners) == 0 || slices.Contains(owners, e.Owners[0])
}

// ownersToApply returns Owners in the form that a server-side apply takes.
func (e Endpoint) ownersToApply() (owners []*metav1apply.OwnerReferenceApplyConfiguration) {
	for _, o := range e.Owners {
		owners = append(owners, metav1apply.OwnerReference().WithAPIVersion(o.APIVersion).WithKind(o.Kind).WithName(o.Name).WithUID(o.UID))
	}
	return owners
}

func absent(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }
