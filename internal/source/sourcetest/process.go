package sourcetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// startTimeout is enough for the slowest broker on a loaded machine.
const startTimeout = 2 * time.Minute

// Process is a server's program, which can be killed and started again. It does not outlive this process.
type Process struct {
	// Command is the program and its arguments. Env is added to this process's environment.
	Command, Env []string
	// Dir is its working directory. Its output goes to a file there.
	Dir string
	// Ready succeeds once the server answers.
	Ready func(ctx context.Context) error
	// RefusesRoot is for a program that will not run as root. It then runs in a user namespace, where root's files are its own.
	RefusesRoot bool
	// KillSignal is what Kill sends to its process group, if not SIGKILL.
	KillSignal syscall.Signal

	running *exec.Cmd
	exited  chan struct{}
}

// Start returns once the server is ready. If the program is not installed, the error is an exec.ErrNotFound.
func (p *Process) Start() error {
	log, err := os.Create(filepath.Join(p.Dir, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := p.command()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	p.running, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // It is killed, or its log says why it ended.
		close(exited)
	}()
	if err := p.awaitReady(); err != nil {
		p.Kill()
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s: %w\n%s", p.Command[0], err, output)
	}
	return nil
}

// Run is for a program that ends by itself, such as one that sets up a server's files.
func (p *Process) Run() error {
	if output, err := p.command().CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", p.Command[0], err, output)
	}
	return nil
}

func (p *Process) command() *exec.Cmd {
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Dir, cmd.Env = p.Dir, append(os.Environ(), p.Env...)
	cmd.SysProcAttr = attributes(p.RefusesRoot)
	return cmd
}

func (p *Process) awaitReady() error {
	deadline := time.After(startTimeout)
	for {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		err := p.Ready(ctx)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return errors.New("ended before it was ready")
		case <-deadline:
			return fmt.Errorf("is not ready: %w", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Kill ends the server as a crash would, and waits for that. It does nothing if the server is not running.
func (p *Process) Kill() {
	if p.running == nil {
		return
	}
	killGroup(p.running.Process, cmp.Or(p.KillSignal, syscall.SIGKILL))
	<-p.exited
	p.running = nil
}

// FreeAddress returns a host and port on loopback on which nothing listens.
// The port is below those that the system hands out, so no connection takes it while its server is down.
func FreeAddress() (address string, err error) {
	const lowest, count, attempts = 12000, 18000, 100
	for range attempts {
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", lowest+rand.N(count))); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", err
}

// Must ends the test if err is not nil. A program that is not installed only skips it, except in CI.
func Must(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") == "" {
		t.Skipf("this test needs another program: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
