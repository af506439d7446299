package admission

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func init() { log.SetLogger(logr.Discard()) }

// reviewOf returns the review of an update that lowers the replicas of an object with so many variables.
func reviewOf(variables int) string {
	env := strings.Repeat(`{"name":"SETTING","value":"a value of the usual length"},`, variables)
	return fmt.Sprintf(`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":"7",
"object":{"spec":{"replicas":1,"env":[%[1]s{}]}},"oldObject":{"spec":{"replicas":2,"env":[%[1]s{}]}}}}`, env)
}

func post(handler http.Handler, contentType, body string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", contentType)
	handler.ServeHTTP(answer, request)
	return answer
}

func allow(context.Context, admission.Request) admission.Response { return admission.Allowed("") }

func TestReviewsAreAnsweredAsByTheLibrary(t *testing.T) {
	for name, handle := range map[string]admission.HandlerFunc{
		"allowed": allow,
		"denied":  func(context.Context, admission.Request) admission.Response { return admission.Denied("no") },
		"panics":  func(context.Context, admission.Request) admission.Response { panic("a bug") },
		"patched": func(_ context.Context, r admission.Request) admission.Response {
			return keepReplicas(r.OldObject.Raw, r.Object.Raw, []string{"spec", "replicas"}, "it is so")
		},
	} {
		got, want := post(reviewer(handle), "application/json", reviewOf(1)), post(&admission.Webhook{Handler: handle}, "application/json", reviewOf(1))
		if got.Code != want.Code || got.Body.String() != want.Body.String() {
			t.Errorf("%s: got %d %s, want %d %s", name, got.Code, got.Body, want.Code, want.Body)
		}
	}
}

func TestWhatIsNoReviewIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ contentType, body string }{
		"empty":      {"application/json", ""},
		"no request": {"application/json", "{}"},
		"cut short":  {"application/json", reviewOf(1)[:100]},
		"too large":  {"application/json", reviewOf(1) + strings.Repeat(" ", maxReview)},
		"a form":     {"text/plain", reviewOf(1)},
	} {
		if got := post(reviewer(allow), c.contentType, c.body); got.Code != http.StatusBadRequest {
			t.Errorf("%s: got %d %s", name, got.Code, got.Body)
		}
	}
}

func BenchmarkReview(b *testing.B) {
	review := reviewOf(140) // Each object has 8 KB.
	for name, handler := range map[string]http.Handler{"reviewer": reviewer(allow), "library": &admission.Webhook{Handler: admission.HandlerFunc(allow)}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				post(handler, "application/json", review)
			}
		})
	}
}
