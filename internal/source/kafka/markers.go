package kafka

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	// longestTail is the most lag in any one partition at which markers are looked for. With more, they make no difference.
	longestTail = 100
	// A look may take several rounds: a fetch names a partition only once, and its answer is limited in size.
	fetchRounds       = 4
	maxPartitionBytes = 16 << 10
	maxFetchBytes     = 1 << 20

	remembered       = 1 << 15
	rememberFor      = 24 * time.Hour
	recheckOpenAfter = time.Minute
	// retryRefusedAfter keeps a user that may not read a topic from filling the brokers' audit logs.
	retryRefusedAfter = 10 * time.Minute

	readCommitted = 1
	// Bits of a record batch's attributes.
	transactional = 1 << 4
	control       = 1 << 5
)

// markers finds offsets that hold no work. A transaction ends with a marker, which takes up an offset but is never delivered.
// A consumer that commits one past its last message thus lags by 1 for ever, and would never sleep.
//
// Only a fetch shows what an offset holds. If that fails, the offsets count as messages, which errs on the side of staying awake.
type markers struct {
	client  *kgo.Client
	known   *cache.LRUExpireCache // From a span to the offset of its first message, or to its end.
	refused *cache.LRUExpireCache // The names of topics that the user may not read.
}

func newMarkers(client *kgo.Client) *markers {
	return &markers{client: client, known: cache.NewLRUExpireCache(remembered), refused: cache.NewLRUExpireCache(remembered)}
}

// skip moves the start of each span to its first message, in those backlogs that are nearly done.
func (m *markers) skip(ctx context.Context, backlogs []backlog) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	var pending []*span
	for _, b := range backlogs {
		if slices.ContainsFunc(b, func(s span) bool { return s.end-s.from > longestTail }) {
			continue
		}
		for i := range b {
			pending = append(pending, &b[i])
		}
	}
	for range fetchRounds {
		pending = slices.DeleteFunc(pending, m.settle)
		m.lookAt(ctx, pending)
	}
	for _, s := range pending {
		m.settle(s)
	}
}

// settle applies what is known of a span, and reports whether there is no more to learn.
func (m *markers) settle(s *span) bool {
	if _, refused := m.refused.Get(s.topic); refused || s.from == s.end {
		return true
	}
	first, known := m.known.Get(*s)
	if known {
		s.from = first.(int64)
	}
	return known
}

// lookAt sends one fetch to each leader.
func (m *markers) lookAt(ctx context.Context, spans []*span) {
	byLeader := map[int32]map[partition]span{}
	for _, s := range spans {
		if byLeader[s.leader] == nil {
			byLeader[s.leader] = map[partition]span{}
		}
		byLeader[s.leader][s.partition] = *s
	}
	var all sync.WaitGroup
	for leader, spans := range byLeader {
		all.Go(func() { m.fetch(ctx, leader, spans) })
	}
	all.Wait()
}

func (m *markers) fetch(ctx context.Context, leader int32, spans map[partition]span) {
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes, request.IsolationLevel = maxFetchBytes, readCommitted
	names := map[[16]byte]string{} // Newer brokers answer with a topic's ID in place of its name.
	topics := map[string][]kmsg.FetchRequestTopicPartition{}
	ids := map[string][16]byte{}
	for _, s := range spans {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = s.index, s.from, maxPartitionBytes
		topics[s.topic] = append(topics[s.topic], p)
		names[s.topicID], ids[s.topic] = s.topic, s.topicID
	}
	for name, partitions := range topics {
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: name, TopicID: ids[name], Partitions: partitions})
	}
	response, err := request.RequestWith(ctx, m.client.Broker(int(leader)))
	if err != nil {
		return
	}
	for _, fetched := range response.Topics {
		if fetched.Topic == "" {
			fetched.Topic = names[fetched.TopicID]
		}
		for _, p := range fetched.Partitions {
			if s, asked := spans[partition{fetched.Topic, p.Partition}]; asked {
				m.learn(s, p)
			}
		}
	}
}

func (m *markers) learn(s span, fetched kmsg.FetchResponseTopicPartition) {
	switch {
	case fetched.ErrorCode == kerr.TopicAuthorizationFailed.Code:
		m.refused.Add(s.topic, true, retryRefusedAfter)
	case fetched.ErrorCode != 0:
		return
	case len(fetched.RecordBatches) > 0:
		m.known.Add(s, min(firstMessage(s.from, fetched), s.end), rememberFor)
	case fetched.LastStableOffset <= s.from:
		// A transaction is open at or before this offset, so the broker shows nothing yet.
		m.known.Add(s, s.from, recheckOpenAfter)
	}
}

// firstMessage returns the first offset, at or after from, that is not shown to be a marker or part of an aborted transaction.
// It reads only the headers of batches, so no message is unpacked.
func firstMessage(from int64, fetched kmsg.FetchResponseTopicPartition) int64 {
	const offsetAndLength = 12 // The bytes of a batch that its length leaves out.
	aborted := fetched.AbortedTransactions
	for rest := fetched.RecordBatches; len(rest) > 0; {
		var batch kmsg.RecordBatch
		if batch.ReadFrom(rest) != nil || batch.Magic != 2 || batch.Length <= 0 || int(batch.Length) > len(rest)-offsetAndLength {
			break // It is cut short, or older than transactions.
		}
		rest = rest[offsetAndLength+int(batch.Length):]
		includesBatch := func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
			return t.ProducerID == batch.ProducerID && t.FirstOffset <= batch.FirstOffset
		}
		isVoid := batch.Attributes&transactional != 0 && slices.ContainsFunc(aborted, includesBatch)
		if batch.Attributes&control != 0 {
			aborted = slices.DeleteFunc(aborted, includesBatch) // The producer's next batch starts another transaction.
		} else if !isVoid {
			return max(from, batch.FirstOffset)
		}
		from = max(from, batch.FirstOffset+int64(batch.LastOffsetDelta)+1)
	}
	return from
}
