package harness

import (
	"fmt"
	"strings"
	"testing"
)

// LogOnFailure has a test that fails print the replica's lines about one namespace.
func (r *Replica) LogOnFailure(t testing.TB, namespace string) {
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		for line := range strings.Lines(r.Log()) {
			if strings.Contains(line, namespace) {
				t.Log(strings.TrimSpace(line))
			}
		}
	})
}

// CheckLog reports the first line that tells of a panic, of a pass that never came to rest, of a Pod Security warning
// or of a forbidden request. A refusal that the tests bring about on purpose has the words of expectedRefusal,
// or of a Policy.
func (r *Replica) CheckLog(expectedRefusal string) error {
	for line := range strings.Lines(r.Log()) {
		lacksRight := strings.Contains(line, "forbidden") && !strings.Contains(line, expectedRefusal) && !strings.Contains(line, policyRefusal)
		if lacksRight || strings.Contains(line, "panic") || strings.Contains(line, "not at rest") || strings.Contains(line, "would violate PodSecurity") {
			return fmt.Errorf("the operator logged: %s", line)
		}
	}
	return nil
}
