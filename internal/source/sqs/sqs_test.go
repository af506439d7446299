package sqs_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
	"evenkeel.dev/evenkeel/internal/source/sqs"
	"evenkeel.dev/evenkeel/internal/source/sqs/sqstest"
)

const secret = "user-s3cret"

var orders = sqstest.Ask("orders")

func TestContract(t *testing.T) {
	keyID := sourcetest.SecretFile(t, sourcetest.Username)
	sourcetest.Contract{
		Start:   func(options sourcetest.Options) (sourcetest.Server, error) { return sqstest.Start(options) },
		Open:    func(client sourcetest.Client) source.Source { return sqstest.Config(client, keyID).Open() },
		Ask:     sqstest.Ask,
		Refusal: "SignatureDoesNotMatch",
	}.Run(t)
}

// start returns a stand-in with the queue orders, and settings for it. The SDK's default chain finds nothing, and STS is the stand-in.
func start(t *testing.T) (*sqstest.Server, sqs.Config) {
	server, err := sqstest.Start(sourcetest.Options{Password: secret})
	sourcetest.Must(t, err)
	t.Cleanup(server.Kill)
	server.Set(orders.Queue, sqstest.Queue{Visible: 3, InFlight: 2, Delayed: 100})
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL", "http://"+server.Address())
	client := sourcetest.Client{Address: server.Address(), PasswordFile: sourcetest.SecretFile(t, secret)}
	return server, sqstest.Config(client, sourcetest.SecretFile(t, sourcetest.Username))
}

// wantOrders also shows that delayed messages do not count.
func wantOrders(t *testing.T, s source.Source) {
	t.Helper()
	sourcetest.Must(t, sourcetest.Check(sourcetest.Read(s, orders), 3, 2))
}

func wantError(t *testing.T, s source.Source, question source.Question, text string) source.Answer {
	t.Helper()
	got := sourcetest.Read(s, question)
	if got.Err == nil || !strings.Contains(got.Err.Error(), text) || strings.Contains(got.Err.Error(), "s3cret") {
		t.Errorf("got %+v, want an error with %q in it, and no secret", got, text)
	}
	return got
}

func TestAReadIsOneCallOnceTheRoleAndQueueAreKnown(t *testing.T) {
	server, config := start(t)
	config.RoleARN = sqstest.RoleARN
	s := sourcetest.Open(t, config)
	wantOrders(t, s)
	wantOrders(t, s)
	count := sqstest.Call{Action: "GetQueueAttributes", KeyID: sqstest.RoleKeyID}
	want := []sqstest.Call{{Action: "AssumeRole", KeyID: sourcetest.Username}, {Action: "GetQueueUrl", KeyID: sqstest.RoleKeyID}, count, count}
	if diff := cmp.Diff(want, server.TakeCalls()); diff != "" {
		t.Error(diff)
	}
	server.Delete(orders.Queue)
	wantError(t, s, orders, `queue "orders" does not exist in eu-west-1`)
}

func TestARoleThatIsRefusedHealsWithItsKeys(t *testing.T) {
	_, config := start(t)
	config.RoleARN = sqstest.RoleARN
	s := sourcetest.Open(t, config)
	sourcetest.Must(t, os.Remove(config.SecretAccessKeyFile))
	wantError(t, s, orders, "secretAccessKeyFile: open")
	sourcetest.Rotate(t, config.SecretAccessKeyFile, "wrong-s3cret")
	wantError(t, s, orders, "AWS gave no credentials (AccessDenied); check the role")
	sourcetest.Rotate(t, config.SecretAccessKeyFile, secret)
	sourcetest.Await(t, s, orders, 3, 2) // The SDK remembers a refusal for a few seconds.
}

func TestTheControllersOwnCredentials(t *testing.T) {
	_, config := start(t)
	config.AccessKeyIDFile, config.SecretAccessKeyFile = "", ""
	wantError(t, sourcetest.Open(t, config), orders, "the controller has no AWS credentials")
	t.Setenv("AWS_ACCESS_KEY_ID", sourcetest.Username)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	wantOrders(t, sourcetest.Open(t, config))
	config.RoleARN = sqstest.RoleARN
	wantOrders(t, sourcetest.Open(t, config))
}

func TestAccountAndRegion(t *testing.T) {
	_, config := start(t)
	config.Account = "000000000000"
	wantError(t, sourcetest.Open(t, config), orders, "does not exist")
	config.Account = sqstest.Account
	wantOrders(t, sourcetest.Open(t, config))
	config.Region = "us-east-1"
	wantError(t, sourcetest.Open(t, config), orders, "SignatureDoesNotMatch")
}

func TestOnlyANameIsAccepted(t *testing.T) {
	server, config := start(t)
	s := sourcetest.Open(t, config)
	for _, name := range []string{config.Endpoint + "/123456789012/orders", "arn:aws:sqs:eu-west-1:123456789012:orders", strings.Repeat("a", 81)} {
		wantError(t, s, sqstest.Ask(name), "not its URL or ARN")
	}
	wantError(t, s, source.Question{Queue: "orders", Consumer: "workers"}, "remove the key consumer")
	if calls := server.TakeCalls(); len(calls) > 0 {
		t.Errorf("SQS got the calls %v", calls)
	}
	server.Set("orders.fifo", sqstest.Queue{Visible: 1})
	sourcetest.Must(t, sourcetest.Check(sourcetest.Read(s, sqstest.Ask("orders.fifo")), 1, 0))
}

func TestOddAnswersAreUnknown(t *testing.T) {
	server, config := start(t)
	const url = `"QueueUrl": "q"`
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{200, `{}`, "not from SQS's API"},
		{200, `<html>`, "not from SQS's API"},
		{200, `{` + url + `}`, "no counts"},
		{200, `{` + url + `, "Attributes": {"ApproximateNumberOfMessages": "0"}}`, "no counts"},
		{200, `{` + url + `, "Attributes": {"ApproximateNumberOfMessages": "-1", "ApproximateNumberOfMessagesNotVisible": "1"}}`, "no counts"},
		{200, strings.Repeat(" ", egress.MaxResponseBytes+1), "larger than 1 MiB"},
		{307, ``, "HTTP 307"},
		{503, `<html>`, "HTTP 503"},
		{403, `{"__type": "AccessDeniedException", "message": "s3cret"}`, "AccessDeniedException"},
		{400, `{"__type": "com.amazonaws.sqs#RequestThrottled"}`, "throttling"},
	} {
		odd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "http://"+server.Address())
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		}))
		t.Cleanup(odd.Close)
		config.Endpoint = odd.URL
		err := wantError(t, sourcetest.Open(t, config), orders, test.want).Err
		if _, limited := errors.AsType[*egress.RateLimitError](err); limited != (test.want == "throttling") {
			t.Errorf("%v: is a rate limit: %t", err, limited)
		}
	}
}

func TestValidate(t *testing.T) {
	const region = "region: eu-west-1\n"
	sourcetest.Validates[sqs.Config](t, map[string]string{
		region: "",
		region + "account: '123456789012'\nroleARN: " + sqstest.RoleARN + "\nendpoint: https://sqs.test\ntls: {caFile: /missing}": "",
		"{}":                                          "region: must be",
		"region: a.test/":                             "region: must be",
		region + "account: shop":                      "account: must be 12 digits",
		region + "roleARN: reader":                    "roleARN: must have",
		region + "accessKeyIDFile: /a":                "accessKeyIDFile and secret",
		region + "sessionTokenFile: /a":               "sessionTokenFile: needs",
		region + "endpoint: sqs.test":                 "endpoint: must be a URL",
		region + "endpoint: https://a:b@sqs.test":     "endpoint: must have no user",
		region + "endpoint: http://sqs.test\ntls: {}": "tls: needs an https:// endpoint",
	})
}
