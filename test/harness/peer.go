package harness

import (
	"errors"
	"os"
	"os/exec"
)

// Peer is another project's program, run beside the sandbox.
type Peer struct {
	// Log is the path of all that it has printed.
	Log string
	// Ended is closed once it has exited.
	Ended   <-chan struct{}
	process *os.Process
}

// StartPeer runs a command that is killed if this process dies. It has a home folder of its own, and of this
// process's environment only PATH. A peer may listen or dial anywhere, so this is refused unless Isolate has succeeded.
func (c *Cluster) StartPeer(name string, env []string, command ...string) (*Peer, error) {
	if !Isolated() {
		return nil, errors.New("a peer runs only in a network namespace of the test's own")
	}
	home, err := os.MkdirTemp(c.Dir, name+"-")
	if err != nil {
		return nil, err
	}
	log, err := os.Create(home + ".log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "AWS_EC2_METADATA_DISABLED=true"}, env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = home, log, log, endWithParent()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // Its log says why it ended.
		close(ended)
	}()
	return &Peer{Log: log.Name(), Ended: ended, process: cmd.Process}, nil
}

// Kill ends the peer at once.
func (p *Peer) Kill() {
	_ = p.process.Kill() // It fails only if the process has ended already.
	<-p.Ended
}
