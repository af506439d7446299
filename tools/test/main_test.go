// Package test runs the make targets that ship Evenkeel, as a user would. They run in a copy of the clone
// whose programs are a few lines long, so that compiling takes seconds.
package test

import (
	"bytes"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const realClone = "../.."

// clone is the folder of the copy.
var clone string

var tinyPrograms = map[string]string{
	"internal/cli/cli.go": `package cli
import "golang.org/x/mod/semver"
var release string
func Version() string { return semver.Canonical("v" + release) }`,
	"cmd/evenkeel/main.go": `package main
import "evenkeel.dev/evenkeel/internal/cli"
func main() { println(cli.Version()) }`,
	"examples/app/main.go": `package main
func main() { println("example") }`,
}

func TestMain(m *testing.M) {
	clone = must(os.MkdirTemp("", "evenkeel-clone-"))
	defer os.RemoveAll(clone)
	for _, folder := range []string{"tools", "deploy/evenkeel"} {
		if err := os.CopyFS(filepath.Join(clone, folder), os.DirFS(filepath.Join(realClone, folder))); err != nil {
			log.Panic(err)
		}
	}
	for _, name := range []string{"Makefile", "LICENSE"} {
		write(filepath.Join(clone, name), read(realClone, name))
	}
	for name, text := range tinyPrograms {
		write(filepath.Join(clone, name), text)
	}
	// With this module's requirements, the tiny programs have nothing to download.
	write(filepath.Join(clone, "go.mod"), strings.Replace(read("../go.mod"), "evenkeel/tools", "evenkeel", 1))
	write(filepath.Join(clone, "go.sum"), read("../go.sum"))
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))) }

func write(path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		panic(err)
	}
}

// need skips the test if a program is not on PATH, or fails it where CI is set.
func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatalf("CI must have %s: %v", program, err)
		} else if err != nil {
			t.Skipf("this test needs %s on PATH", program)
		}
	}
}

// user runs commands in the clone. It has a home of its own, so no login or cluster of whoever runs the tests.
type user struct {
	t    *testing.T
	home string
	env  []string
}

func newUser(t *testing.T) user {
	u := user{t: t, home: t.TempDir()}
	u.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "GOTOOLCHAIN=local"}
	// Or Go starts a process that may still be writing to the home while the test removes it.
	write(filepath.Join(u.home, ".config/go/telemetry/mode"), "off")
	for _, setting := range []string{"GOCACHE", "GOMODCACHE", "GOFLAGS", "GOPROXY"} {
		u.env = append(u.env, setting+"="+string(bytes.TrimSpace(must(exec.Command("go", "env", setting).Output()))))
	}
	return u
}

func (u user) with(env ...string) user {
	u.env = slices.Concat(u.env, env)
	return u
}

func (u user) try(command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = clone, u.env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (u user) run(command ...string) string {
	u.t.Helper()
	out, err := u.try(command...)
	if err != nil {
		u.t.Fatalf("%q: %v\n%s", command, err, out)
	}
	return out
}

// refused checks that a command fails with this advice, and before it compiles Evenkeel.
func (u user) refused(advice string, command ...string) {
	u.t.Helper()
	out, err := u.try(command...)
	if err == nil || !strings.Contains(out, advice) || strings.Contains(out, "Compiling") {
		u.t.Errorf("%q ended with %v, want an early failure that says %q:\n%s", command, err, advice, out)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}
