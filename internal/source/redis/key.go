package redis

import (
	"context"
	"errors"
	"fmt"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"evenkeel.dev/evenkeel/internal/source"
)

// processingPrefix marks a consumer as the list to which workers move the items that they take, with LMOVE.
// The server could not tell us: two idle lists look the same as a stream that is missing.
const processingPrefix = "list:"

func begin(question source.Question) outcome {
	processing, isList := processingList(question.Consumer)
	switch {
	case question.Queue == "":
		return failed(errors.New("the queue needs a name, which is the key of a list or a stream"))
	case isList && (processing == "" || processing == question.Queue):
		return failed(fmt.Errorf("the consumer needs the key of a second list after %q", processingPrefix))
	case isList:
		return outcome{next: measureLists(question.Queue, processing)}
	}
	return outcome{next: findType(question.Queue, question.Consumer)}
}

// processingList returns the key that follows the prefix. A stray space must not name another key, which would read as empty.
func processingList(consumer string) (key string, isList bool) {
	word, key, found := strings.Cut(consumer, ":")
	return strings.TrimSpace(key), found && strings.EqualFold(strings.TrimSpace(word)+":", processingPrefix)
}

// measureLists reads the lists in the order in which an item passes through them, so that one on its way is not missed.
func measureLists(queue, processing string) step {
	return func(ctx context.Context, pipe goredis.Pipeliner) ([]goredis.Cmder, func() outcome) {
		waiting, taken := pipe.LLen(ctx, queue), pipe.LLen(ctx, processing)
		return []goredis.Cmder{waiting, taken}, func() outcome { return counted(waiting.Val(), taken.Val()) }
	}
}

func findType(key, group string) step {
	return func(ctx context.Context, pipe goredis.Pipeliner) ([]goredis.Cmder, func() outcome) {
		kind := pipe.Type(ctx, key)
		return []goredis.Cmder{kind}, func() outcome { return byType(kind.Val(), key, group) }
	}
}

func byType(kind, key, group string) outcome {
	switch {
	case kind == "stream" && group != "":
		return outcome{next: findGroup(key, group)}
	case kind == "stream":
		return outcome{next: measure(goredis.Pipeliner.XLen, key)}
	case kind == "list" && group != "":
		return failed(fmt.Errorf("%q is a list, which has no consumer groups; to count a processing list, write the consumer as %q",
			key, processingPrefix+group))
	case kind == "list":
		return outcome{next: measure(goredis.Pipeliner.LLen, key)}
	case kind == "none" && group != "":
		return failed(fmt.Errorf("stream %q does not exist; if it is a list, write the consumer as %q", key, processingPrefix+group))
	case kind == "none":
		return counted(0, 0) // Redis deletes a list with its last item.
	}
	return failed(fmt.Errorf("key %q is a %s, and must be a list or a stream", key, kind))
}

func measure(command func(goredis.Pipeliner, context.Context, string) *goredis.IntCmd, key string) step {
	return func(ctx context.Context, pipe goredis.Pipeliner) ([]goredis.Cmder, func() outcome) {
		length := command(pipe, ctx, key)
		return []goredis.Cmder{length}, func() outcome { return counted(length.Val(), 0) }
	}
}
