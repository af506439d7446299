//go:build unix

package waker

import (
	"net"

	"golang.org/x/sys/unix"
)

// abandoned reports whether a client has gone, and takes nothing out of its connection.
//
// A client that has sent something and then closed looks the same as one that has only half-closed and awaits
// its answer, so it is kept. If it has really gone, a TCP keep-alive probe fails later, which shows as an error here.
func abandoned(client *net.TCPConn) bool {
	raw, err := client.SyscallConn()
	if err != nil {
		return true
	}
	var gone bool
	err = raw.Control(func(fd uintptr) {
		if failure, err := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_ERROR); err == nil && failure != 0 {
			gone = true
			return
		}
		var first [1]byte
		n, _, err := unix.Recvfrom(int(fd), first[:], unix.MSG_PEEK) // Go's sockets never block.
		gone = n == 0 && err == nil
	})
	return gone || err != nil
}

// descriptorLimit returns how many files this process may have open.
func descriptorLimit() (limit uint64, known bool) {
	var limits unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limits)
	return limits.Cur, err == nil
}
