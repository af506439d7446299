package rabbitmqtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"evenkeel.dev/evenkeel/internal/metric/egress"
)

// Manage calls the management API as its administrator.
func (s *Server) Manage(method string, body any, path ...string) error {
	address := "http://guest:guest@" + s.http + "/api"
	for _, segment := range path {
		address += "/" + url.PathEscape(segment)
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, address, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // The broker closes idle connections, and a PUT that meets one is not sent again.
	response, err := egress.Do(&http.Client{Timeout: time.Minute}, request)
	if err == nil && !response.OK() {
		err = fmt.Errorf("%s %v: %s: %s", method, path, response.StatusText(), response.Body)
	}
	return err
}

// Declare makes a queue of a kind: classic, quorum or stream.
func (s *Server) Declare(vhost, queue, kind string) error {
	return s.Manage(http.MethodPut, map[string]any{"durable": true, "arguments": map[string]string{"x-queue-type": kind}}, "queues", vhost, queue)
}

// Fill makes a classic queue, of whose messages a consumer holds some.
func (s *Server) Fill(queue string, waiting, inFlight int) error {
	if err := s.Declare("/", queue, "classic"); err != nil {
		return err
	}
	if err := s.Put(queue, waiting+inFlight); err != nil {
		return err
	}
	return s.Take(queue, inFlight)
}

// Put adds messages to a queue.
func (s *Server) Put(queue string, count int) error {
	channel, err := s.connection.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	if err := channel.Confirm(false); err != nil {
		return err
	}
	for range count {
		confirmation, err := channel.PublishWithDeferredConfirm("", queue, false, false, amqp.Publishing{Body: []byte("work")})
		if err != nil {
			return err
		}
		if !confirmation.Wait() {
			return errors.New("the broker refused a message")
		}
	}
	return nil
}

// Take has a consumer hold messages of a queue. They are in flight until Drain.
func (s *Server) Take(queue string, count int) error {
	channel, err := s.holder(queue)
	if err != nil {
		return err
	}
	for range count {
		if _, found, err := channel.Get(queue, false); err != nil {
			return err
		} else if !found {
			return errors.New("the queue has too few messages")
		}
	}
	return nil
}

// Drain acknowledges the messages in flight, and removes those that wait.
func (s *Server) Drain(queue string) error {
	channel, err := s.holder(queue)
	if err != nil {
		return err
	}
	const all = 0
	if err := channel.Ack(all, true); err != nil {
		return err
	}
	_, err = channel.QueuePurge(queue, false)
	return err
}

func (s *Server) holder(queue string) (channel *amqp.Channel, err error) {
	if s.holders[queue] == nil {
		s.holders[queue], err = s.connection.Channel()
	}
	return s.holders[queue], err
}
