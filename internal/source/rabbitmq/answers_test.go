package rabbitmq_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/rabbitmq"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

const threeReady = `{"items": [{"name": "jobs", "messages_ready": 3, "messages_unacknowledged": 0}]}`

// standIn gives one answer, and counts its requests.
func standIn(t *testing.T, status int, body string) (source.Source, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return sourcetest.Open(t, rabbitmq.Config{URL: server.URL, TokenFile: sourcetest.SecretFile(t, "token")}), &requests
}

func TestOddAnswersAreUnknown(t *testing.T) {
	item := func(fields string) string { return `{"items": [{"name": "jobs", ` + fields + `}]}` }
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{200, item(`"state": "running"`), "no counts"},
		{200, item(`"messages_ready": 0`), "no counts"},
		{200, item(`"state": "down", "messages_ready": 0, "messages_unacknowledged": 0`), `its state is "down"`},
		{200, item(`"state": "minority", "messages_ready": 0, "messages_unacknowledged": 0`), `its state is "minority"`},
		{200, item(`"messages_ready": -1, "messages_unacknowledged": 1`), "not the list of queues"},
		{200, `{"items": [], "page_count": 2}`, "not the list of queues"},
		{200, `{}`, "not the list of queues"},
		{200, `<html>`, "not the list of queues"},
		{200, strings.Repeat(" ", egress.MaxResponseBytes+1), "larger than 1 MiB"},
		{302, threeReady, "HTTP 302"},
		{500, threeReady, "HTTP 500"},
	} {
		s, requests := standIn(t, test.status, test.body)
		sourcetest.Fails(t, s, ask("jobs"), test.want)
		if requests.Load() != 1 {
			t.Errorf("%s: %d requests, want 1", test.want, requests.Load())
		}
	}
}

func TestABatchIsOneRequest(t *testing.T) {
	s, requests := standIn(t, http.StatusOK, threeReady)
	questions := []source.Question{ask("jobs"), {Queue: "jobs", Consumer: "workers"}, ask(strings.Repeat("a", 256))}
	for len(questions) < s.BatchSize() {
		questions = append(questions, ask(fmt.Sprint("shop.orders.retry-", len(questions))))
	}
	answers := sourcetest.ReadAll(s, questions...)
	sourcetest.Must(t, sourcetest.Check(answers[0], 3, 0))
	wantError(t, answers[1], "remove the key consumer")
	wantError(t, answers[2], "1 to 255 bytes")
	if requests.Load() != 1 {
		t.Errorf("%d requests, want 1", requests.Load())
	}
}

func TestTokenClientCertificateAndPathPrefix(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" || r.URL.EscapedPath() != "/rabbit/api/queues/%2F" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, threeReady)
	}))
	certificates := sourcetest.NewCertificates(t)
	var err error
	server.TLS, err = certificates.Server()
	sourcetest.Must(t, err)
	server.TLS.ClientAuth = tls.RequireAndVerifyClientCert
	server.StartTLS()
	t.Cleanup(server.Close)

	file := sourcetest.SecretFile(t, "expired")
	s := sourcetest.Open(t, rabbitmq.Config{URL: server.URL + "/rabbit/", TokenFile: file, TLS: certificates.Mutual()})
	sourcetest.Fails(t, s, ask("jobs"), "HTTP 401")
	sourcetest.Rotate(t, file, "right")
	sourcetest.Must(t, sourcetest.Check(sourcetest.Read(s, ask("jobs")), 3, 0))
}

func TestValidate(t *testing.T) {
	const url, user = "url: http://rabbitmq:15672\n", "username: a\npasswordFile: /missing\n"
	sourcetest.Validates[rabbitmq.Config](t, map[string]string{
		url + user + "vhost: shop":                "",
		user:                                      "url: must be a URL",
		user + "url: amqp://a:s3cret@rabbitmq":    "url: must be that of the management plugin",
		user + "url: http://a:s3cret@rabbitmq":    "url: must have no user",
		user + "url: http://rabbitmq/#/queues":    "url: must have no user",
		url + user + "tls: {}":                    "tls: needs an https:// url",
		url:                                       "set either",
		url + user + "tokenFile: /a":              "set either",
		url + "username: a":                       "username and passwordFile must",
		url + "username: 'a:b'\npasswordFile: /a": "username: HTTP cannot",
	})
}
