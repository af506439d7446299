package metricsapi

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

func TestTheShortcutIsOnlyForWhoMayListTheNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		byHeaders, err := headerrequest.New([]string{"User"}, []string{"Uid"}, []string{"Group"}, []string{"Extra-"})
		if err != nil {
			t.Fatal(err)
		}
		grants, reviews := true, 0
		rights := authorizer.AuthorizerFunc(func(_ context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
			reviews++
			if grants && asked.GetVerb() == "list" && asked.GetAPIGroup() == "external.metrics.k8s.io" && asked.GetResource() == "evenkeel-query" {
				return authorizer.DecisionAllow, "", nil
			}
			return authorizer.DecisionNoOpinion, "", nil
		})
		const leftToFilters = http.StatusTeapot
		s := newShortcut(queries{}, byHeaders, rights, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("User", r.Header.Get("User"))
			w.WriteHeader(leftToFilters)
		}))
		want := func(status int, namespace, query string, caller http.Header) {
			t.Helper()
			r, w := httptest.NewRequest(http.MethodGet, namespacesPath+namespace+"/evenkeel-query?labelSelector=hpa=web,query-name="+query, nil), httptest.NewRecorder()
			r.Header = caller.Clone()
			if s.ServeHTTP(w, r); w.Code != status || status == leftToFilters && w.Header().Get("User") != caller.Get("User") {
				t.Errorf("%v in %s: got %d with %v, want %d", caller, namespace, w.Code, w.Header(), status)
			}
		}

		hpa := http.Header{"User": {"hpa"}}
		want(http.StatusOK, "shop", "a", hpa)
		want(http.StatusOK, "shop", "b", hpa)
		if reviews != 1 {
			t.Errorf("two queries of a namespace took %d reviews", reviews)
		}
		grants = false
		want(leftToFilters, "bank", "a", hpa)
		for _, other := range []http.Header{
			{}, {"User": {"bob"}}, {"User": {"hpa"}, "Uid": {"2"}}, {"User": {"hpa"}, "Group": {"guests"}}, {"User": {"hpa"}, "Extra-Scopes": {"none"}},
		} {
			want(leftToFilters, "shop", "a", other)
		}
		time.Sleep(readerTTL + time.Second)
		want(leftToFilters, "shop", "a", hpa)
	})
}
