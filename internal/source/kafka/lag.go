package kafka

import (
	"errors"
	"fmt"

	"evenkeel.dev/evenkeel/internal/source"
)

// observation is what the brokers said of a batch's topics and groups. Its errors are worded for users.
type observation struct {
	err          error // Set if the cluster could not be asked at all.
	topics       map[string]topic
	groups       map[string]group
	starts, ends map[partition]offset
}

type partition struct {
	topic string
	index int32
}

type topic struct {
	id      [16]byte
	leaders []int32 // By partition.
	err     error
}

type group struct {
	commits map[partition]offset
	err     error
}

type offset struct {
	at  int64
	err error
}

// span is the offsets of one partition that a group has yet to commit: from is the first, and end is one past the last.
type span struct {
	partition
	topicID   [16]byte
	leader    int32
	from, end int64
}

// backlog has a span for each partition of a topic.
type backlog []span

func (b backlog) lag() (total int64) {
	for _, s := range b {
		total += s.end - s.from
	}
	return total
}

// backlog fails if any partition is in doubt, because a part of the sum would pass for less work.
func (o observation) backlog(question source.Question) (backlog, error) {
	topic, group := o.topics[question.Queue], o.groups[question.Consumer]
	switch {
	case o.err != nil:
		return nil, o.err
	case topic.err != nil:
		return nil, fmt.Errorf("topic %q: %w", question.Queue, topic.err)
	case group.err != nil:
		return nil, fmt.Errorf("consumer group %q: %w", question.Consumer, group.err)
	}
	spans := make(backlog, len(topic.leaders))
	for i, leader := range topic.leaders {
		p := partition{question.Queue, int32(i)}
		from, end, err := o.uncommitted(p, group.commits[p])
		if err != nil {
			return nil, fmt.Errorf("partition %d of topic %q: %w", i, question.Queue, err)
		}
		spans[i] = span{partition: p, topicID: topic.id, leader: leader, from: from, end: end}
	}
	return spans, nil
}

// uncommitted starts at the oldest message that is kept if the commit is older, or if there is none.
// So a new group has work, and so has a misspelt one, which never reads as caught up.
func (o observation) uncommitted(p partition, commit offset) (from, end int64, err error) {
	first, last := o.starts[p], o.ends[p]
	for _, read := range []offset{last, first, commit} {
		if read.err != nil {
			return 0, 0, read.err
		}
	}
	if commit.at > last.at {
		return 0, 0, errors.New("the group's offset is past its end, as when a topic is made anew; run a consumer, or reset the group's offsets")
	}
	// The start and the end are read side by side, so retention may have moved the start past this end.
	return min(max(commit.at, first.at), last.at), last.at, nil
}
