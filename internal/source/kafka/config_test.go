package kafka_test

import (
	"crypto/tls"
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel.dev/evenkeel/internal/source/awsauth"
	"evenkeel.dev/evenkeel/internal/source/credential"
	"evenkeel.dev/evenkeel/internal/source/kafka"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

func TestValidate(t *testing.T) {
	const brokers = "brokers: [kafka:9092]\n"
	sourcetest.Validates[kafka.Config](t, map[string]string{
		brokers + "sasl: {mechanism: PLAIN, username: a, passwordFile: /missing}":     "",
		brokers + "tls: {}\nsasl: {mechanism: AWS_MSK_IAM, aws: {region: eu-west-1}}": "",
		"{}":                                  "brokers: must list",
		"brokers: ['a:9092,b:9092']":          "brokers[0]: must be host:port",
		brokers + "tls: {certFile: /a}":       "tls: certFile and keyFile",
		brokers + "sasl: {mechanism: GSSAPI}": "sasl: mechanism: must be",
		brokers + "sasl: {mechanism: SCRAM-SHA-256, username: a}":              "sasl: SCRAM-SHA-256 takes username and passwordFile",
		brokers + "sasl: {mechanism: OAUTHBEARER, tokenFile: /a, username: a}": "sasl: OAUTHBEARER takes tokenFile, and nothing else",
		brokers + "sasl: {mechanism: AWS_MSK_IAM}":                             "sasl: AWS_MSK_IAM takes aws",
		brokers + "sasl: {mechanism: AWS_MSK_IAM, aws: {}}":                    "sasl: aws: region",
		brokers + "sasl: {mechanism: AWS_MSK_IAM, aws: {region: eu-west-1}}":   "sasl: AWS_MSK_IAM works only over TLS",
	})
}

func TestPasswords(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{kafka.Plain, kafka.ScramSHA256, kafka.ScramSHA512} {
		t.Run(mechanism, func(t *testing.T) {
			r := newRig(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "reader", "right"))
			sourcetest.Fails(t, r.source, orders, "check the source's tls, sasl and password")
			file := sourcetest.SecretFile(t, "wrong")
			s := r.open(kafka.Config{SASL: &kafka.SASL{Mechanism: mechanism, Username: "reader", PasswordFile: file}})
			sourcetest.Fails(t, s, orders, "password")
			sourcetest.Rotate(t, file, "right")
			sourcetest.Await(t, s, orders, 0, 0)
		})
	}
}

func TestClientCertificate(t *testing.T) {
	certificates := sourcetest.NewCertificates(t)
	server, err := certificates.Server()
	sourcetest.Must(t, err)
	server.ClientAuth = tls.RequireAndVerifyClientCert
	r := newRig(t, kfake.TLS(server))
	if got := sourcetest.Read(r.open(kafka.Config{TLS: &credential.TLS{CAFile: certificates.CAFile}}), orders); got.Err == nil {
		t.Errorf("got %+v without a certificate", got)
	}
	sourcetest.Await(t, r.open(kafka.Config{TLS: certificates.Mutual()}), orders, 0, 0)
}

// kfake has neither of these mechanisms, so the test takes the broker's part: it accepts a first message that has the right text.
// It refuses any other as a real broker does, with a message that must not be passed on.
func TestTokens(t *testing.T) {
	t.Setenv("AWS_REGION", "eu-west-1") // An MSK broker's name has its region, but 127.0.0.1 does not.
	certificates := sourcetest.NewCertificates(t)
	server, err := certificates.Server()
	sourcetest.Must(t, err)
	file := sourcetest.SecretFile(t, "")
	keys := &awsauth.Config{Region: "eu-west-1", AccessKeyIDFile: file, SecretAccessKeyFile: file}
	for want, settings := range map[string]kafka.SASL{
		"auth=Bearer right\x01":      {Mechanism: kafka.OAuthBearer, TokenFile: file},
		`"x-amz-credential":"right/`: {Mechanism: kafka.MSKIAM, AWS: keys},
	} {
		cluster, err := kfake.NewCluster(kfake.TLS(server), kfake.SeedTopics(1, orders.Queue))
		sourcetest.Must(t, err)
		t.Cleanup(cluster.Close)
		cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			return signIn(request, settings.Mechanism, want)
		})
		sourcetest.Rotate(t, file, "wrong")
		s := (&rig{Cluster: cluster, t: t}).open(kafka.Config{TLS: certificates.Mutual(), SASL: &settings})
		if got := sourcetest.Read(s, orders); got.Err == nil || !strings.HasSuffix(got.Err.Error(), "refused the source's password, token or keys") {
			t.Errorf("%s: got %+v, want a refusal", settings.Mechanism, got)
		}
		sourcetest.Rotate(t, file, "right")
		sourcetest.Await(t, s, orders, 0, 0)
	}
}

func signIn(request kmsg.Request, mechanism, want string) (kmsg.Response, error, bool) { //nolint:revive // kfake sets the order.
	switch request := request.(type) {
	case *kmsg.SASLHandshakeRequest:
		if request.Mechanism != mechanism {
			return nil, errors.New("wrong mechanism"), true
		}
		return request.ResponseKind(), nil, true
	case *kmsg.SASLAuthenticateRequest:
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if sent := string(request.SASLAuthBytes); !strings.Contains(sent, want) {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, &sent
		} else if mechanism == kafka.MSKIAM {
			response.SASLAuthBytes = []byte(`{"version":"2020_10_22"}`)
		}
		return response, nil, true
	}
	return nil, nil, false
}
