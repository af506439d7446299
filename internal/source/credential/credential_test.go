package credential_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"evenkeel.dev/evenkeel/internal/source/credential"
)

func TestSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	for _, c := range []struct{ content, want, fault string }{
		{content: "open sesame", want: "open sesame"},
		{content: "rotated\r\n", want: "rotated"},
		{content: " \n", fault: "must hold one line of text"},
		{content: "open\nsesame", fault: "must hold one line of text"},
		{content: "open\x00sesame", fault: "must hold one line of text"},
		{content: strings.Repeat("sesame", 1<<20), fault: "is larger than 4 MiB"},
	} {
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := credential.Secret("passwordFile", path)
		wantErr := "<nil>"
		if c.fault != "" {
			wantErr = "passwordFile: " + path + " " + c.fault
		}
		if got != c.want || fmt.Sprint(err) != wantErr {
			t.Errorf("%.20q: got %.20q and %v, want %q and %s", c.content, got, err, c.want, wantErr)
		}
	}
	if got, err := credential.Secret("passwordFile", ""); got != "" || err != nil {
		t.Errorf("no file: got %q and %v", got, err)
	}
}

func TestCheckAddress(t *testing.T) {
	for address, good := range map[string]bool{
		"redis.shop:6379": true, "[::1]:6379": true,
		"": false, "redis": false, ":6379": false, "redis:0": false, "redis:65536": false, "redis:http": false,
		"redis://redis:6379": false, "me@redis:6379": false, "a,b:6379": false,
	} {
		if err := credential.CheckAddress(address); (err == nil) != good {
			t.Errorf("%q: got %v", address, err)
		}
	}
}

func TestDescribe(t *testing.T) {
	during := func(cause error) error {
		return fmt.Errorf("attempt 3: %w", &net.OpError{Op: "read", Source: &net.TCPAddr{Port: 54321}, Err: cause})
	}
	_, missing := credential.Secret("passwordFile", "/no/such")
	for err, want := range map[error]string{
		during(syscall.ECONNREFUSED):      "db:1: connection refused",
		during(syscall.ECONNRESET):        "db:1: the server closed the connection",
		during(net.ErrClosed):             "db:1: the server closed the connection",
		during(io.EOF):                    "db:1: the server closed the connection",
		during(os.ErrDeadlineExceeded):    "db:1: no answer in time",
		context.DeadlineExceeded:          "db:1: no answer in time",
		tls.RecordHeaderError{Msg: "bad"}: "db:1: the server does not speak TLS on this port",
		missing:                           "passwordFile: open /no/such: no such file or directory",
	} {
		if got := credential.Describe("db:1", err).Error(); got != want {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}
