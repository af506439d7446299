// Package kube is the plumbing that every controller shares: trimmed caches,
// work queues and the list of resources that the cluster serves.
package kube

import (
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/ownership"
)

// FieldOwner is the field manager that Evenkeel's writes are recorded under.
const FieldOwner = ownership.Manager

// Key names an object of a known kind.
type Key = types.NamespacedName

// Cluster is a connection to one API server.
type Cluster struct {
	Config *rest.Config
	HTTP   *http.Client
	// Client never caches: each call is a request.
	Client client.Client
	// REST sends JSON to any path.
	REST rest.Interface
	// Catalog is empty until its Run or Refresh is called.
	Catalog *Catalog
	// Disowner is nil outside the operator.
	Disowner *Disowner
	// Namespace limits what is watched. Empty means every namespace.
	Namespace string
	// Namespaces limits a client's watches to several instead, in order of name. The operator never sets it.
	Namespaces []string

	streams *streams
}

// Connect prepares the clients for a cluster. It sends no request.
func Connect(config *rest.Config, scheme *runtime.Scheme, namespace string) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fenced{next} })
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("build HTTP client: %w", err)
	}
	direct, err := client.New(config, client.Options{HTTPClient: httpClient, Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("build client: %w", err)
	}
	discoverer, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("build discovery client: %w", err)
	}
	c := &Cluster{Config: config, HTTP: httpClient, Client: client.WithFieldOwner(direct, FieldOwner), Namespace: namespace, streams: &streams{}}
	if c.REST, err = c.restClient(corev1.SchemeGroupVersion, runtime.ContentTypeJSON); err != nil {
		return nil, err
	}
	c.Catalog = newCatalog(c, discoverer)
	return c, nil
}

// forWatches returns the same connection without Config.Timeout, which would cut every watch short.
func (c *Cluster) forWatches() *Cluster {
	untimed, httpClient := *c, *c.HTTP
	httpClient.Timeout, untimed.HTTP = 0, &httpClient
	return &untimed
}

// In returns a copy that watches only these namespaces, or with none all of them.
func (c *Cluster) In(namespaces []string) *Cluster {
	narrowed := *c
	if narrowed.Namespace, narrowed.Namespaces = "", namespaces; len(namespaces) == 1 {
		narrowed.Namespace, narrowed.Namespaces = namespaces[0], nil
	}
	return &narrowed
}

// Watched returns the namespaces that watches are limited to, or none if they are not.
func (c *Cluster) Watched() []string {
	if c.Namespace != "" {
		return []string{c.Namespace}
	}
	return c.Namespaces
}
