// Package postgrestest runs a real PostgreSQL server on loopback, for tests and benchmarks.
// It needs initdb and postgres, on PATH or where Debian puts them.
package postgrestest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

// Database is the one in which Fill makes its tables.
const Database = "postgres"

// Server keeps its tables over a restart. It has the role sourcetest.Username, which may read those that Fill makes.
type Server struct {
	sourcetest.Process
	address string
}

// Start starts a server.
func Start(options sourcetest.Options) (*Server, error) {
	address, err := sourcetest.FreeAddress()
	if err != nil {
		return nil, err
	}
	if err := makeFiles(options); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	command := []string{program("postgres"), "-D", "data", "-h", host, "-p", port,
		"--unix_socket_directories=", "--fsync=off", "--shared_buffers=16MB", "--jit=off"}
	if c := options.Certificates; c != nil {
		command = append(command, "--ssl=on", "--ssl_cert_file="+c.CertFile, "--ssl_key_file="+c.KeyFile)
	}
	s := &Server{address: address}
	s.Process = sourcetest.Process{
		Command: command, Dir: options.Dir, RefusesRoot: true,
		// This ends it with no shutdown, as a crash does. SIGKILL would leave its sessions, which have process groups of their own.
		KillSignal: syscall.SIGQUIT,
		Ready:      func(context.Context) error { return s.Exec("SELECT") },
	}
	if err := s.Start(); err != nil {
		return nil, err
	}
	if err := s.Exec("CREATE ROLE " + sourcetest.Username + " LOGIN PASSWORD " + literal(options.Password)); err != nil {
		s.Kill()
		return nil, err
	}
	return s, nil
}

func makeFiles(options sourcetest.Options) error {
	initdb := sourcetest.Process{
		Command: []string{program("initdb"), "-D", "data", "--username=admin", "--no-sync", "--no-locale", "--encoding=UTF8"},
		Dir:     options.Dir, RefusesRoot: true,
	}
	if err := initdb.Run(); err != nil {
		return err
	}
	transport, method := "host", "trust"
	if options.Certificates != nil {
		transport = "hostssl"
	}
	if options.Password != "" {
		method = "scram-sha-256"
	}
	rules := fmt.Sprintf("host all admin 127.0.0.1/32 trust\n%s all all 127.0.0.1/32 %s\n", transport, method)
	return os.WriteFile(filepath.Join(options.Dir, "data", "pg_hba.conf"), []byte(rules), 0o600)
}

func program(name string) string {
	if _, err := exec.LookPath(name); err != nil {
		if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	return name
}

// Address is its host and port.
func (s *Server) Address() string { return s.address }

// Exec runs statements as the superuser.
func (s *Server) Exec(statements string) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, "postgres://admin@"+s.address+"/"+Database+"?sslmode=disable&connect_timeout=30")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statements).Close()
}

// SetPassword changes the password of sourcetest.Username.
func (s *Server) SetPassword(password string) error {
	return s.Exec("ALTER ROLE " + sourcetest.Username + " PASSWORD " + literal(password))
}

// Fill makes a table with a row for each message. Its one column is id.
func (s *Server) Fill(table string, waiting, inFlight int) error {
	return s.Exec(fmt.Sprintf("CREATE TABLE %s AS SELECT generate_series(1, %d) AS id; GRANT SELECT ON %[1]s TO %[3]s",
		identifier(table), waiting+inFlight, sourcetest.Username))
}

// Count is the query for the number of rows in a table.
func Count(table string) string { return "SELECT count(*) FROM " + identifier(table) }

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
