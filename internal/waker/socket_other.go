//go:build !unix

package waker

import "net"

// Wakers run on Linux. On Windows, where the binary is a command-line tool, a connection would be held until its time is up.

func abandoned(*net.TCPConn) bool { return false }

func descriptorLimit() (limit uint64, known bool) { return 0, false }
