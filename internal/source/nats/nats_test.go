package nats_test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	gonats "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
	"evenkeel.dev/evenkeel/internal/source/nats"
	"evenkeel.dev/evenkeel/internal/source/nats/natstest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

const refused = "the login was refused"

var jobs = ofWorkers("jobs")

func ofWorkers(stream string) source.Question {
	return source.Question{Queue: stream, Consumer: natstest.Consumer}
}

func TestContract(t *testing.T) {
	t.Parallel()
	sourcetest.Contract{
		Start: func(o sourcetest.Options) (sourcetest.Server, error) { return natstest.Start(o) },
		Open: func(c sourcetest.Client) source.Source {
			return nats.Config{Address: c.Address, Username: sourcetest.Username, PasswordFile: c.PasswordFile, TLS: c.TLS}.Open()
		},
		Ask: ofWorkers,
	}.Run(t)
}

// start returns a server on which two jobs wait and one is in flight.
func start(t *testing.T, settings natstest.Settings) *natstest.Server {
	t.Helper()
	server, err := natstest.StartWith(sourcetest.Options{Dir: t.TempDir()}, settings)
	sourcetest.Must(t, err)
	t.Cleanup(server.Kill)
	sourcetest.Must(t, server.Fill(jobs.Queue, 2, 1))
	return server
}

func TestConsumers(t *testing.T) {
	t.Parallel()
	server := start(t, natstest.Settings{})
	s := sourcetest.Open(t, nats.Config{Address: server.Address()})
	taken, err := server.Take("jobs", 2)
	sourcetest.Must(t, err)
	sourcetest.Await(t, s, jobs, 0, 3)
	sourcetest.Must(t, errors.Join(taken[0].Ack(), taken[1].Nak()))
	sourcetest.Await(t, s, jobs, 0, 2)

	_, err = server.Admin.CreatePushConsumer(t.Context(), "jobs", jetstream.ConsumerConfig{Durable: "pushed", DeliverSubject: "out"})
	sourcetest.Must(t, err)
	sourcetest.Await(t, s, source.Question{Queue: "jobs", Consumer: "pushed"}, 3, 0)

	sourcetest.Fails(t, s, source.Question{Queue: "jobs", Consumer: "others"}, `stream "jobs" has no consumer "others"`)
	sourcetest.Fails(t, s, source.Question{Queue: "jobs", Consumer: "workers 0\r\n"}, "the name of a consumer must have")
	sourcetest.Fails(t, s, source.Question{Queue: "jobs"}, "that of a durable consumer")
	sourcetest.Fails(t, sourcetest.Open(t, nats.Config{Address: server.Address(), TLS: &credential.TLS{}}), jobs, "does not speak TLS")
}

func TestDomain(t *testing.T) {
	t.Parallel()
	server := start(t, natstest.Settings{Domain: "hub"})
	sourcetest.Await(t, sourcetest.Open(t, nats.Config{Address: server.Address(), Domain: "hub"}), jobs, 2, 1)
	sourcetest.Fails(t, sourcetest.Open(t, nats.Config{Address: server.Address(), Domain: "edge"}), jobs, "JetStream does not answer")
}

func TestMissingRightsAreNamed(t *testing.T) {
	t.Parallel()
	server := start(t, natstest.Settings{AdminLogin: gonats.UserInfo("admin", "sesame"), Text: `authorization {users: [
		{user: admin, password: sesame}
		{user: narrow, password: sesame, permissions: {publish: ["$JS.API.CONSUMER.INFO.jobs.*"]}}
		{user: deaf, password: sesame, permissions: {subscribe: ["other"]}}
	]}`})
	as := func(user string) source.Source {
		return sourcetest.Open(t, nats.Config{Address: server.Address(), Username: user, PasswordFile: sourcetest.SecretFile(t, "sesame")})
	}
	answers := sourcetest.ReadAll(as("narrow"), ofWorkers("private"), jobs)
	if want := server.Address() + ": the source's user may not publish to $JS.API.CONSUMER.INFO.private.workers"; fmt.Sprint(answers[0].Err) != want {
		t.Errorf("got %+v, want %q", answers[0], want)
	}
	sourcetest.Must(t, sourcetest.Check(answers[1], 2, 1))
	deaf := as("deaf")
	sourcetest.Fails(t, deaf, jobs, "may not subscribe to _INBOX.>")
	sourcetest.Fails(t, deaf, jobs, "may not subscribe to _INBOX.>")
}

func TestToken(t *testing.T) {
	t.Parallel()
	server := start(t, natstest.Settings{Text: `authorization {token: sesame}`, AdminLogin: gonats.Token("sesame")})
	file := sourcetest.SecretFile(t, "wrong")
	s := sourcetest.Open(t, nats.Config{Address: server.Address(), TokenFile: file})
	sourcetest.Fails(t, s, jobs, refused)
	sourcetest.Rotate(t, file, "sesame\n")
	sourcetest.Await(t, s, jobs, 2, 1)
}

type key struct {
	nkeys.KeyPair
	public, seed string
}

func newKey(t *testing.T, kind nkeys.PrefixByte) key {
	t.Helper()
	pair, err := nkeys.CreatePair(kind)
	sourcetest.Must(t, err)
	public, publicErr := pair.PublicKey()
	seed, seedErr := pair.Seed()
	sourcetest.Must(t, errors.Join(publicErr, seedErr))
	return key{KeyPair: pair, public: public, seed: string(seed)}
}

// issue returns a JWT in which k makes claims about subject.
func (k key) issue(t *testing.T, subject key, claims string) string {
	t.Helper()
	body, err := json.Marshal(map[string]any{"jti": rand.Text(), "iss": k.public, "sub": subject.public, "nats": json.RawMessage(claims)})
	sourcetest.Must(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"typ":"JWT","alg":"ed25519-nkey"}`)) + "." + encode(body)
	signature, err := k.Sign([]byte(signed))
	sourcetest.Must(t, err)
	return signed + "." + encode(signature)
}

func TestNKey(t *testing.T) {
	t.Parallel()
	user := newKey(t, nkeys.PrefixByteUser)
	server := start(t, natstest.Settings{Text: fmt.Sprintf("authorization {users: [{nkey: %q}]}", user.public), AdminLogin: gonats.Nkey(user.public, user.Sign)})
	file := sourcetest.SecretFile(t, "no seed")
	s := sourcetest.Open(t, nats.Config{Address: server.Address(), NKeySeedFile: file})
	sourcetest.Fails(t, s, jobs, "must hold a user's seed")
	sourcetest.Rotate(t, file, newKey(t, nkeys.PrefixByteUser).seed)
	sourcetest.Fails(t, s, jobs, refused)
	sourcetest.Rotate(t, file, user.seed+"\r\n")
	sourcetest.Await(t, s, jobs, 2, 1)
}

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	operator, user := newKey(t, nkeys.PrefixByteOperator), newKey(t, nkeys.PrefixByteUser)
	system, account := newKey(t, nkeys.PrefixByteAccount), newKey(t, nkeys.PrefixByteAccount)
	const unlimited = `"subs": -1, "data": -1, "payload": -1`
	token := account.issue(t, user, `{"type": "user", "version": 2, `+unlimited+`}`)
	server := start(t, natstest.Settings{
		AdminLogin: gonats.UserJWTAndSeed(token, user.seed),
		Text: fmt.Sprintf("operator: %q\nsystem_account: %q\nresolver: MEMORY\nresolver_preload: {%[2]q: %q, %q: %q}",
			operator.issue(t, operator, `{"type": "operator", "version": 2}`),
			system.public, operator.issue(t, system, `{"type": "account", "version": 2}`),
			account.public, operator.issue(t, account, `{"type": "account", "version": 2,
				"limits": {"conn": -1, "disk_storage": -1, "streams": -1, "consumer": -1, `+unlimited+`}}`)),
	})
	block := func(title, content string) string {
		return fmt.Sprintf("-----BEGIN %s-----\n%s\n------END %[1]s------\n\n", title, content)
	}
	file := sourcetest.SecretFile(t, user.seed)
	s := sourcetest.Open(t, nats.Config{Address: server.Address(), CredentialsFile: file})
	sourcetest.Fails(t, s, jobs, "must hold a user's JWT and seed")
	sourcetest.Rotate(t, file, token+"\n"+user.seed)
	sourcetest.Fails(t, s, jobs, "must hold a user's JWT and seed")
	sourcetest.Rotate(t, file, block("NATS USER JWT", token)+block("USER NKEY SEED", newKey(t, nkeys.PrefixByteUser).seed))
	sourcetest.Fails(t, s, jobs, refused)
	sourcetest.Rotate(t, file, block("NATS USER JWT", token)+block("USER NKEY SEED", user.seed))
	sourcetest.Await(t, s, jobs, 2, 1)
}

func TestValidate(t *testing.T) {
	sourcetest.Validates[nats.Config](t, map[string]string{
		`{address: "n:1", domain: hub, credentialsFile: c, tls: {}}`: "",
		`{address: "nats://n:1"}`:                                    "address: must be host:port",
		`{address: "n:1", tokenFile: t, nkeySeedFile: s}`:            "set at most one of",
		`{address: "n:1", username: me}`:                             "username and passwordFile must be set together",
		`{address: "n:1", domain: a.b}`:                              "domain: must have",
		`{address: "n:1", tls: {keyFile: k}}`:                        "tls: certFile and keyFile must be set together",
	})
}
