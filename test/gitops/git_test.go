package gitops_test

import (
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
)

// repository is a Git repository that is served on loopback.
type repository struct {
	t        *testing.T
	dir, url string
	// head is the latest commit, and commits how many there are.
	head    string
	commits int
}

func newRepository(t *testing.T) *repository {
	r := &repository{t: t, dir: t.TempDir()}
	r.git("init", "--initial-branch=main")
	server := httptest.NewServer(&cgi.Handler{
		Path: harness.Program(t, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + r.dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	t.Cleanup(server.Close)
	r.url = server.URL + "/.git"
	return r
}

// commit writes files, given by their paths.
func (r *repository) commit(files map[string]string) {
	for name, text := range files {
		path := filepath.Join(r.dir, name)
		must(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(r.t, os.WriteFile(path, []byte(text), 0o600))
	}
	r.git("add", "--all")
	r.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Change the app")
	r.head = r.git("rev-parse", "HEAD")
	r.commits++
}

func (r *repository) git(args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = r.dir, []string{"GIT_CONFIG_NOSYSTEM=1"} // With no HOME either, nobody's settings apply.
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}
