// Package kafkatest runs kfake, which is franz-go's stand-in for a Kafka cluster, on loopback.
package kafkatest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/kafka"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

// Partitions is how many each topic gets from Fill.
const Partitions = 3

const (
	admin   = "admin" // Also its password.
	timeout = time.Minute
)

// Group is the consumer group that reads a topic.
func Group(topic string) string { return topic + "-workers" }

// Ask returns the question about a topic that Fill made.
func Ask(topic string) source.Question { return source.Question{Queue: topic, Consumer: Group(topic)} }

// Config returns the settings of a source that reaches a Server.
func Config(client sourcetest.Client) kafka.Config {
	config := kafka.Config{Brokers: []string{client.Address}, TLS: client.TLS}
	if client.PasswordFile != "" {
		config.SASL = &kafka.SASL{Mechanism: kafka.ScramSHA512, Username: sourcetest.Username, PasswordFile: client.PasswordFile}
	}
	return config
}

// Server is a cluster of one broker. Sources may describe all of its topics and groups, and no more. It forgets its topics when it is killed.
type Server struct {
	options sourcetest.Options
	address string

	cluster   *kfake.Cluster
	client    *kgo.Client
	consumers map[string]*kgo.Client // By topic.
}

// Start starts a Server.
func Start(options sourcetest.Options) (*Server, error) {
	s := &Server{options: options, address: "127.0.0.1:0"}
	return s, s.Start()
}

// Address is its host and port.
func (s *Server) Address() string { return s.address }

// Start starts it again after Kill.
func (s *Server) Start() (err error) {
	options := []kfake.Opt{kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.ListenFn(s.listen)}
	if s.options.Password != "" {
		options = append(options, kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser(kafka.ScramSHA512, admin, admin),
			kfake.User(kafka.ScramSHA512, sourcetest.Username, s.options.Password,
				Allow(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, "*"), Allow(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeGroup, "*")))
	}
	if s.options.Certificates != nil {
		config, err := s.options.Certificates.Server()
		if err != nil {
			return err
		}
		options = append(options, kfake.TLS(config))
	}
	if s.cluster, err = kfake.NewCluster(options...); err != nil {
		return err
	}
	s.consumers = map[string]*kgo.Client{}
	s.client, err = s.connect(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	return err
}

// Allow returns a right to one resource, or to "*".
func Allow(operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) kfake.ACL {
	return kfake.ACL{Allow: true, Operation: operation, Resource: kind, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral}
}

func (s *Server) listen(network, _ string) (net.Listener, error) {
	listener, err := net.Listen(network, s.address)
	if err != nil {
		return nil, err
	}
	s.address = listener.Addr().String()
	address, err := net.ResolveTCPAddr(network, cmp.Or(s.options.Advertise, s.address))
	return advertising{listener, address}, err
}

// advertising has kfake tell its clients of another address than that on which it listens.
type advertising struct {
	net.Listener
	address net.Addr
}

func (a advertising) Addr() net.Addr { return a.address }

// connect makes an administrator's client, which goes straight to the broker whatever that advertises.
func (s *Server) connect(options ...kgo.Opt) (*kgo.Client, error) {
	var dialer interface {
		DialContext(context.Context, string, string) (net.Conn, error)
	} = &net.Dialer{}
	if s.options.Certificates != nil {
		config, err := s.options.Certificates.Client()
		if err != nil {
			return nil, err
		}
		dialer = &tls.Dialer{Config: config}
	}
	address := s.address
	options = append(options, kgo.SeedBrokers(address), kgo.Dialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return dialer.DialContext(ctx, network, address)
	}))
	if s.options.Password != "" {
		options = append(options, kgo.SASL(scram.Auth{User: admin, Pass: admin}.AsSha512Mechanism()))
	}
	return kgo.NewClient(options...)
}

// Kill closes the broker and all connections to it.
func (s *Server) Kill() {
	for topic := range s.consumers {
		s.leave(topic)
	}
	s.client.Close()
	s.cluster.Close()
}

// Fill makes a topic. If any messages are in flight its group has a member, and so Kafka cannot tell them from those that wait.
func (s *Server) Fill(topic string, waiting, inFlight int) error {
	if err := s.cluster.CreateTopic(topic, Partitions, nil); err != nil {
		return err
	}
	if err := s.Put(topic, waiting+inFlight); err != nil || inFlight == 0 {
		return err
	}
	consumer, err := s.connect(kgo.ConsumerGroup(Group(topic)), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
	if err != nil {
		return err
	}
	s.consumers[topic] = consumer
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return consumer.PollRecords(ctx, inFlight).Err()
}

// Put adds messages to a topic.
func (s *Server) Put(topic string, count int) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Value: fmt.Append(nil, i)}
	}
	return s.client.ProduceSync(ctx, records...).FirstErr()
}

// Drain commits all of a topic's messages for its group, whose member leaves.
func (s *Server) Drain(topic string) error {
	s.leave(topic)
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	client := kadm.NewClient(s.client)
	ends, err := client.ListEndOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		return err
	}
	return client.CommitAllOffsets(ctx, Group(topic), ends.Offsets())
}

func (s *Server) leave(topic string) {
	if consumer := s.consumers[topic]; consumer != nil {
		consumer.Close()
		delete(s.consumers, topic)
	}
}

// SetPassword changes the password of sourcetest.Username.
func (s *Server) SetPassword(password string) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	s.options.Password = password
	altered, err := kadm.NewClient(s.client).AlterUserSCRAMs(ctx, nil,
		[]kadm.UpsertSCRAM{{User: sourcetest.Username, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: password}})
	return errors.Join(err, altered.Error())
}
