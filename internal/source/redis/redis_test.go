package redis_test

import (
	"errors"
	"fmt"
	"testing"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
	"evenkeel.dev/evenkeel/internal/source/redis"
	"evenkeel.dev/evenkeel/internal/source/redis/redistest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

func openAs(c sourcetest.Client) source.Source {
	return redis.Config{Address: c.Address, Username: sourcetest.Username, PasswordFile: c.PasswordFile, TLS: c.TLS}.Open()
}

func ofGroup(stream string) source.Question {
	return source.Question{Queue: stream, Consumer: redistest.Group}
}

func TestContractOfStreams(t *testing.T) {
	t.Parallel()
	sourcetest.Contract{
		Start: func(o sourcetest.Options) (sourcetest.Server, error) { return redistest.Start(o) },
		Open:  openAs,
		Ask:   ofGroup,
	}.Run(t)
}

// lists is a server whose queues are pairs of lists.
type lists struct{ *redistest.Server }

func (l lists) Fill(name string, waiting, inFlight int) error {
	return errors.Join(l.SetList(name, waiting), l.SetList(name+":processing", inFlight))
}

func TestContractOfLists(t *testing.T) {
	t.Parallel()
	sourcetest.Contract{
		Start: func(o sourcetest.Options) (sourcetest.Server, error) {
			server, err := redistest.Start(o)
			return lists{server}, err
		},
		Open: openAs,
		Ask: func(name string) source.Question {
			return source.Question{Queue: name, Consumer: "list:" + name + ":processing"}
		},
		Missing: ofGroup("missing"),
	}.Run(t)
}

func start(t *testing.T, options sourcetest.Options, arguments ...string) *redistest.Server {
	t.Helper()
	options.Dir = t.TempDir()
	server, err := redistest.Start(options, arguments...)
	sourcetest.Must(t, err)
	t.Cleanup(server.Kill)
	return server
}

func do(t *testing.T, server *redistest.Server, command ...any) {
	t.Helper()
	sourcetest.Must(t, server.Admin.Do(t.Context(), command...).Err())
}

// tell is an answer in a form that a table can hold.
func tell(a source.Answer) string {
	if a.Err != nil {
		return a.Err.Error()
	}
	return fmt.Sprintf("%v with %v in flight", a.Value, a.InFlight)
}

func TestEachKindOfKeyInOneBatch(t *testing.T) {
	t.Parallel()
	server := start(t, sourcetest.Options{})
	sourcetest.Must(t, errors.Join(server.SetList("list", 3), server.SetList("taken", 2), server.Fill("stream", 4, 1)))
	do(t, server, "SET", "text", "private")
	cases := []struct{ queue, consumer, want string }{
		{"list", "", "3 with 0 in flight"},
		{"list", "list:taken", "5 with 2 in flight"},
		{"list", "list: taken", "5 with 2 in flight"},
		{"list", "List : taken ", "5 with 2 in flight"},
		{"list", "list: ", `the consumer needs the key of a second list after "list:"`},
		{"drained", "list:taken", "2 with 2 in flight"},
		{"drained", "", "0 with 0 in flight"},
		{"stream", "", "5 with 0 in flight"},
		{"stream", "workers", "5 with 1 in flight"},
		{"stream", "others", `stream "stream" has no consumer group "others"`},
		{"drained", "workers", `stream "drained" does not exist; if it is a list, write the consumer as "list:workers"`},
		{"text", "", `key "text" is a string, and must be a list or a stream`},
		{"list", "taken", `"list" is a list, which has no consumer groups; to count a processing list, write the consumer as "list:taken"`},
		{"list", "list:", `the consumer needs the key of a second list after "list:"`},
		{"list", "list:list", `the consumer needs the key of a second list after "list:"`},
		{"list", "list:text", server.Address() + ": WRONGTYPE Operation against a key holding the wrong kind of value"},
	}
	var questions []source.Question
	for _, c := range cases {
		questions = append(questions, source.Question{Queue: c.queue, Consumer: c.consumer})
	}
	for i, answer := range sourcetest.ReadAll(sourcetest.Open(t, redis.Config{Address: server.Address()}), questions...) {
		if got := tell(answer); got != cases[i].want {
			t.Errorf("%+v: got %q", cases[i], got)
		}
	}
}

func TestBacklogThatTheServerDoesNotReport(t *testing.T) {
	t.Parallel()
	server := start(t, sourcetest.Options{})
	s := sourcetest.Open(t, redis.Config{Address: server.Address()})
	for waiting, want := range map[int]int{3: 2, 102: 101, 250: 249, 5200: 5000} {
		stream := fmt.Sprint("holed-", waiting)
		sourcetest.Must(t, server.Fill(stream, waiting, 2))
		newest, err := server.Admin.XRevRangeN(t.Context(), stream, "+", "-", 2).Result()
		sourcetest.Must(t, err)
		do(t, server, "XDEL", stream, newest[1].ID)
		if lag := server.Admin.XInfoGroups(t.Context(), stream).Val()[0].Lag; lag > 0 {
			t.Fatalf("this test needs a stream whose lag the server cannot tell, and it tells %d", lag)
		}
		sourcetest.Must(t, sourcetest.Check(sourcetest.Read(s, ofGroup(stream)), want, 2))
	}
}

func TestEntriesTrimmedUnreadDoNotCount(t *testing.T) {
	t.Parallel()
	server := start(t, sourcetest.Options{})
	s := sourcetest.Open(t, redis.Config{Address: server.Address()})
	sourcetest.Must(t, server.Fill("capped", 10, 0))
	finish := func(count int) {
		ids, err := server.Take("capped", count)
		sourcetest.Must(t, errors.Join(err, server.Acknowledge("capped", ids...)))
	}
	finish(1)
	do(t, server, "XTRIM", "capped", "MAXLEN", 3)
	sourcetest.Must(t, sourcetest.Check(sourcetest.Read(s, ofGroup("capped")), 3, 0))
	finish(3)
	sourcetest.Must(t, sourcetest.Check(sourcetest.Read(s, ofGroup("capped")), 0, 0))
}

func TestABatchSharesItsRoundTrips(t *testing.T) {
	t.Parallel()
	server := start(t, sourcetest.Options{})
	s := sourcetest.Open(t, redis.Config{Address: server.Address()})
	var questions []source.Question
	for i := range s.BatchSize() {
		questions = append(questions, source.Question{Queue: fmt.Sprint("list-", i)})
		sourcetest.Must(t, server.SetList(questions[i].Queue, i))
	}
	do(t, server, "CONFIG", "RESETSTAT")
	for i, answer := range sourcetest.ReadAll(s, questions...) {
		sourcetest.Must(t, sourcetest.Check(answer, i, 0))
	}
	var reads int
	_, err := fmt.Sscan(server.Admin.InfoMap(t.Context(), "stats").Item("Stats", "total_reads_processed"), &reads)
	if err != nil || reads > 10 {
		t.Errorf("the server read from its sockets %d times (%v), want at most 10", reads, err)
	}
}

func TestDatabasesAndRights(t *testing.T) {
	t.Parallel()
	server := start(t, sourcetest.Options{Password: "sesame"})
	sourcetest.Must(t, errors.Join(server.SetList("jobs", 2), server.SetList("private", 2)))
	do(t, server, "MOVE", "jobs", 3)
	do(t, server, "ACL", "SETUSER", sourcetest.Username, "resetkeys", "~jobs")
	config := redis.Config{Address: server.Address(), Username: sourcetest.Username, PasswordFile: sourcetest.SecretFile(t, "sesame"), DB: 3}
	jobs := source.Question{Queue: "jobs"}
	sourcetest.Await(t, sourcetest.Open(t, config), jobs, 2, 0)
	sourcetest.Fails(t, sourcetest.Open(t, config), source.Question{Queue: "private"}, "NOPERM")
	config.DB = 99
	sourcetest.Fails(t, sourcetest.Open(t, config), jobs, "DB index is out of range")
	sourcetest.Fails(t, sourcetest.Open(t, redis.Config{Address: server.Address()}), jobs, "the username or password is missing or wrong")

	do(t, server, "ACL", "SETUSER", "default", "on", ">plain", "~*", "+@all")
	sourcetest.Await(t, sourcetest.Open(t, redis.Config{Address: server.Address(), PasswordFile: sourcetest.SecretFile(t, "plain"), DB: 3}), jobs, 2, 0)
}

func TestClientCertificateAndServerName(t *testing.T) {
	t.Parallel()
	c := sourcetest.NewCertificates(t)
	server := start(t, sourcetest.Options{Certificates: c}, "--tls-auth-clients", "yes")
	sourcetest.Must(t, server.SetList("jobs", 2))
	jobs := source.Question{Queue: "jobs"}
	with := func(settings credential.TLS) source.Source {
		return sourcetest.Open(t, redis.Config{Address: server.Address(), TLS: &settings})
	}
	sourcetest.Fails(t, with(credential.TLS{CAFile: c.CAFile, ServerName: "other"}), jobs, "certificate is valid for localhost, not other")

	stranger := sourcetest.NewCertificates(t)
	s := with(credential.TLS{CAFile: c.CAFile, CertFile: stranger.CertFile, KeyFile: stranger.KeyFile, ServerName: "localhost"})
	if got := sourcetest.Read(s, jobs); got.Err == nil {
		t.Errorf("a stranger's certificate read %+v", got)
	}
	sourcetest.RotateFrom(t, stranger.CertFile, c.CertFile)
	sourcetest.RotateFrom(t, stranger.KeyFile, c.KeyFile)
	sourcetest.Await(t, s, jobs, 2, 0)
}

func TestValidate(t *testing.T) {
	sourcetest.Validates[redis.Config](t, map[string]string{
		`{address: "r:1", tls: {}}`: "",
		`{}`:                        "set exactly one of address, sentinel and cluster",
		`{address: "r:1", cluster: {addresses: ["r:1"]}}`:              "set exactly one of address, sentinel and cluster",
		`{address: "redis://:sesame@r:1"}`:                             "address: must be host:port, with no scheme, user or path",
		`{address: "r:1", username: me}`:                               "username needs a passwordFile",
		`{address: "r:1", db: -1}`:                                     "db: must not be negative",
		`{address: "r:1", tls: {certFile: c}}`:                         "tls: certFile and keyFile must be set together",
		`{cluster: {addresses: []}}`:                                   "cluster.addresses: needs at least one address",
		`{cluster: {addresses: ["r:1"]}, db: 1}`:                       "db: a cluster has only database 0",
		`{sentinel: {addresses: ["r:1"]}}`:                             "sentinel.masterName: is required",
		`{sentinel: {addresses: ["r:1", r], masterName: m}}`:           "sentinel.addresses[1]: must be host:port, with no scheme, user or path",
		`{sentinel: {addresses: ["r:1"], masterName: m, username: u}}`: "sentinel: username needs a passwordFile",
	})
}
