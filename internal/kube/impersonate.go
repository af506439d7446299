package kube

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// As returns a Cluster whose every request impersonates a user. It shares c's connections and catalog, and sends no request.
func (c *Cluster) As(user string, groups []string) (*Cluster, error) {
	if user == "" { // The API server would take the requests for c's own.
		return nil, errors.New("cannot act as a user who has no name")
	}
	config, httpClient := rest.CopyConfig(c.Config), *c.HTTP
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	httpClient.Transport = transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: user, Groups: groups}, c.HTTP.Transport)
	direct, err := client.New(config, client.Options{HTTPClient: &httpClient, Scheme: c.Client.Scheme(), Mapper: c.Client.RESTMapper()})
	if err != nil {
		return nil, fmt.Errorf("build client: %w", err)
	}
	as := &Cluster{
		Config: config, HTTP: &httpClient, Client: client.WithFieldOwner(direct, FieldOwner),
		Catalog: c.Catalog, Namespace: c.Namespace, Namespaces: c.Namespaces,
		streams: &streams{}, // A watch is shared only among those who have the same rights.
	}
	as.REST, err = as.restClient(corev1.SchemeGroupVersion, runtime.ContentTypeJSON)
	return as, err
}
