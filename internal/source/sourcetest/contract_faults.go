package sourcetest

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

func (f fixture) connectionsAreShared(t *testing.T) {
	// The allowance is for a client that races two dials, or keeps a connection for its own use.
	const callers, readsEach, allowed = 4, 25, 12
	acceptedBefore, openBefore := f.relay.connections()
	s := f.Open(Client{Address: f.relay.address(), PasswordFile: SecretFile(t, password)})
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			for range readsEach {
				if err := Check(Read(s, f.Ask(orders)), ordersWaiting, 0); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	if accepted, _ := f.relay.connections(); accepted-acceptedBefore > allowed {
		t.Errorf("%d reads made %d connections, want at most %d", callers*readsEach, accepted-acceptedBefore, allowed)
	}
	s.Close()
	Eventually(t, func() error {
		if _, open := f.relay.connections(); open > openBefore {
			return fmt.Errorf("%d connections are still open after Close", open-openBefore)
		}
		return nil
	})
}

func (f fixture) serverHangs(t *testing.T) {
	const wait, slack = 200 * time.Millisecond, 4 * time.Second
	connected, fresh := f.open(t, Client{}), f.open(t, Client{})
	f.awaitOrders(t, connected)
	resume := f.relay.hang()
	defer resume()
	for _, s := range []source.Source{connected, fresh} {
		endsBy := func(ctx context.Context, how string) {
			answered := make(chan []source.Answer, 1)
			go func() { answered <- s.Read(ctx, []source.Question{f.Ask(orders)}) }()
			select {
			case got := <-answered:
				if len(got) != 1 || got[0].Err == nil {
					t.Errorf("%s: got %+v, want an error", how, got)
				}
			case <-time.After(wait + slack):
				t.Errorf("Read did not return after its %s", how)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(wait, cancel)
		endsBy(ctx, "cancellation")
		ctx, cancel = context.WithTimeout(t.Context(), wait)
		endsBy(ctx, "deadline")
		cancel()
	}
	resume()
	// An answer that comes late must not be taken for that of the next question.
	Must(t, f.server.Fill("later", 3, 0))
	for _, s := range []source.Source{connected, fresh} {
		Eventually(t, func() error {
			got := Read(s, f.Ask("later"))
			if got.Value == ordersWaiting {
				t.Fatal("got the answer to an earlier question")
			}
			return Check(got, 3, 0)
		})
	}
}

func (f fixture) badPassword(t *testing.T) {
	file := filepath.Join(t.TempDir(), "mounted-late")
	s := f.open(t, Client{PasswordFile: file})
	f.failsSteadily(t, file, s)
	Rotate(t, file, wrongPassword)
	f.failsSteadily(t, cmp.Or(f.Refusal, "password"), s, f.open(t, Client{PasswordFile: file}))
	Rotate(t, file, password)
	f.awaitOrders(t, s)
}

func (f fixture) serverIsKilled(t *testing.T) {
	direct := Client{Address: f.server.Address()}
	s := f.open(t, direct)
	f.awaitOrders(t, s)

	var reader sync.WaitGroup
	reading, stop := context.WithCancel(t.Context())
	reader.Go(func() {
		for reading.Err() == nil {
			got := s.Read(reading, []source.Question{f.Ask(orders)})[0]
			if err := Check(got, ordersWaiting, 0); got.Err == nil && err != nil {
				t.Errorf("while the server died: %v", err)
				return
			}
		}
	})
	time.Sleep(50 * time.Millisecond) // So that a read is likely to be under way.
	f.server.Kill()
	stop()
	reader.Wait()
	f.failsSteadily(t, "", s, f.open(t, direct))

	Must(t, f.server.Start())
	Must(t, f.server.Fill("restarted", 4, 0))
	Await(t, s, f.Ask("restarted"), 4, 0)
}

func (f fixture) rotatedPassword(t *testing.T) {
	Must(t, f.server.Fill("rotated", 5, 0))
	file := SecretFile(t, password)
	s := f.open(t, Client{PasswordFile: file})
	Await(t, s, f.Ask("rotated"), 5, 0)

	Must(t, f.server.SetPassword(rotatedPassword))
	f.relay.cut() // Most servers let a connection outlive its password.
	Eventually(t, func() error {
		if got := Read(s, f.Ask("rotated")); got.Err == nil {
			return fmt.Errorf("the old password still reads %+v", got)
		}
		return nil
	})
	Rotate(t, file, rotatedPassword)
	Await(t, s, f.Ask("rotated"), 5, 0)
}

func (f fixture) trustsOnlyItsAuthority(t *testing.T, certificates *Certificates) {
	f.failsSteadily(t, "certificate", f.open(t, Client{TLS: &credential.TLS{}}))

	caFile := NewCertificates(t).CAFile
	s := f.open(t, Client{TLS: &credential.TLS{CAFile: caFile}})
	f.failsSteadily(t, "certificate", s)
	RotateFrom(t, caFile, certificates.CAFile)
	f.awaitOrders(t, s)

	Rotate(t, caFile, "half written")
	f.relay.cut()
	f.awaitOrders(t, s)
}

// failsSteadily checks that the sources give no number, and settle on one error that has word in it and no password.
// Their first errors may differ, as a closed connection does from a refused one.
func (f fixture) failsSteadily(t *testing.T, word string, sources ...source.Source) {
	t.Helper()
	Eventually(t, func() error {
		texts := map[string]bool{}
		var text string
		for range 2 {
			for _, s := range sources {
				got := Read(s, f.Ask(orders))
				if got.Err == nil {
					t.Fatalf("got %+v, want an error", got)
				}
				text = got.Err.Error()
				if strings.Contains(text, "s3cret") {
					t.Fatalf("the error quotes a password: %s", text)
				}
				texts[text] = true
			}
		}
		if len(texts) > 1 || !strings.Contains(text, word) {
			return fmt.Errorf("got the errors %v, want just one, with %q in it", texts, word)
		}
		t.Log(text)
		return nil
	})
}
