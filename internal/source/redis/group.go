package redis

import (
	"context"
	"fmt"

	goredis "github.com/redis/go-redis/v9"
)

const (
	// mostCounted is where counting a backlog stops. To count is to fetch the entries, a page at a time.
	mostCounted = 5000
	pageSize    = 100
)

// group is a consumer group, as the server reported it.
type group struct {
	goredis.XInfoGroup
	stream       string
	streamLength int64
}

func findGroup(stream, name string) step {
	return func(ctx context.Context, pipe goredis.Pipeliner) ([]goredis.Cmder, func() outcome) {
		groups, length := pipe.XInfoGroups(ctx, stream), pipe.XLen(ctx, stream)
		return []goredis.Cmder{groups, length}, func() outcome {
			for _, info := range groups.Val() {
				if info.Name == name {
					return outcome{next: group{XInfoGroup: info, stream: stream, streamLength: length.Val()}.checkLag}
				}
			}
			return failed(fmt.Errorf("stream %q has no consumer group %q", stream, name))
		}
	}
}

// checkLag looks for one entry that waits, because the lag that the server reports is not enough. Redis 6 reports none,
// and later ones report none after XDEL. Some count entries that were trimmed unread, which would keep a worker awake for good.
func (g group) checkLag(ctx context.Context, pipe goredis.Pipeliner) ([]goredis.Cmder, func() outcome) {
	first := pipe.XRangeN(ctx, g.stream, "("+g.LastDeliveredID, "+", 1)
	return []goredis.Cmder{first}, func() outcome {
		switch {
		case len(first.Val()) == 0:
			return counted(0, g.Pending)
		case g.Lag > 0:
			return counted(min(g.Lag, g.streamLength), g.Pending)
		}
		return outcome{next: g.countAfter(first.Val()[0].ID, 1)}
	}
}

func (g group) countAfter(id string, soFar int64) step {
	return func(ctx context.Context, pipe goredis.Pipeliner) ([]goredis.Cmder, func() outcome) {
		page := pipe.XRangeN(ctx, g.stream, "("+id, "+", pageSize)
		return []goredis.Cmder{page}, func() outcome {
			entries := page.Val()
			total := soFar + int64(len(entries))
			if len(entries) < pageSize || total >= mostCounted {
				return counted(min(total, mostCounted), g.Pending)
			}
			return outcome{next: g.countAfter(entries[len(entries)-1].ID, total)}
		}
	}
}
