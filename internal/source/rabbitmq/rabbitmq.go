// Package rabbitmq counts a queue's ready and unacknowledged messages. It asks the management plugin, because AMQP shows only the ready ones.
package rabbitmq

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/source"
)

const (
	// batchSize is also the size of a page, of which RabbitMQ allows up to 500.
	batchSize    = 100
	maxNameBytes = 255
	// maxFilterBytes keeps a request's first line under the 8,000 bytes that RabbitMQ accepts.
	maxFilterBytes = 6000
)

type broker struct {
	config Config
	client *http.Client
}

// Open connects to nothing until the first Read.
func (c Config) Open() source.Source {
	c.VHost = cmp.Or(c.VHost, "/")
	return &broker{config: c, client: c.TLS.Certificates().HTTPClient()}
}

func (*broker) BatchSize() int { return batchSize }

func (b *broker) Close() { b.client.CloseIdleConnections() }

func (b *broker) Read(ctx context.Context, questions []source.Question) []source.Answer {
	var names []string
	for _, question := range questions {
		if check(question) == nil {
			names = append(names, question.Queue)
		}
	}
	byName := map[string]source.Answer{}
	for len(names) > 0 {
		count := fitInOneRequest(names)
		maps.Copy(byName, b.answer(ctx, names[:count]))
		names = names[count:]
	}
	answers := make([]source.Answer, len(questions))
	for i, question := range questions {
		if answers[i].Err = check(question); answers[i].Err == nil {
			answers[i] = byName[question.Queue]
		}
	}
	return answers
}

func check(question source.Question) error {
	name := question.Queue
	switch {
	case name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("a RabbitMQ queue's name is 1 to %d bytes of printable text; check the key queue", maxNameBytes)
	case question.Consumer != "":
		return errors.New("RabbitMQ has no consumer groups; remove the key consumer")
	}
	return nil
}

// fitInOneRequest returns how many of the first names do.
func fitInOneRequest(names []string) int {
	size := 0
	for i, name := range names {
		if size += len(url.QueryEscape(regexp.QuoteMeta(name) + "|")); size > maxFilterBytes || i == batchSize {
			return i
		}
	}
	return len(names)
}

// filter is a regular expression for exactly these names. RabbitMQ would otherwise ignore their case.
func filter(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return `(?-i)^(?:` + strings.Join(quoted, "|") + `)\z`
}

func (b *broker) answer(ctx context.Context, names []string) map[string]source.Answer {
	queues, err := b.list(ctx, names)
	answers := map[string]source.Answer{}
	for _, name := range names {
		answers[name] = source.Answer{Err: cmp.Or(err, fmt.Errorf("queue %q does not exist in virtual host %q", name, b.config.VHost))}
	}
	for _, q := range queues {
		if _, asked := answers[q.Name]; asked {
			answers[q.Name] = q.answer()
		}
	}
	return answers
}

func (b *broker) list(ctx context.Context, names []string) ([]queue, error) {
	query := url.Values{
		"page": {"1"}, "page_size": {strconv.Itoa(batchSize)}, // Only a page can be filtered.
		"use_regex": {"true"}, "name": {filter(names)},
		"columns":             {"name,type,state,messages_ready,messages_unacknowledged"},
		"enable_queue_totals": {"true"}, // For a broker whose statistics are turned off.
	}
	address := strings.TrimSuffix(b.config.URL, "/") + "/api/queues/" + url.PathEscape(b.config.VHost) + "?" + query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("url: is not valid")
	}
	if err := b.config.authorize(request); err != nil {
		return nil, err
	}
	response, err := egress.Do(b.client, request)
	if err != nil {
		return nil, err
	}
	queues, err := b.decode(response)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL.Host, err)
	}
	return queues, nil
}

func (b *broker) decode(response egress.Response) ([]queue, error) {
	var page struct {
		Items     []queue `json:"items"`
		PageCount int     `json:"page_count"`
	}
	switch {
	case response.Status == http.StatusUnauthorized, response.Status == http.StatusForbidden:
		return nil, fmt.Errorf("%s: check the source's password or token, and that its user has the tag management and access to virtual host %q",
			response.StatusText(), b.config.VHost)
	case response.Status == http.StatusNotFound:
		return nil, fmt.Errorf("%s: virtual host %q does not exist, or url is not that of the management plugin", response.StatusText(), b.config.VHost)
	case !response.OK():
		return nil, errors.New(response.StatusText())
	case json.Unmarshal(response.Body, &page) != nil, page.Items == nil, page.PageCount > 1:
		return nil, errors.New("the answer is not the list of queues that was asked for; check that url is that of the management plugin")
	}
	return page.Items, nil
}
