package service_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/notify/message"
	"evenkeel.dev/evenkeel/internal/notify/service"
	"evenkeel.dev/evenkeel/internal/notify/service/servicetest"
)

const (
	secret    = "s3cr3t-value"
	recipient = "team@example.com" // It does for every kind.
)

// options points a service of any kind at address.
func options(kind, address string) map[string]any {
	host := strings.TrimPrefix(address, "http://")
	hook := strings.Replace(address, "://", "://user:"+secret+"@", 1) + "/" + secret + "?key=" + secret
	var port int
	_, _ = fmt.Sscanf(host, "127.0.0.1:%d", &port)
	return map[string]map[string]any{
		"alertmanager":    {"targets": []string{host}, "bearerToken": secret, "timeout": 600},
		"email":           {"host": "127.0.0.1", "port": port, "from": "from@example.com", "username": "user", "password": secret},
		"github":          {"enterpriseBaseURL": address, "appID": 12345678, "installationID": "2", "privateKey": servicetest.AppKeyPEM()},
		"googlechat":      {"webhooks": map[string]string{recipient: hook}},
		"grafana":         {"apiUrl": address, "apiKey": secret},
		"mattermost":      {"apiURL": address, "token": secret},
		"opsgenie":        {"apiUrl": address, "apiKeys": map[string]string{recipient: secret}},
		"pagerdutyv2":     {"apiURL": address, "serviceKeys": map[string]string{recipient: secret}},
		"slack":           {"apiURL": address, "token": secret + "\n"},
		"teams-workflows": {"recipientUrls": map[string]string{recipient: hook}},
		"telegram":        {"apiURL": address, "token": secret},
		"webhook":         {"url": hook},
	}[kind]
}

func buildWith(t *testing.T, kind string, options map[string]any, guard egress.Guard) service.Service {
	t.Helper()
	text, _ := json.Marshal(options)
	s, err := service.New(kind, kind, text, guard)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func build(t *testing.T, kind, address string) service.Service {
	t.Helper()
	return buildWith(t, kind, options(kind, address), egress.Guard{})
}

// forAll is a message that every kind can send.
var forAll = message.Message{
	Text:         "body-text",
	PagerDuty:    &message.PagerDuty{Summary: "s", Severity: "info", Source: "web"},
	Alertmanager: &message.Alertmanager{Labels: map[string]string{"a": "b"}},
	GitHub:       &message.GitHub{RepoURL: "https://example.com/o/r", Revision: "abc", Status: &message.CommitStatus{State: "success"}},
}

func isPermanent(err error) bool {
	_, ok := errors.AsType[*service.PermanentError](err)
	return ok
}

func TestEveryKindPassesTheGuard(t *testing.T) {
	r := servicetest.NewReceiver(t, nil)
	guard := egress.Guard{Refuse: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	for _, kind := range service.Kinds() {
		err := buildWith(t, kind, options(kind, r.URL), guard).Send(t.Context(), recipient, forAll)
		if _, refused := errors.AsType[*egress.RefusedError](err); !refused || !isPermanent(err) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v", kind, err)
		}
	}
	if got := r.Take(); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestEveryKindEndsWithItsContext(t *testing.T) {
	// It answers no request, and never greets a mail client.
	silent := servicetest.NewReceiver(t, func(http.ResponseWriter, servicetest.Request) { <-t.Context().Done() })
	for _, kind := range service.Kinds() {
		s := build(t, kind, silent.URL)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if err := s.Send(ctx, recipient, forAll); !errors.Is(err, egress.ErrTimeout) || isPermanent(err) {
			t.Errorf("%s: got %v", kind, err)
		}
		cancel()
	}
}

func TestEveryKindJudgesAStatusAfterOneAttempt(t *testing.T) {
	for status, permanent := range map[int]bool{302: true, 400: true, 401: true, 404: true, 408: false, 429: false, 500: false, 503: false} {
		r := servicetest.NewReceiver(t, func(w http.ResponseWriter, req servicetest.Request) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(status)
			said := fmt.Sprint("bad\n\x1b[0m ", req.Header["Authorization"], req.URI, req.Body, strings.Repeat("x", 5000))
			_ = json.NewEncoder(w).Encode(map[string]string{"message": said})
		})
		for _, kind := range service.Kinds() {
			if kind == "email" {
				continue
			}
			err := build(t, kind, r.URL).Send(t.Context(), recipient, forAll)
			if err == nil || isPermanent(err) != permanent || !strings.Contains(err.Error(), fmt.Sprint("HTTP ", status)) {
				t.Fatalf("%s, %d: got %v, permanent: %t", kind, status, err, isPermanent(err))
			}
			if text := err.Error(); strings.Contains(text, secret) || strings.Contains(text, "eyJ") || strings.ContainsAny(text, "\n\x1b") || len(text) > 350 {
				t.Errorf("%s, %d: the error is not fit to show: %q", kind, status, text)
			}
			if wait := service.RetryAfter(err); (wait == 7*time.Second) != (status == 429) {
				t.Errorf("%s, %d: asked to wait %s", kind, status, wait)
			}
			if got := len(r.Take()); got != 1 {
				t.Errorf("%s, %d: made %d requests", kind, status, got)
			}
		}
	}
}

func TestAClosedPortIsWorthAnotherAttempt(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	for _, kind := range service.Kinds() {
		err := build(t, kind, server.URL).Send(t.Context(), recipient, forAll)
		if err == nil || isPermanent(err) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}

func TestRedirects(t *testing.T) {
	other := servicetest.NewReceiver(t, nil)
	r := servicetest.NewReceiver(t, func(w http.ResponseWriter, req servicetest.Request) {
		var status int
		var to string
		if n, _ := fmt.Sscanf(req.URI, "/%d?%s", &status, &to); n == 2 {
			w.Header().Set("Location", to)
			w.WriteHeader(status)
		}
	})
	send := func(guard egress.Guard, block message.Webhook) error {
		s := buildWith(t, "webhook", map[string]any{"url": r.URL, "headers": []any{map[string]string{"name": "X-Key", "value": secret}}}, guard)
		return s.Send(t.Context(), "", message.Message{Webhook: map[string]message.Webhook{"webhook": block}})
	}

	err := send(egress.Guard{}, message.Webhook{Method: "POST", Path: "307?/end", Body: "b"})
	if got := r.Take(); err != nil || len(got) != 2 || got[1].Body != "b" {
		t.Errorf("on the same server: %v, %v", err, got)
	}
	if err := send(egress.Guard{}, message.Webhook{Method: "POST", Path: "302?/end", Body: "b"}); !isPermanent(err) {
		t.Errorf("one that drops the body: %v", err)
	}
	if err := send(egress.Guard{}, message.Webhook{Method: "POST", Path: "307?" + other.URL, Body: "b"}); !isPermanent(err) || other.Take() != nil {
		t.Errorf("a body for another server: %v", err)
	}
	err = send(egress.Guard{}, message.Webhook{Path: "302?" + other.URL})
	if got := other.Take(); err != nil || len(got) != 1 || got[0].Header.Get("X-Key")+got[0].Header.Get("Referer") != "" {
		t.Errorf("to another server: %v, %v", err, got)
	}
	guard := egress.Guard{Refuse: []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}}
	err = send(guard, message.Webhook{Path: "302?" + strings.Replace(other.URL, "127.0.0.1", "127.0.0.2", 1)})
	if _, refused := errors.AsType[*egress.RefusedError](err); !refused {
		t.Errorf("to a refused address: %v", err)
	}
}

func TestAnEndlessAnswerIsCutOff(t *testing.T) {
	r := servicetest.NewReceiver(t, func(w http.ResponseWriter, _ servicetest.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat("x", 1<<16))
		}
	})
	if err := build(t, "webhook", r.URL).Send(t.Context(), "", forAll); err != nil {
		t.Error(err)
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	for _, skip := range []bool{false, true} {
		s := buildWith(t, "webhook", map[string]any{"url": server.URL, "insecureSkipVerify": skip}, egress.Guard{})
		if err := s.Send(t.Context(), "", forAll); (err == nil) != skip {
			t.Errorf("insecureSkipVerify %t: got %v", skip, err)
		}
	}
}

func TestWhatCannotBeSentIsRefusedBeforeConnecting(t *testing.T) {
	r := servicetest.NewReceiver(t, nil)
	commit := func(repo, revision string) message.Message {
		return message.Message{GitHub: &message.GitHub{RepoURL: repo, Revision: revision, Status: &message.CommitStatus{}}}
	}
	aliases := fmt.Sprintf("- a: &a %s\n  b: [%s]", strings.Repeat("x", 100_000), strings.Repeat("*a,", 40_000))
	for _, c := range []struct {
		kind, recipient string
		m               message.Message
		want            string
	}{
		{"googlechat", "nobody", forAll, `"nobody" is not in the service's webhooks`},
		{"teams-workflows", "nobody", forAll, "recipientUrls"},
		{"pagerdutyv2", "nobody", forAll, "serviceKeys"},
		{"opsgenie", "nobody", forAll, "apiKeys"},
		{"telegram", "-1|general", forAll, "ID|THREAD"},
		{"email", "", forAll, "email addresses"},
		{"email", "a@example.com\r\nBcc: b@example.com", forAll, "email addresses"},
		{"email", strings.Repeat("a@example.com,", 50) + recipient, forAll, "1 to 50"},
		{"email", recipient, message.Message{Email: &message.Email{Subject: "a\nBcc: b@example.com"}}, "one line"},
		{"webhook", "", message.Message{Webhook: map[string]message.Webhook{"webhook": {Method: "GET /"}}}, "not an HTTP method"},
		{"webhook", "", message.Message{Webhook: map[string]message.Webhook{"webhook": {Path: "a\r\nb"}}}, "must be a URL"},
		{"slack", "c", message.Message{Slack: &message.Slack{Blocks: secret}}, "slack.blocks"},
		{"mattermost", "c", message.Message{Mattermost: &message.Mattermost{Attachments: "{}"}}, "mattermost.attachments"},
		{"teams-workflows", recipient, message.Message{Teams: &message.Teams{Facts: "[1]"}}, "teams-workflows.facts"},
		{"teams-workflows", recipient, message.Message{Teams: &message.Teams{AdaptiveCard: "{"}}, "adaptiveCard"},
		{"googlechat", recipient, message.Message{GoogleChat: &message.GoogleChat{CardsV2: "a: b"}}, "googlechat.cardsV2"},
		{"googlechat", recipient, message.Message{GoogleChat: &message.GoogleChat{Cards: aliases}}, "googlechat.cards"},
		{"pagerdutyv2", recipient, message.Message{Text: "x"}, "summary, severity and source"},
		{"pagerdutyv2", recipient, message.Message{PagerDuty: &message.PagerDuty{
			Summary: "s", Severity: "info", Source: "web", DedupKey: strings.Repeat("k", 256),
		}}, "longer than 255"},
		{"opsgenie", recipient, message.Message{}, "needs a message"},
		{"alertmanager", "", message.Message{Text: "x"}, "at least one label"},
		{"github", "", message.Message{GitHub: &message.GitHub{}}, "with a status"},
		{"github", "", commit("", "abc"), "repoURLPath"},
		{"github", "", commit("https://example.com/o/r", "../issues"), "revisionPath"},
		{"github", "", commit("https://example.com/o/r", "<no value>"), "revisionPath"},
	} {
		err := build(t, c.kind, r.URL).Send(t.Context(), c.recipient, c.m)
		if !isPermanent(err) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want %s", c.kind, err, c.want)
		}
	}
	s := buildWith(t, "webhook", map[string]any{"url": r.URL, "headers": []any{map[string]string{"name": "A", "value": secret + "\nB: c"}}}, egress.Guard{})
	if err := s.Send(t.Context(), "", forAll); !isPermanent(err) || strings.Contains(err.Error(), secret) {
		t.Errorf("a header of two lines: got %v", err)
	}
	if got := r.Take(); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestBadOptions(t *testing.T) {
	for _, c := range [][3]string{
		{"webhook", `{"url":"s3cr3t-value"}`, "option url must be a URL"},
		{"webhook", `{"url":"http://localhost","headers":"s3cr3t-value"}`, "option headers has the wrong type: it must be a list"},
		{"webhook", `"s3cr3t-value"`, "must be a map"},
		{"slack", `null`, "option token is required"},
		{"telegram", `{}`, "option token is required"},
		{"mattermost", `{"token":"s3cr3t-value"}`, "option apiURL"},
		{"grafana", `{"apiUrl":"http://localhost"}`, "option apiKey"},
		{"email", `{"host":"localhost","from":"a@example.com"}`, "option port is required"},
		{"email", `{"host":"localhost","port":70000}`, "option port"},
		{"email", `{"host":"localhost","port":25,"from":"a@example.com\nBcc: s3cr3t-value@example.com"}`, "option from"},
		{"alertmanager", `{}`, "1 to 16"},
		{"alertmanager", `{"targets":["http://localhost"]}`, "like alertmanager:9093"},
		{"github", `{"appID":"s3cr3t-value","installationID":1}`, "must be numbers"},
		{"github", `{"appID":1,"installationID":1,"privateKey":"s3cr3t-value"}`, "option privateKey"},
		{"nats", `{}`, `services of type "nats" are not supported`},
	} {
		_, err := service.New(c[0], "name", []byte(c[1]), egress.Guard{})
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s %s: got %v, want %s", c[0], c[1], err, c[2])
		}
	}
}

func TestIgnored(t *testing.T) {
	set := []byte(`{"url":"x","retryMax":0,"maxIdleConns":1,"unknown":1}`)
	for kind, want := range map[string][]string{"webhook": {"maxIdleConns", "retryMax"}, "slack": {"maxIdleConns"}} {
		if diff := cmp.Diff(want, service.Ignored(kind, set)); diff != "" {
			t.Errorf("%s: %s", kind, diff)
		}
	}
}
