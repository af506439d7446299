package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel.dev/evenkeel/internal/source"
)

// In place of a time, these ask ListOffsets for the ends of a partition.
const (
	latest   = -1
	earliest = -2
)

var errLeftOut = errors.New("the broker left it out of its answer")

// observe takes one request for metadata, and then at most three for each broker, however many questions there are.
//
// Topics and offsets are not listed with kadm, which fails them all if the user may not describe one.
func (c *cluster) observe(ctx context.Context, questions []source.Question) (seen observation) {
	if len(questions) == 0 {
		return seen // A request for no topics would list them all.
	}
	topics, groups := map[string]bool{}, map[string]bool{}
	for _, question := range questions {
		topics[question.Queue], groups[question.Consumer] = true, true
	}
	if seen.topics, seen.err = c.topics(ctx, slices.Sorted(maps.Keys(topics))); seen.err != nil {
		return seen
	}
	// Commits are read before the ends, or a busy consumer would seem to be past the end.
	seen.groups = c.groups(ctx, slices.Sorted(maps.Keys(groups)))
	var both sync.WaitGroup
	both.Go(func() { seen.starts = c.offsets(ctx, seen.topics, earliest) })
	both.Go(func() { seen.ends = c.offsets(ctx, seen.topics, latest) })
	both.Wait()
	return seen
}

func (c *cluster) topics(ctx context.Context, names []string) (map[string]topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	topics := map[string]topic{}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		topics[name] = topic{err: errLeftOut}
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, c.describe(err)
	}
	for _, listed := range response.Topics {
		if listed.Topic != nil {
			topics[*listed.Topic] = c.topic(listed)
		}
	}
	return topics, nil
}

func (c *cluster) topic(listed kmsg.MetadataResponseTopic) topic {
	if err := kerr.ErrorForCode(listed.ErrorCode); err != nil {
		return topic{err: c.describe(err)}
	}
	if len(listed.Partitions) == 0 {
		return topic{err: errors.New("it has no partitions yet")}
	}
	slices.SortFunc(listed.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	found := topic{id: listed.TopicID}
	for _, p := range listed.Partitions {
		if p.Leader < 0 {
			return topic{err: errors.New("one of its partitions has no leader")}
		}
		found.leaders = append(found.leaders, p.Leader)
	}
	return found
}

func (c *cluster) groups(ctx context.Context, names []string) map[string]group {
	fetched := kadm.NewClient(c.client).FetchManyOffsets(ctx, names...)
	groups := map[string]group{}
	for _, name := range names {
		response, answered := fetched[name]
		switch {
		case !answered:
			groups[name] = group{err: errLeftOut}
		case response.Err != nil && !errors.Is(response.Err, kerr.GroupIDNotFound): // A group exists only once it has run.
			groups[name] = group{err: c.describe(response.Err)}
		default:
			commits := map[partition]offset{}
			response.Fetched.Each(func(commit kadm.OffsetResponse) {
				commits[partition{commit.Topic, commit.Partition}] = c.offset(commit.At, commit.Err)
			})
			groups[name] = group{commits: commits}
		}
	}
	return groups
}

// offsets has an entry for every partition of the topics. The latest offset includes transactions that are still open.
func (c *cluster) offsets(ctx context.Context, topics map[string]topic, which int64) map[partition]offset {
	request := kmsg.NewPtrListOffsetsRequest()
	request.TimeoutMillis = 0 // The client would wait this much longer than brokerTimeout.
	offsets := map[partition]offset{}
	for name, topic := range topics {
		asked := kmsg.ListOffsetsRequestTopic{Topic: name}
		for i := range int32(len(topic.leaders)) {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = i, which
			asked.Partitions = append(asked.Partitions, p)
			offsets[partition{name, i}] = offset{err: errLeftOut}
		}
		if topic.err == nil {
			request.Topics = append(request.Topics, asked)
		}
	}
	if len(request.Topics) == 0 {
		return offsets
	}
	for _, shard := range c.client.RequestSharded(ctx, request) {
		if response, ok := shard.Resp.(*kmsg.ListOffsetsResponse); ok && shard.Err == nil {
			c.recordOffsets(offsets, response)
			continue
		}
		for _, asked := range shard.Req.(*kmsg.ListOffsetsRequest).Topics {
			for _, p := range asked.Partitions {
				offsets[partition{asked.Topic, p.Partition}] = c.offset(0, cmp.Or(shard.Err, errLeftOut))
			}
		}
	}
	return offsets
}

func (c *cluster) recordOffsets(offsets map[partition]offset, response *kmsg.ListOffsetsResponse) {
	for _, listed := range response.Topics {
		for _, p := range listed.Partitions {
			err := kerr.ErrorForCode(p.ErrorCode)
			if err == nil && p.Offset < 0 {
				err = kerr.OffsetNotAvailable
			}
			offsets[partition{listed.Topic, p.Partition}] = c.offset(p.Offset, err)
		}
	}
}

func (c *cluster) offset(at int64, err error) offset {
	if err != nil {
		return offset{err: c.describe(err)}
	}
	return offset{at: at}
}
