package prometheus_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/metric/standin"
	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/awsauth"
	"evenkeel.dev/evenkeel/internal/source/credential"
	"evenkeel.dev/evenkeel/internal/source/prometheus"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

const one = `{"status":"success","warnings":["PromQL info: note"],"data":{"resultType":"scalar","result":[1700000000,"1"]}}`

var answersOne = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, one) })

func open(t *testing.T, config prometheus.Config) source.Source {
	t.Helper()
	sourcetest.Must(t, config.Validate())
	s := config.Open()
	t.Cleanup(s.Close)
	return s
}

func up(s source.Source) source.Answer { return sourcetest.Read(s, source.Question{Text: "up"}) }

func wantFailure(t *testing.T, s source.Source, want string) {
	t.Helper()
	if err := up(s).Err; err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want %q and no secret", err, want)
	}
}

func TestOnlyOneNumberIsAValue(t *testing.T) {
	const sample = `{"value":[1,"1"]}`
	answering := func(body string) source.Source {
		return open(t, prometheus.Config{URL: standin.Serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })})
	}
	result := func(kind, series string) string {
		return fmt.Sprintf(`{"status":"success","data":{"resultType":%q,"result":[%s]}}`, kind, series)
	}
	for want, body := range map[string]string{
		"wrap the query in sum()": result("vector", sample+","+sample),
		"a range of values":       result("matrix", `{"values":[[1,"1"]]}`),
		"partial":                 strings.Replace(result("vector", sample), "{", `{"isPartial":true,`, 1),
		"the query failed":        "<html>",
	} {
		wantFailure(t, answering(body), want)
	}
	if got := up(answering(result("vector", ""))); got != (source.Answer{Empty: true}) {
		t.Errorf("no series: got %+v", got)
	}
	// The engine's remarks spoil no value.
	if got := up(answering(one)); got.Err != nil || got.Value != 1 || !got.At.Equal(time.Unix(1700000000, 0)) {
		t.Errorf("got %+v", got)
	}
}

func TestOAuth2(t *testing.T) {
	issuer := &standin.OAuth2{ClientID: "evenkeel", ClientSecret: "s3cret/+", Scope: "read metrics"}
	tokenServer := httptest.NewTLSServer(issuer)
	defer tokenServer.Close()
	secretFile := sourcetest.SecretFile(t, "wrong-s3cret")
	s := open(t, prometheus.Config{
		URL: standin.Serve(t, standin.Require(issuer.Accepts, answersOne)),
		OAuth2: &prometheus.OAuth2{
			TokenURL: tokenServer.URL, ClientID: "evenkeel", ClientSecretFile: secretFile, Scopes: []string{"read", "metrics"}, TLS: trusting(t, tokenServer),
		},
	})
	wantFailure(t, s, "gave no token: HTTP 401")

	sourcetest.Rotate(t, secretFile, issuer.ClientSecret+"\n")
	var readers sync.WaitGroup
	for range 16 {
		readers.Go(func() {
			if err := up(s).Err; err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	if issued := issuer.Issued.Load(); issued != 1 {
		t.Errorf("%d tokens were fetched, want one for all", issued)
	}

	issuer.Issued.Add(1)
	wantFailure(t, s, "HTTP 401")
	if err := up(s).Err; err != nil {
		t.Errorf("after a token was revoked: %v", err)
	}
}

func TestSigV4(t *testing.T) {
	key := standin.AWSKey{ID: "AKIDEXAMPLE", Secret: "s3cret", SessionToken: "session"}
	server := httptest.NewTLSServer(standin.Require(key.Signed("eu-west-1", "aps"), answersOne))
	defer server.Close()
	aws := &awsauth.Config{
		Region: "eu-west-1", AccessKeyIDFile: sourcetest.SecretFile(t, key.ID),
		SecretAccessKeyFile: sourcetest.SecretFile(t, "wrong-s3cret"), SessionTokenFile: sourcetest.SecretFile(t, key.SessionToken),
	}
	s := open(t, prometheus.Config{
		URL: server.URL + "/workspaces/ws-1", SigV4: aws, TLS: trusting(t, server), Headers: []prometheus.Header{{Name: "X-Tenant", Value: "shop"}},
	})
	wantFailure(t, s, "HTTP 401")
	sourcetest.Rotate(t, aws.SecretAccessKeyFile, key.Secret)
	sourcetest.Must(t, sourcetest.Check(up(s), 1, 0))
}

func trusting(t *testing.T, server *httptest.Server) *credential.TLS {
	return &credential.TLS{CAFile: sourcetest.SecretFile(t, asPEM("CERTIFICATE", server.Certificate().Raw))}
}

func TestOnlyThePastIsAskedForCompressed(t *testing.T) {
	accepted := make(chan string, 2)
	config := prometheus.Config{URL: standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		accepted <- r.Header.Get("Accept-Encoding")
		answersOne(w, r)
	})}
	sourcetest.Must(t, up(open(t, config)).Err)
	client, err := config.Client()
	sourcetest.Must(t, err)
	_, err = client.Query(t.Context(), "up[1h]")
	sourcetest.Must(t, err)
	if present, past := <-accepted, <-accepted; present != "" || past != "gzip" {
		t.Errorf("the encodings are %q for a value and %q for the past, want none and gzip", present, past)
	}
}
