package kafka_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/kafka"
	"evenkeel.dev/evenkeel/internal/source/kafka/kafkatest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	sourcetest.Contract{
		Start: func(options sourcetest.Options) (sourcetest.Server, error) { return kafkatest.Start(options) },
		Open:  func(client sourcetest.Client) source.Source { return kafkatest.Config(client).Open() },
		Ask:   kafkatest.Ask,
		// Kafka cannot count them. TestLagIsInFlightWhileTheGroupHasAMember has what it does in place of that.
		NoInFlight: true,
	}.Run(t)
}

// rig is a cluster of three brokers, with a client to set it up and a source to read it.
type rig struct {
	*kfake.Cluster
	t      *testing.T
	source source.Source
}

var orders = source.Question{Queue: "orders", Consumer: "workers"}

// newRig has the topic orders, with three partitions.
func newRig(t *testing.T, options ...kfake.Opt) *rig {
	t.Parallel()
	cluster, err := kfake.NewCluster(append(options, kfake.SeedTopics(3, orders.Queue), kfake.AllowAutoTopicCreation())...)
	sourcetest.Must(t, err)
	t.Cleanup(cluster.Close)
	r := &rig{Cluster: cluster, t: t}
	r.source = r.open(kafka.Config{})
	return r
}

func (r *rig) open(config kafka.Config) source.Source {
	config.Brokers = append(config.Brokers, r.ListenAddrs()...)
	return sourcetest.Open(r.t, config)
}

func (r *rig) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	sourcetest.Must(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

// put adds counts[i] messages to partition i.
func (r *rig) put(client *kgo.Client, topic string, counts ...int) {
	r.t.Helper()
	var records []*kgo.Record
	for partition, count := range counts {
		for range count {
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte("work")})
		}
	}
	sourcetest.Must(r.t, client.ProduceSync(r.t.Context(), records...).FirstErr())
}

// commit sets the offset of partition i to at[i].
func (r *rig) commit(question source.Question, at ...int64) {
	r.t.Helper()
	var offsets kadm.Offsets
	for partition, offset := range at {
		offsets.AddOffset(question.Queue, int32(partition), offset, -1)
	}
	sourcetest.Must(r.t, kadm.NewClient(r.client()).CommitAllOffsets(r.t.Context(), question.Consumer, offsets))
}

func (r *rig) wantLag(why string, want int) {
	r.t.Helper()
	if err := sourcetest.Check(sourcetest.Read(r.source, orders), want, 0); err != nil {
		r.t.Errorf("%s: %v", why, err)
	}
}

func wantError(t *testing.T, got source.Answer, text string) {
	t.Helper()
	if got.Err == nil || !strings.Contains(got.Err.Error(), text) {
		t.Errorf("got %+v, want an error with %q in it", got, text)
	}
}

func (r *rig) count(keys ...kmsg.Key) *kfake.FaultHandle {
	return r.Fault(kfake.Fault{Keys: keys, Observe: true, Count: -1})
}

// forEachVersion covers the old forms of requests: one group at a time, and topics by name.
func forEachVersion(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("newest", func(t *testing.T) { test(newRig(t)) })
	t.Run("2.8", func(t *testing.T) { test(newRig(t, kfake.MaxVersions(kversion.V2_8_0()))) })
}

func TestLag(t *testing.T) {
	forEachVersion(t, func(r *rig) {
		r.wantLag("an empty topic has no work for any group", 0)
		r.put(r.client(), orders.Queue, 10, 20, 30)
		r.wantLag("a group that never committed has all to do", 60)
		r.commit(orders, 4, 20)
		r.wantLag("a partition with no commit counts in full", 6+0+30)
		sourcetest.Must(r.t, r.DeleteRecords(orders.Queue, 0, 7))
		sourcetest.Must(r.t, r.DeleteRecords(orders.Queue, 2, 25))
		r.wantLag("what retention took is no work", 3+0+5)
		r.commit(orders, 10, 20, 30)
		r.wantLag("all is committed", 0)

		answers := sourcetest.ReadAll(r.source, source.Question{Queue: orders.Queue, Consumer: "wrokers"}, orders)
		sourcetest.Must(r.t, sourcetest.Check(answers[0], 3+20+5, 0))
		sourcetest.Must(r.t, sourcetest.Check(answers[1], 0, 0))

		r.commit(orders, 11)
		sourcetest.Fails(r.t, r.source, orders, `partition 0 of topic "orders": the group's offset is past its end`)
	})
}

func TestMostPodsFollowsThePartitions(t *testing.T) {
	r := newRig(t)
	for _, want := range []int32{3, 5} {
		if want > 3 {
			_, err := kadm.NewClient(r.client()).UpdatePartitions(t.Context(), int(want), orders.Queue)
			sourcetest.Must(t, err)
		}
		if got := sourcetest.Read(r.source, orders); got.Err != nil || got.MostPods != want {
			t.Errorf("got %+v, want at most %d pods", got, want)
		}
	}
}

func TestLagIsInFlightWhileTheGroupHasAMember(t *testing.T) {
	t.Parallel()
	for protocol, options := range map[string][]kgo.Opt{"classic": nil, "consumer": {kgo.ServerSideBalancer()}} {
		t.Run(protocol, func(t *testing.T) {
			r := newRig(t)
			r.put(r.client(), orders.Queue, 5)
			member := r.client(append(options, kgo.ConsumerGroup(orders.Consumer), kgo.ConsumeTopics(orders.Queue), kgo.DisableAutoCommit())...)
			taken := member.PollRecords(t.Context(), 1)
			sourcetest.Must(t, taken.Err())
			sourcetest.Must(t, sourcetest.Check(sourcetest.Read(r.source, orders), 0, 5))
			sourcetest.Must(t, member.CommitRecords(t.Context(), taken.Records()...))
			sourcetest.Must(t, sourcetest.Check(sourcetest.Read(r.source, orders), 0, 4))
			member.Close()
			sourcetest.Await(t, r.source, orders, 4, 0)

			r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe}, Count: -1})
			if err := sourcetest.Check(sourcetest.Read(r.source, orders), 0, 4); err != nil {
				t.Errorf("while its members are unknown: %v", err)
			}
		})
	}
}

func TestMarkersAreNoWork(t *testing.T) {
	forEachVersion(t, func(r *rig) {
		producer := r.client(kgo.TransactionalID("producer"))
		begin := func(messages int) {
			sourcetest.Must(r.t, producer.BeginTransaction())
			r.put(producer, orders.Queue, messages)
		}
		end := func(how kgo.TransactionEndTry) { sourcetest.Must(r.t, producer.EndTransaction(r.t.Context(), how)) }

		begin(2)
		end(kgo.TryCommit) // Offsets 0 and 1, and a marker at 2.
		r.commit(orders, 1)
		r.wantLag("a message is left, and the marker behind it", 2)
		r.commit(orders, 2)
		r.wantLag("only the marker is left", 0)

		fetches := r.count(kmsg.Fetch)
		r.wantLag("at rest", 0)
		if fetches.Hits() != 0 {
			r.t.Error("an unchanged partition was fetched again")
		}

		begin(3) // Offsets 3 to 5.
		r.wantLag("an open transaction may yet be work", 3)
		end(kgo.TryAbort)
		r.wantLag("an aborted transaction is none", 0)
		begin(1)
		end(kgo.TryCommit) // Offset 7, and a marker at 8.
		r.wantLag("the same producer's next transaction is", 2)

		// Two groups stand at different places in one partition.
		done := source.Question{Queue: orders.Queue, Consumer: "done"}
		r.commit(done, 8)
		answers := sourcetest.ReadAll(r.open(kafka.Config{}), orders, done)
		sourcetest.Must(r.t, sourcetest.Check(answers[0], 2, 0))
		sourcetest.Must(r.t, sourcetest.Check(answers[1], 0, 0))

		r.commit(orders, 8)
		refusals := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
		r.wantLag("without the right to read, a marker passes for a message", 1)
		r.put(r.client(), orders.Queue, 1)
		r.wantLag("and a message is added to it", 2)
		if refusals.Hits() != 1 {
			r.t.Errorf("%d fetches were refused, want no more after the first", refusals.Hits())
		}
	})
}

func TestAFaultMakesOnlyItsOwnQuestionUnknown(t *testing.T) {
	t.Parallel()
	offsets, metadata, commits := []kmsg.Key{kmsg.ListOffsets}, []kmsg.Key{kmsg.Metadata}, []kmsg.Key{kmsg.OffsetFetch}
	for want, fault := range map[string]kfake.Fault{
		`partition 1 of topic "orders": the broker answered KAFKA_STORAGE_ERROR`: {
			Keys: offsets, Topic: orders.Queue, Partitions: []int32{1}, Err: kerr.KafkaStorageError,
		},
		`topic "orders": the source's user may not describe it`:           {Keys: metadata, Topic: orders.Queue, Err: kerr.TopicAuthorizationFailed},
		`consumer group "workers": the source's user may not describe it`: {Keys: commits, Group: orders.Consumer, Err: kerr.GroupAuthorizationFailed},
		`consumer group "workers": the broker answered COORDINATOR_LOAD_IN_PROGRESS`: {
			Keys: commits, Group: orders.Consumer, Err: kerr.CoordinatorLoadInProgress,
		},
	} {
		t.Run(fault.Err.Message, func(t *testing.T) {
			r := newRig(t, kfake.SeedTopics(3, "mail"))
			r.put(r.client(), "mail", 1, 1, 1)
			fault.Count = -1
			r.Fault(fault)
			answers := sourcetest.ReadAll(r.source, orders, kafkatest.Ask("mail"))
			wantError(t, answers[0], want)
			sourcetest.Must(t, sourcetest.Check(answers[1], 3, 0))
		})
	}
}

func TestABrokerThatHangsSparesTheOthersTopics(t *testing.T) {
	r := newRig(t, kfake.SeedTopics(1, "mail"))
	sourcetest.Must(t, r.MoveTopicPartition("mail", 0, 0))
	sourcetest.Must(t, r.MoveTopicPartition(orders.Queue, 0, 1))
	r.put(r.client(), "mail", 2)
	r.ControlKey(int16(kmsg.ListOffsets), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		return nil, nil, r.CurrentNode() == 1 // Handled, with no answer.
	})
	sourcetest.Eventually(t, func() error {
		answers := sourcetest.ReadAll(r.source, orders, kafkatest.Ask("mail"))
		if answers[0].Err == nil {
			t.Fatalf("got %+v from a broker that hangs", answers[0])
		}
		return sourcetest.Check(answers[1], 2, 0)
	})
}

func TestLeadersThatMoveAreFollowed(t *testing.T) {
	r := newRig(t)
	r.put(r.client(), orders.Queue, 1, 2, 3)
	r.wantLag("before", 6)
	for partition := range int32(3) {
		sourcetest.Must(t, r.MoveTopicPartition(orders.Queue, partition, (r.LeaderFor(orders.Queue, partition)+1)%3))
	}
	r.RehashCoordinators()
	r.wantLag("after", 6)
}

func TestRequestsAreBatched(t *testing.T) {
	r := newRig(t)
	var questions []source.Question
	for i := range r.source.BatchSize() {
		questions = append(questions, kafkatest.Ask(fmt.Sprint("topic-", i)))
		sourcetest.Must(t, r.CreateTopic(questions[i].Queue, 3, nil))
	}
	sourcetest.ReadAll(r.source, questions...) // Finds the coordinators.
	requests := r.count(kmsg.Metadata, kmsg.FindCoordinator, kmsg.OffsetFetch, kmsg.ListOffsets, kmsg.Fetch, kmsg.DescribeGroups)
	for _, answer := range sourcetest.ReadAll(r.source, questions...) {
		sourcetest.Must(t, sourcetest.Check(answer, 0, 0))
	}
	// The client may also refresh its own metadata.
	if got, most := requests.Hits(), 2+3*3; got == 0 || got > most {
		t.Errorf("%d questions took %d requests, want at most %d", len(questions), got, most)
	}
}

func TestBadQuestionsSendNothing(t *testing.T) {
	r := newRig(t)
	requests := r.count(kmsg.Metadata)
	for want, question := range map[string]source.Question{
		"needs the key consumer": {Queue: "orders"},
		"1 to 249 letters":       {Queue: strings.Repeat("a", 250), Consumer: "workers"},
		"at most 1024 bytes":     {Queue: "orders", Consumer: strings.Repeat("a", 1025)},
	} {
		wantError(t, sourcetest.Read(r.source, question), want)
	}
	if requests.Hits() != 0 {
		t.Error("the broker was asked")
	}
}

func TestOneOfTheListedBrokersIsEnough(t *testing.T) {
	r := newRig(t)
	down, err := sourcetest.FreeAddress()
	sourcetest.Must(t, err)
	sourcetest.Must(t, sourcetest.Check(sourcetest.Read(r.open(kafka.Config{Brokers: []string{down}}), orders), 0, 0))
}
