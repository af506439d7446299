package rabbitmq_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/rabbitmq/rabbitmqtest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

var ask = rabbitmqtest.Ask

func TestContract(t *testing.T) {
	t.Parallel()
	sourcetest.Contract{
		Start: func(options sourcetest.Options) (sourcetest.Server, error) { return rabbitmqtest.Start(options) },
		Open:  func(client sourcetest.Client) source.Source { return rabbitmqtest.Config(client).Open() },
		Ask:   ask,
	}.Run(t)
}

func wantError(t *testing.T, got source.Answer, text string) {
	t.Helper()
	if got.Err == nil || !strings.Contains(got.Err.Error(), text) {
		t.Errorf("got %+v, want an error with %q in it", got, text)
	}
}

func TestRealBroker(t *testing.T) {
	t.Parallel()
	server, err := rabbitmqtest.Start(sourcetest.Options{Dir: t.TempDir(), Password: "right"})
	sourcetest.Must(t, err)
	t.Cleanup(server.Kill)
	config := rabbitmqtest.Config(sourcetest.Client{Address: server.Address(), PasswordFile: sourcetest.SecretFile(t, "right")})
	s := sourcetest.Open(t, config)

	for _, kind := range []string{"classic", "quorum"} {
		t.Run(kind, func(t *testing.T) {
			sourcetest.Must(t, server.Declare("/", kind, kind))
			sourcetest.Must(t, server.Put(kind, 5))
			sourcetest.Must(t, server.Take(kind, 2))
			sourcetest.Await(t, s, ask(kind), 3, 2)
			sourcetest.Must(t, server.Drain(kind))
			sourcetest.Await(t, s, ask(kind), 0, 0)
			sourcetest.Must(t, server.Manage(http.MethodDelete, struct{}{}, "queues", "/", kind))
			sourcetest.Fails(t, s, ask(kind), "does not exist")
		})
	}

	t.Run("a stream is refused", func(t *testing.T) {
		sourcetest.Must(t, server.Declare("/", "log", "stream"))
		sourcetest.Fails(t, s, ask("log"), "is a stream")
	})

	t.Run("a full batch of awkward names", func(t *testing.T) {
		names := []string{"mail", "Mail", "a.b", "a+b (c) [d] {1} ^$|\\E*?", "a/b&c=d#e%20", "été 注文", strings.Repeat(".", 255)}
		var questions []source.Question
		for i, name := range names {
			sourcetest.Must(t, server.Fill(name, i+1, 0))
			questions = append(questions, ask(name))
		}
		for i, question := range questions {
			sourcetest.Await(t, s, question, i+1, 0)
		}
		// These are too long for one request.
		for len(questions) < s.BatchSize()-1 {
			questions = append(questions, ask(fmt.Sprint(len(questions), strings.Repeat(".", 250))))
		}
		answers := sourcetest.ReadAll(s, append(questions, ask(names[0]))...)
		for i := range names {
			sourcetest.Must(t, sourcetest.Check(answers[i], i+1, 0))
		}
		for _, answer := range answers[len(names):len(questions)] {
			wantError(t, answer, "does not exist")
		}
		sourcetest.Must(t, sourcetest.Check(answers[len(questions)], 1, 0))
	})

	t.Run("virtual hosts", func(t *testing.T) {
		config := config
		config.VHost = "shop/eu 1"
		other := sourcetest.Open(t, config)
		sourcetest.Fails(t, other, ask("jobs"), `virtual host "shop/eu 1" does not exist`)
		sourcetest.Must(t, server.Manage(http.MethodPut, struct{}{}, "vhosts", config.VHost))
		sourcetest.Fails(t, other, ask("jobs"), `access to virtual host "shop/eu 1"`)
		sourcetest.Must(t, server.AddVHost(config.VHost))
		sourcetest.Must(t, server.Declare(config.VHost, "jobs", "classic"))
		sourcetest.Must(t, server.Fill("jobs", 2, 0))
		sourcetest.Await(t, s, ask("jobs"), 2, 0)
		sourcetest.Await(t, other, ask("jobs"), 0, 0)
	})
}
