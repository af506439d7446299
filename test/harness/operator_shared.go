package harness

import (
	"context"
	"fmt"
	"testing"
)

// endedNamespace is how the server refuses writes to the namespaces of tests that have ended.
const endedNamespace = "being terminated"

// SharedReplica is the one replica that all tests of a package use. Only a test that does not run in parallel may kill or restart it.
type SharedReplica struct{ *Replica }

// RunTests installs the chart, starts the replica, runs the package's tests and checks the log. It is for Main.
func (s *SharedReplica) RunTests(m *testing.M, c *Cluster, in Install) (err error) {
	if s.Replica, err = c.Run(context.Background(), in); err != nil {
		return err
	}
	defer func() { s.Kill() }()
	if m.Run() != 0 {
		return fmt.Errorf("the operator's log:\n%s", s.Log())
	}
	return s.CheckLog(endedNamespace)
}

// Restart replaces the replica, which may be dead already. Further arguments last until the test ends.
func (s *SharedReplica) Restart(t *testing.T, args ...string) {
	t.Helper()
	next, err := s.Replace(endedNamespace, args...)
	if err != nil {
		t.Fatal(err)
	}
	s.Replica = next
	if len(args) > 0 {
		t.Cleanup(func() { s.Restart(t) })
	}
}
