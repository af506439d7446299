package upgrade

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/harness/sandboxbin"
)

// version is a build of Evenkeel: the paths of its binary and of its chart.
type version struct{ binary, chart string }

// presentVersion is the work tree's.
func presentVersion(t *testing.T) version {
	binary, err := harness.BuildEvenkeel()
	must(t, err)
	return version{binary: binary, chart: filepath.Join(harness.Root(), "deploy", "evenkeel")}
}

// releasedCommits returns those of releases.txt, and that of the newest tag before HEAD.
// Without the history that holds them the test skips, or fails where CI is set.
func releasedCommits(t *testing.T) (commits []string) {
	harness.Program(t, "git")
	text, err := os.ReadFile("releases.txt")
	must(t, err)
	for line := range strings.Lines(string(text)) {
		commit, _, _ := strings.Cut(line, "#")
		if commit = strings.TrimSpace(commit); commit == "" {
			continue
		}
		if len(commit) != 40 {
			t.Fatalf("releases.txt has %q, want a commit's full hash", commit)
		}
		if _, err := git(harness.Root(), "cat-file", "-e", commit+"^{commit}"); err != nil && os.Getenv("CI") != "" {
			t.Fatalf("CI must have the whole git history: %v", err)
		} else if err != nil {
			t.Skipf("this test needs commit %s from the git history; in a shallow clone, run git fetch --unshallow", commit)
		}
		commits = append(commits, commit)
	}
	tagged, err := newestTagged(harness.Root())
	must(t, err)
	if tagged != "" && !slices.Contains(commits, tagged) {
		commits = append(commits, tagged)
	}
	return commits
}

// newestTagged returns the commit of the highest v* tag that is in HEAD's history and not on HEAD, or "".
func newestTagged(repository string) (string, error) {
	// The setting puts v1.0.0-rc.1 before v1.0.0.
	tags, err := git(repository, "-c", "versionsort.suffix=-", "tag", "--list", "v*", "--merged=HEAD", "--no-contains=HEAD", "--sort=-version:refname")
	if err != nil || len(tags) == 0 {
		return "", err
	}
	commit, err := git(repository, "rev-parse", strings.Fields(string(tags))[0]+"^{commit}")
	return strings.TrimSpace(string(commit)), err
}

// releasedVersion builds a commit, unless it is under bin/ already.
func releasedVersion(t *testing.T, commit string) version {
	folder := filepath.Join(harness.Root(), "bin", "cache", "releases", commit)
	v := version{binary: filepath.Join(folder, "evenkeel"), chart: filepath.Join(folder, "chart")}
	unlock, err := sandboxbin.Lock(folder + ".lock")
	must(t, err)
	defer unlock()
	if _, err := os.Stat(v.binary); err == nil {
		return v
	}
	archive, err := git(harness.Root(), "archive", "--format=zip", commit)
	must(t, err)
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	must(t, err)
	source := t.TempDir()
	must(t, os.CopyFS(source, files))
	must(t, os.RemoveAll(folder))
	must(t, os.CopyFS(v.chart, os.DirFS(filepath.Join(source, "deploy", "evenkeel"))))
	// The binary gets its name last, so a build that is cut short is not taken for done.
	_, err = output(exec.Command("go", "-C", source, "build", "-buildvcs=false", "-ldflags=-w", "-o", v.binary+".partial", "./cmd/evenkeel"))
	must(t, err)
	must(t, os.Rename(v.binary+".partial", v.binary))
	return v
}

func git(repository string, args ...string) ([]byte, error) {
	return output(exec.Command("git", append([]string{"-C", repository}, args...)...))
}

// output runs a command. Its error has the command line, and what the command complained of.
func output(cmd *exec.Cmd) ([]byte, error) {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
	}
	return printed, nil
}

func TestTheNewestTagBeforeHEADCountsAsReleased(t *testing.T) {
	harness.Program(t, "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	repository := t.TempDir()
	run := func(args ...string) string {
		printed, err := git(repository, append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
		must(t, err)
		return strings.TrimSpace(string(printed))
	}
	commit := func(tag string) string {
		run("commit", "--allow-empty", "--message="+tag)
		run("tag", "--annotate", "--message=Release", tag)
		return run("rev-parse", "HEAD")
	}
	expect := func(want string) {
		t.Helper()
		if got, err := newestTagged(repository); got != want || err != nil {
			t.Errorf("got %q and the error %v, want %q", got, err, want)
		}
	}
	run("init", "--initial-branch=main")
	commit("v0.9.0")
	expect("")
	commit("v0.10.0-rc.1")
	newest := commit("v0.10.0")
	run("switch", "--create", "unmerged")
	commit("v2.0.0")
	run("switch", "main")
	commit("workshop")
	commit("v0.11.0")
	expect(newest)
}
