package metricsapi

import (
	"net/http"
	"net/url"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// FuzzValueRequest checks that the shortcut reads a request as the API server did when it authorized that.
func FuzzValueRequest(f *testing.F) {
	f.Add("shop/evenkeel-query?labelSelector=hpa%3Dweb%2Cquery-name+in+(load)")
	f.Add("shop%2Fevenkeel-query?labelSelector=hpa%3Dweb&watch=1")
	f.Add("shop/evenkeel-query?labelSelector=hpa%3Dweb;watch=1")
	f.Add("shop/evenkeel-query?labelSelector=")
	paths := &request.RequestInfoFactory{APIPrefixes: sets.NewString("apis")}
	f.Fuzz(func(t *testing.T, rest string) {
		address, err := url.ParseRequestURI(namespacesPath + rest)
		if err != nil {
			return
		}
		r := &http.Request{Method: http.MethodGet, URL: address}
		got := valueRequest(r)
		if got == nil {
			return
		}
		if _, err := labels.Parse(got.LabelSelector); err != nil {
			return // It gets no value.
		}
		want, err := paths.NewRequestInfo(r)
		if err != nil || want.Verb != "list" || got.Namespace != want.Namespace || got.Resource != want.Resource || got.LabelSelector != want.LabelSelector {
			t.Errorf("got %+v, want %+v, %v", got, want, err)
		}
	})
}
