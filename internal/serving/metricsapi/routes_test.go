package metricsapi

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

var ann = authenticator.RequestFunc(func(*http.Request) (*authenticator.Response, bool, error) {
	return &authenticator.Response{User: &user.DefaultInfo{Name: "ann"}}, true, nil
})

func TestRoutes(t *testing.T) {
	readsAllButBank := authorizer.AuthorizerFunc(func(_ context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
		if asked.GetNamespace() == "bank" || asked.GetVerb() == "watch" || strings.HasPrefix(asked.GetVerb(), "impersonate") {
			return authorizer.DecisionNoOpinion, "", nil
		}
		return authorizer.DecisionAllow, "", nil
	})
	values := queries{"load": 1.5}
	full := filtered(routes(values), ann, readsAllButBank)
	t.Run("in full", func(t *testing.T) { testRoutes(t, full) })
	t.Run("behind the shortcut", func(t *testing.T) { testRoutes(t, newShortcut(values, ann, readsAllButBank, full)) })
}

func testRoutes(t *testing.T, handler http.Handler) {
	const (
		external, custom = "/apis/external.metrics.k8s.io/v1beta1", "/apis/custom.metrics.k8s.io/v1beta2"
		selector         = "Selector=hpa%3Dweb,query-name%3Dload"
		value            = external + "/namespaces/shop/evenkeel-query?label" + selector
	)
	for _, c := range []struct {
		method, path string
		header       http.Header
		status       int
		want         string
	}{
		{path: "/apis/external.metrics.k8s.io", status: 200, want: `{"kind":"APIGroup","apiVersion":"v1","name":"external.metrics.k8s.io"`},
		{path: external, status: 200, want: `{"kind":"APIResourceList","apiVersion":"v1","groupVersion":"external.metrics.k8s.io/v1beta1","resources":[{"name":"evenkeel-query"`},
		{path: custom + "/", status: 200, want: `"name":"deployments.apps/evenkeel-query","singularName":"","namespaced":true,"kind":"MetricValueList","verbs":["get"]`},
		{path: value, status: 200, want: `{"kind":"ExternalMetricValueList","apiVersion":"external.metrics.k8s.io/v1beta1","metadata":{},"items":[` +
			`{"metricName":"evenkeel-query","metricLabels":{"hpa":"web","query-name":"load"},"timestamp":null,"value":"1500m"}]}`},
		{path: value, header: http.Header{"Accept": {"application/vnd.kubernetes.protobuf, */*"}}, status: 200, want: "k8s\x00"},
		{path: custom + "/namespaces/shop/deployments.apps/web/evenkeel-query?metricLabel" + selector, status: 200,
			want: `"describedObject":{"namespace":"shop","name":"web"},"metric":{"name":"evenkeel-query"`},
		{path: custom + "/namespaces/shop/pods/*/evenkeel-query?metricLabel" + selector, status: 404, want: "only for named workloads"},
		{path: custom + "/namespaces/shop/metrics/requests", status: 404, want: "only for named workloads"},
		{path: custom + "/nodes/one/requests", status: 404, want: "only for named workloads"},
		{path: external + "/namespaces/shop/other?label" + selector, status: 404, want: `{"kind":"Status","apiVersion":"v1"`},
		{path: value + ",(", status: 400, want: `"reason":"BadRequest"`},
		{path: strings.Replace(value, "shop", "bank", 1), status: 403, want: `cannot list resource \"evenkeel-query\"`},
		{path: value, header: http.Header{"Impersonate-User": {"bob"}}, status: 403, want: "impersonate"},
		{path: value + "&watch=true", status: 403, want: "cannot watch"},
		{path: strings.Replace(value, "shop", "bank%2Fshop", 1), status: 403, want: `in the namespace \"bank\"`},
		{method: http.MethodDelete, path: value, status: 405},
		{path: "/openapi/v2", status: 404},
	} {
		r, w := httptest.NewRequest(cmp.Or(c.method, http.MethodGet), c.path, nil), httptest.NewRecorder()
		if c.header != nil {
			r.Header = c.header
		}
		if handler.ServeHTTP(w, r); w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%s %s %v: got %d %q, want %d and %q", r.Method, c.path, c.header, w.Code, w.Body, c.status, c.want)
		}
	}
}
