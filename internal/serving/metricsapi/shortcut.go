package metricsapi

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
)

const (
	// readerTTL is how long the shortcut goes without asking the authorizer. It is a part of reviewTTL.
	readerTTL = 20 * time.Second
	// maxReaders is as many verdicts as the authorizer keeps.
	maxReaders = 8192
)

// shortcut answers the one request that comes all the time: the HPA controller's for an external metric, by way of the API
// server. The filters would parse its selector three times, and have each HPA's reviewed apart.
//
// The shortcut instead asks whether the caller may list the namespace's values with no selector, which covers them all.
// It never refuses: whatever else comes, and whoever lacks that right, is left to the filters.
type shortcut struct {
	metrics metrics
	// proxied names the callers that the API server has passed on, and so has authorized already, selector and all.
	proxied authenticator.Request
	reviews authorizer.Authorizer
	// readers maps a namespace to the last user who was found to have that right.
	readers *cache.LRUExpireCache
	rest    http.Handler
}

func newShortcut(values Values, proxied authenticator.Request, reviews authorizer.Authorizer, rest http.Handler) *shortcut {
	return &shortcut{metrics: metrics{values}, proxied: proxied, reviews: reviews, readers: cache.NewLRUExpireCache(maxReaders), rest: rest}
}

func (s *shortcut) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	info := valueRequest(r)
	if info == nil || !s.allows(r, info.Namespace) {
		s.rest.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache, private")
	object, err := s.metrics.external(r, info)
	write(w, r, served[plan.ViaExternal], object, err)
}

var namespacesPath = "/apis/" + served[plan.ViaExternal].String() + "/namespaces/"

// valueRequest returns nil for a request that is anything more than a namespace and a label selector.
func valueRequest(r *http.Request) *request.RequestInfo {
	rest, isOurs := strings.CutPrefix(r.URL.Path, namespacesPath)
	namespace, metric, _ := strings.Cut(rest, "/")
	escaped, selects := strings.CutPrefix(r.URL.RawQuery, "labelSelector=")
	selector, err := url.QueryUnescape(escaped)
	if r.Method != http.MethodGet || !isOurs || namespace == "" || metric != plan.ServedMetric || !selects || strings.Contains(escaped, "&") || err != nil {
		return nil
	}
	for name := range r.Header {
		if strings.HasPrefix(name, "Impersonate-") {
			return nil
		}
	}
	return &request.RequestInfo{Namespace: namespace, Resource: metric, LabelSelector: selector}
}

func (s *shortcut) allows(r *http.Request, namespace string) bool {
	// The authenticator removes the headers that it reads, and the filters may yet need them.
	copied := *r
	copied.Header = maps.Clone(r.Header)
	caller, known, _ := s.proxied.AuthenticateRequest(&copied)
	return known && s.mayList(r.Context(), caller.User, namespace)
}

func (s *shortcut) mayList(ctx context.Context, caller user.Info, namespace string) bool {
	if reader, found := s.readers.Get(namespace); found && sameUser(reader.(user.Info), caller) {
		return true
	}
	api := served[plan.ViaExternal]
	decision, _, _ := s.reviews.Authorize(ctx, authorizer.AttributesRecord{ // The filters report a failure.
		User: caller, Verb: "list", ResourceRequest: true, APIGroup: api.Group, APIVersion: api.Version, Resource: plan.ServedMetric, Namespace: namespace,
	})
	if decision != authorizer.DecisionAllow {
		return false
	}
	s.readers.Add(namespace, caller, readerTTL)
	return true
}

func sameUser(a, b user.Info) bool {
	return a.GetName() == b.GetName() && a.GetUID() == b.GetUID() && slices.Equal(a.GetGroups(), b.GetGroups()) &&
		maps.EqualFunc(a.GetExtra(), b.GetExtra(), slices.Equal)
}
