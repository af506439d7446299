package metricsapi

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authentication/request/union"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	serverfilters "k8s.io/apiserver/pkg/server/filters"
	"k8s.io/client-go/kubernetes"

	"evenkeel.dev/evenkeel/internal/kube"
)

const (
	// trustConfigMap is where the API server publishes how to recognise it.
	trustConfigMap = "extension-apiserver-authentication"
	// reviewTTL is how long the API server's verdict on a caller is kept. It
	// outlasts several of the HPA controller's rounds, so few of them cause a review.
	reviewTTL = 2 * time.Minute
	// refusalTTL is short, so that a right that was just granted works soon.
	refusalTTL = 10 * time.Second
	// These are Kubernetes' defaults. They bound the requests that wait for a review.
	reviewTimeout, maxInFlight = 10 * time.Second, 400
)

// Server answers both metrics APIs. It leaves it to the API server to say who a
// caller is and what they may read, and refuses anonymous ones.
type Server struct {
	http.Handler
	proxyCA *dynamiccertificates.ConfigMapCAController
	headers *headerrequest.RequestHeaderAuthRequestController
}

// NewServer sends no request.
func NewServer(cluster *kube.Cluster, values Values) (*Server, error) {
	clientset, err := kubernetes.NewForConfigAndClient(cluster.Config, cluster.HTTP)
	if err != nil {
		return nil, err
	}
	s := &Server{headers: headerrequest.NewRequestHeaderAuthRequestController(trustConfigMap, metav1.NamespaceSystem, clientset,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers",
		"requestheader-extra-headers-prefix", "requestheader-allowed-names")}
	s.proxyCA, err = dynamiccertificates.NewDynamicCAFromConfigMapController(
		"proxy-ca", metav1.NamespaceSystem, trustConfigMap, "requestheader-client-ca-file", clientset)
	if err != nil {
		return nil, err
	}

	if err := s.delegate(cluster, values); err != nil {
		return nil, fmt.Errorf("delegate authentication and authorization: %w", err)
	}
	return s, nil
}

// delegate sets the handler, which has the API server review each caller.
func (s *Server) delegate(cluster *kube.Cluster, values Values) error {
	clientset, err := kubernetes.NewForConfigAndClient(cluster.Config, &http.Client{Transport: cluster.HTTP.Transport, Timeout: reviewTimeout})
	if err != nil {
		return err
	}
	backoff := &wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: 3}
	headers := &authenticatorfactory.RequestHeaderConfig{
		CAContentProvider:   s.proxyCA,
		UsernameHeaders:     headerrequest.StringSliceProviderFunc(s.headers.UsernameHeaders),
		UIDHeaders:          headerrequest.StringSliceProviderFunc(s.headers.UIDHeaders),
		GroupHeaders:        headerrequest.StringSliceProviderFunc(s.headers.GroupHeaders),
		ExtraHeaderPrefixes: headerrequest.StringSliceProviderFunc(s.headers.ExtraHeaderPrefixes),
		AllowedClientNames:  headerrequest.StringSliceProviderFunc(s.headers.AllowedClientNames),
	}
	anyCaller, _, err := authenticatorfactory.DelegatingAuthenticatorConfig{
		RequestHeaderConfig:     headers,
		TokenAccessReviewClient: clientset.AuthenticationV1(), TokenAccessReviewTimeout: reviewTimeout,
		CacheTTL: refusalTTL, WebhookRetryBackoff: backoff,
	}.New()
	if err != nil {
		return err
	}
	reviews, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: clientset.AuthorizationV1(),
		AllowCacheTTL:             reviewTTL - readerTTL, DenyCacheTTL: refusalTTL, WebhookRetryBackoff: backoff,
	}.New()
	if err != nil {
		return err
	}
	proxied := newProxy(s.proxyCA.VerifyOptions, s.headers.AllowedClientNames).vouching(group.NewAuthenticatedGroupAdder(
		headerrequest.NewDynamic(headers.UsernameHeaders, headers.UIDHeaders, headers.GroupHeaders, headers.ExtraHeaderPrefixes)))
	// anyCaller knows the API server too, and logs why a certificate is refused.
	s.Handler = newShortcut(values, proxied, reviews, filtered(routes(values), union.New(proxied, anyCaller), reviews))
	return nil
}

// filtered applies those of an API server's filters that matter to one that only reads from memory.
// The rest, such as tracing and audit, would more than double the cost of a request.
func filtered(handler http.Handler, callers authenticator.Request, rights authorizer.Authorizer) http.Handler {
	paths := &request.RequestInfoFactory{APIPrefixes: sets.NewString("apis")}
	handler = filters.WithAuthorization(handler, rights, codecs)
	handler = serverfilters.WithMaxInFlightLimit(handler, maxInFlight, maxInFlight, nil)
	handler = impersonation.WithConstrainedImpersonation(handler, rights, codecs)
	handler = filters.WithAuthentication(handler, callers, filters.Unauthorized(codecs), nil, nil)
	handler = filters.WithCacheControl(handler)
	handler = filters.WithRequestInfo(handler, paths)
	return serverfilters.WithPanicRecovery(handler, paths)
}

// Run follows the API server's proxy settings until ctx ends.
func (s *Server) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { s.proxyCA.Run(ctx, 1) })
	running.Go(func() { s.headers.Run(ctx, 1) })
	running.Wait()
}

// Ready reports whether the server can recognise the API server.
func (s *Server) Ready() bool {
	return len(s.proxyCA.CurrentCABundleContent()) > 0 && len(s.headers.UsernameHeaders()) > 0
}
