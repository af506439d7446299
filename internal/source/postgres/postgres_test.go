package postgres_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
	"evenkeel.dev/evenkeel/internal/source/postgres"
	"evenkeel.dev/evenkeel/internal/source/postgres/postgrestest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

const tooSlow = "did not end within the source's timeout"

func sql(text string) source.Question { return source.Question{Text: text} }

func TestContract(t *testing.T) {
	t.Parallel()
	sourcetest.Contract{
		Start: func(o sourcetest.Options) (sourcetest.Server, error) { return postgrestest.Start(o) },
		Open: func(c sourcetest.Client) source.Source {
			return postgres.Config{
				Address: c.Address, Database: postgrestest.Database, Username: sourcetest.Username, PasswordFile: c.PasswordFile, TLS: c.TLS,
			}.Open()
		},
		Ask:        func(table string) source.Question { return sql(postgrestest.Count(table)) },
		NoInFlight: true,
	}.Run(t)
}

// fixture is a server with three jobs, and the settings that reach it.
type fixture struct {
	server *postgrestest.Server
	config postgres.Config
}

func TestQueries(t *testing.T) {
	server, err := postgrestest.Start(sourcetest.Options{Dir: t.TempDir(), Password: "sesame"})
	sourcetest.Must(t, err)
	defer server.Kill()
	sourcetest.Must(t, server.Fill("jobs", 3, 0))
	f := fixture{server: server, config: postgres.Config{
		Address: server.Address(), Database: postgrestest.Database, Username: sourcetest.Username, PasswordFile: sourcetest.SecretFile(t, "sesame"),
		TimeoutSeconds: 9,
	}}
	t.Run("results", f.results)
	t.Run("nothing is written", f.nothingIsWritten)
	t.Run("errors quote no row", f.errorsQuoteNoRow)
	t.Run("nothing stays in a session", f.nothingStaysInASession)
	t.Run("a dropped connection is replaced", f.droppedConnection)
	t.Run("a query that is given up ends", f.givenUpQueryEnds)
	t.Run("slow queries leave room", f.slowQueriesLeaveRoom)
	t.Run("only the settings count", f.onlyTheSettingsCount)
}

func (f fixture) results(t *testing.T) {
	s := sourcetest.Open(t, f.config)
	for query, want := range map[string]source.Answer{
		"select count(*) from jobs; -- All of them.":   {Value: 3},
		"WITH j AS (TABLE jobs) SELECT max(id) FROM j": {Value: 3},
		"SELECT avg(id) / 8 FROM jobs":                 {Value: 0.25},
		"VALUES (-1.5::real)":                          {Value: -1.5},
		"SELECT 2::smallint":                           {Value: 2},
		"SELECT 1e20::float8":                          {Value: 1e20},
		"SELECT extract(epoch FROM interval '1 min')":  {Value: 60},
		"SELECT id FROM jobs WHERE false":              {Empty: true},
		"SELECT sum(id) FROM jobs WHERE false":         {Empty: true},
	} {
		if got := sourcetest.Read(s, sql(query)); got != want {
			t.Errorf("%s: got %+v, want %+v", query, got, want)
		}
	}
	for query, want := range map[string]string{
		"SELECT generate_series(1, 1e12::bigint)": "several rows; reduce them",
		"SELECT 1, 2":                         "several columns",
		"SELECT repeat('9', 1000000000)":      "not of a number type",
		"SELECT now() - now()":                "not of a number type",
		"SELECT 'NaN'::float8":                "not a finite number",
		"SELECT 1e999":                        "not a finite number",
		"SELECT $1::int":                      "has a parameter",
		"SELECT 1 / (count(*) - 3) FROM jobs": "divides by zero",
		"SELECT (SELECT id FROM jobs)":        "a subquery returns several rows",
		"SELEKT 1":                            `not valid: syntax error at or near "SELEKT"`,
		"SELECT count(*) FROM job":            `not valid: relation "job" does not exist`,
		"SELECT count(*) FROM pg_authid":      "lacks a right",
		"-- Nothing.":                         "must be one SELECT",
	} {
		sourcetest.Fails(t, s, sql(query), want)
	}
}

// nothingIsWritten gives the role more rights than it should have, so that only the source stands in the way.
func (f fixture) nothingIsWritten(t *testing.T) {
	sourcetest.Must(t, f.server.Exec(`GRANT ALL ON jobs TO evenkeel; CREATE SEQUENCE tickets; GRANT ALL ON tickets TO evenkeel;
		CREATE FUNCTION purge() RETURNS int LANGUAGE sql AS 'DELETE FROM jobs; SELECT 0'`))
	s := sourcetest.Open(t, f.config)
	const several, notSelect = "cannot insert multiple commands", "must be one SELECT"
	for query, want := range map[string]string{
		"COMMIT; DELETE FROM jobs":           several,
		"SELECT 1; COMMIT; DELETE FROM jobs": several,
		"COMMIT":                             notSelect,
		"SET TRANSACTION READ WRITE":         notSelect,
		"DELETE FROM jobs RETURNING id":      notSelect,
		"WITH d AS (DELETE FROM jobs RETURNING id) SELECT count(*) FROM d":          notSelect,
		"DO $$BEGIN COMMIT; DELETE FROM jobs; END$$":                                notSelect,
		"COPY jobs FROM STDIN":                                                      notSelect,
		"SELECT id FROM jobs LIMIT 1 FOR UPDATE":                                    notSelect,
		"SELECT nextval('tickets')":                                                 notSelect,
		"SELECT purge()":                                                            notSelect,
		"SELECT length(set_config('transaction_read_only', 'off', true)) + purge()": "SQLSTATE 25001",
	} {
		sourcetest.Fails(t, s, sql(query), want)
		sourcetest.Must(t, sourcetest.Check(sourcetest.Read(s, sql("SELECT count(*) FROM jobs")), 3, 0))
	}
}

func (f fixture) errorsQuoteNoRow(t *testing.T) {
	sourcetest.Must(t, f.server.Exec(`CREATE TABLE people AS SELECT 'confidential' AS name; GRANT SELECT ON people TO evenkeel;
		CREATE FUNCTION eager() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RAISE ''%'', (SELECT name FROM people); END'`))
	s := sourcetest.Open(t, f.config)
	for query, want := range map[string]string{
		"SELECT name::int FROM people":                     "the query converts a value that does not fit its type",
		"SELECT length(current_setting(name)) FROM people": "the query failed with SQLSTATE 42704; the server's log has the message",
		"SELECT eager()":                                   "the query failed with SQLSTATE P0001; the server's log has the message",
		"SELECT repeat(name, 100000)::int FROM people":     "the server's reply is larger than 1 MiB",
	} {
		if got := fmt.Sprint(sourcetest.Read(s, sql(query)).Err); got != want {
			t.Errorf("%s: got %.200q, want %q", query, got, want)
		}
	}
}

func (f fixture) nothingStaysInASession(t *testing.T) {
	f.config.MaxConnections = 1
	s := sourcetest.Open(t, f.config)
	session := sourcetest.Read(s, sql("SELECT pg_backend_pid()"))
	for _, step := range []struct {
		query string
		want  int
	}{
		{"SELECT length(set_config('search_path', 'nowhere', false))", 7},
		{"SELECT count(*) FROM jobs", 3},
		{"SELECT pg_try_advisory_lock(1)::int", 1},
		{"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'", 0},
		{"SELECT pg_backend_pid()", int(session.Value)},
	} {
		if err := sourcetest.Check(sourcetest.Read(s, sql(step.query)), step.want, 0); err != nil {
			t.Errorf("%s: %v", step.query, err)
		}
	}
}

func (f fixture) droppedConnection(t *testing.T) {
	s := sourcetest.Open(t, f.config)
	session := sourcetest.Read(s, sql("SELECT pg_backend_pid()"))
	sourcetest.Must(t, session.Err)
	sourcetest.Must(t, f.server.Exec(fmt.Sprintf("SELECT pg_terminate_backend(%d, 30000)", int(session.Value))))
	sourcetest.Must(t, sourcetest.Check(sourcetest.Read(s, sql("SELECT 1")), 1, 0))
}

var sleepers = sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

func (f fixture) givenUpQueryEnds(t *testing.T) {
	watcher := sourcetest.Open(t, f.config)
	// The timeout is past what Validate allows, so that only the cancellation can end the query.
	f.config.MaxConnections, f.config.TimeoutSeconds = 1, 600
	s := f.config.Open()
	defer s.Close()
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	go s.Read(ctx, []source.Question{sql("SELECT 1 FROM pg_sleep(600)")})
	sourcetest.Await(t, watcher, sleepers, 1, 0)

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if got := s.Read(brief, []source.Question{sql("SELECT 1")})[0]; !strings.Contains(fmt.Sprint(got.Err), "connections are busy") {
		t.Errorf("with its one connection in use, got %+v", got)
	}
	giveUp()
	sourcetest.Await(t, watcher, sleepers, 0, 0)
}

func (f fixture) slowQueriesLeaveRoom(t *testing.T) {
	f.config.TimeoutSeconds, f.config.MaxConnections = 1, 2
	s := sourcetest.Open(t, f.config)
	slow := []source.Question{
		sql("SELECT 1 FROM pg_sleep(600)"),
		sql("SELECT 1 FROM set_config('statement_timeout', '0', false) AS off, pg_sleep(600 + length(off))"),
	}
	var first, again sync.WaitGroup
	for _, question := range slow {
		first.Go(func() { sourcetest.Fails(t, s, question, tooSlow) })
	}
	first.Wait()

	asking, stop := context.WithCancel(t.Context())
	defer again.Wait()
	defer stop()
	for _, question := range slow {
		again.Go(func() {
			for ; asking.Err() == nil; time.Sleep(time.Millisecond) {
				sourcetest.Fails(t, s, question, tooSlow)
			}
		})
	}
	watcher := sourcetest.Open(t, f.config)
	sourcetest.Await(t, watcher, sleepers, 1, 0)
	for range 20 {
		if got := sourcetest.Read(watcher, sleepers); got.Value > 1 {
			t.Fatalf("%v slow queries run at once, want 1", got.Value)
		}
		sourcetest.Await(t, s, sql("SELECT 1"), 1, 0)
	}
}

func (f fixture) onlyTheSettingsCount(t *testing.T) {
	for name, value := range map[string]string{
		"PGPASSWORD": "sesame", "PGPASSFILE": sourcetest.SecretFile(t, "*:*:*:*:sesame"), "PGUSER": "admin", "PGDATABASE": "other",
		"PGHOST": "127.0.0.1,127.0.0.1", "PGPORT": "x", "PGOPTIONS": "-c search_path=nowhere", "PGTZ": "x", "PGCONNECT_TIMEOUT": "x",
		"PGSSLMODE": "require", "PGSSLROOTCERT": "/no/such", "PGSSLCERT": "/no/such", "PGSSLCERTMODE": "require", "PGSSLNEGOTIATION": "direct",
		"PGTARGETSESSIONATTRS": "standby", "PGCHANNELBINDING": "require", "PGREQUIREAUTH": "md5", "PGMINPROTOCOLVERSION": "x",
	} {
		t.Setenv(name, value)
	}
	count := sql("SELECT count(*) FROM jobs")
	sourcetest.Must(t, sourcetest.Check(sourcetest.Read(sourcetest.Open(t, f.config), count), 3, 0))

	withoutPassword, withTLS, elsewhere := f.config, f.config, f.config
	withoutPassword.PasswordFile, withTLS.TLS, elsewhere.Database = "", &credential.TLS{}, "absent"
	sourcetest.Fails(t, sourcetest.Open(t, withoutPassword), count, "password is missing or wrong")
	sourcetest.Fails(t, sourcetest.Open(t, withTLS), count, "server refused TLS connection")
	sourcetest.Fails(t, sourcetest.Open(t, elsewhere), count, `database "absent" does not exist`)
}

func TestValidate(t *testing.T) {
	const base = `address: "p:1", database: d, username: u`
	sourcetest.Validates[postgres.Config](t, map[string]string{
		`{` + base + `, tls: {}, timeoutSeconds: 5, maxConnections: 1}`: "",
		`{address: "postgres://p:1/d"}`:                                 "address: must be host:port",
		`{address: "p:1", username: u}`:                                 "database and username are required",
		`{address: "p:1", username: u, database: "d\0x"}`:               "database and username must not hold a NUL",
		`{` + base + `, timeoutSeconds: 10}`:                            "timeoutSeconds: must be from 1 to 9",
		`{` + base + `, maxConnections: -1}`:                            "maxConnections: must be from 1 to 32",
		`{` + base + `, tls: {certFile: c}}`:                            "tls: certFile and keyFile must be set together",
	})
}
