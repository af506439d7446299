package sourcetest

import (
	"cmp"
	"testing"

	"evenkeel.dev/evenkeel/internal/source"
)

// Contract describes a kind of source to the test that all must pass.
type Contract struct {
	// Start starts a server. The contract kills it at the end.
	Start func(Options) (Server, error)
	// Open makes the source under test, which logs in as Username.
	Open func(Client) source.Source
	// Ask returns the question about the queue that Fill makes for name. It passes any name on as it is, or quoted inside a query.
	Ask func(name string) source.Question

	// NoInFlight is for a server that cannot tell messages that are taken from those that wait.
	NoInFlight bool
	// Missing is a question that must fail, if the server cannot tell a queue that does not exist from an empty one or an empty result.
	Missing source.Question
	// Refusal is a word of the error for a wrong password, if not "password".
	Refusal string
}

const (
	// The passwords have characters that a URL or a connection string would have to escape.
	password        = "first-s3cret/@:%&="
	rotatedPassword = "second-s3cret/@:%&="
	wrongPassword   = "wrong-s3cret"

	// The queue that most checks read, and how many messages wait in it.
	orders        = "orders"
	ordersWaiting = 7
)

// Run starts two servers, of which one speaks TLS, and checks the source against them.
func (c Contract) Run(t *testing.T) {
	t.Run("plain", func(t *testing.T) {
		t.Parallel()
		f := c.start(t, nil)
		// These share the server, and the last two disturb it, so they run in turn.
		t.Run("reads a queue", f.readsAQueue)
		t.Run("an empty queue is zero", f.emptyIsZero)
		t.Run("a missing queue is unknown", f.missingIsUnknown)
		if !c.NoInFlight {
			t.Run("messages in flight count", f.inFlightCounts)
		}
		t.Run("a batch is answered in order", f.batchInOrder)
		t.Run("names stay text", f.namesStayText)
		t.Run("connections are shared", f.connectionsAreShared)
		t.Run("a server that hangs", f.serverHangs)
		t.Run("a password that is missing or wrong", f.badPassword)
		t.Run("a server that is killed", f.serverIsKilled)
		t.Run("a password that is rotated", f.rotatedPassword)
	})
	t.Run("TLS", func(t *testing.T) {
		t.Parallel()
		certificates := NewCertificates(t)
		c.start(t, certificates).trustsOnlyItsAuthority(t, certificates)
	})
}

// fixture is a server that has the queue orders, and a relay in front of it.
type fixture struct {
	Contract
	server Server
	relay  *relay
}

func (c Contract) start(t *testing.T, certificates *Certificates) fixture {
	relay := newRelay(t)
	server, err := c.Start(Options{Dir: t.TempDir(), Password: password, Certificates: certificates, Advertise: relay.address()})
	Must(t, err)
	t.Cleanup(server.Kill)
	go relay.serve(server.Address())
	Must(t, server.Fill(orders, ordersWaiting, 0))
	return fixture{Contract: c, server: server, relay: relay}
}

// open makes a source that ends with the test. Unless client says otherwise, it has the right password and goes through the relay.
func (f fixture) open(t *testing.T, client Client) source.Source {
	client.Address = cmp.Or(client.Address, f.relay.address())
	client.PasswordFile = cmp.Or(client.PasswordFile, SecretFile(t, password+"\n"))
	s := f.Open(client)
	t.Cleanup(s.Close)
	return s
}

func (f fixture) awaitOrders(t *testing.T, s source.Source) {
	t.Helper()
	Await(t, s, f.Ask(orders), ordersWaiting, 0)
}

func (f fixture) missing() source.Question { return cmp.Or(f.Missing, f.Ask("missing")) }
