//go:build !linux

package sourcetest

import (
	"os"
	"syscall"
)

// Elsewhere a server outlives a test that crashes.
func attributes(bool) *syscall.SysProcAttr { return nil }

func killGroup(leader *os.Process, signal syscall.Signal) {
	_ = leader.Signal(signal) // It may have ended already.
}
