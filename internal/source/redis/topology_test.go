package redis_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/redis"
	"evenkeel.dev/evenkeel/internal/source/redis/redistest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

func hostAndPort(t *testing.T, address string) (host, port string) {
	t.Helper()
	host, port, err := net.SplitHostPort(address)
	sourcetest.Must(t, err)
	return host, port
}

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := sourcetest.FreeAddress()
	sourcetest.Must(t, err)
	return address
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	primary := start(t, sourcetest.Options{}, "--repl-diskless-sync-delay", "0")
	host, primaryPort := hostAndPort(t, primary.Address())
	replica := start(t, sourcetest.Options{}, "--replicaof", host, primaryPort)
	sourcetest.Must(t, primary.SetList("jobs", 2))
	sourcetest.Eventually(t, func() error { return replica.Admin.LIndex(t.Context(), "jobs", 0).Err() })

	address := freeAddress(t)
	_, port := hostAndPort(t, address)
	settings := fmt.Sprintf("bind %s\nport %s\nrequirepass sesame\nsentinel monitor shop %[1]s %[3]s 1\n", host, port, primaryPort)
	admin := goredis.NewSentinelClient(&goredis.Options{Addr: address, Password: "sesame"})
	defer admin.Close()
	sentinel := sourcetest.Process{
		Command: []string{"redis-server", sourcetest.SecretFile(t, settings), "--sentinel"}, Dir: t.TempDir(),
		Ready: func(ctx context.Context) error { return admin.Ping(ctx).Err() },
	}
	sourcetest.Must(t, sentinel.Start())
	defer sentinel.Kill()

	jobs, passwordFile := source.Question{Queue: "jobs"}, sourcetest.SecretFile(t, "wrong")
	through := func(masterName string) source.Source {
		// The first Sentinel is down.
		return sourcetest.Open(t, redis.Config{Sentinel: &redis.Sentinel{Addresses: []string{freeAddress(t), address}, MasterName: masterName, PasswordFile: passwordFile}})
	}
	s := through("shop")
	sourcetest.Fails(t, s, jobs, "primary shop: the username or password is missing or wrong")
	sourcetest.Rotate(t, passwordFile, "sesame")
	sourcetest.Await(t, s, jobs, 2, 0)
	sourcetest.Fails(t, through("other"), jobs, "primary other: the Sentinels know no such masterName")

	sourcetest.Eventually(t, func() error { return admin.Failover(t.Context(), "shop").Err() })
	sourcetest.Eventually(t, func() error { return replica.SetList("jobs", 5) }) // Only a primary takes writes.
	sourcetest.Await(t, s, jobs, 5, 0)
}

func TestCluster(t *testing.T) {
	t.Parallel()
	// The keys b and a are in slots 3300 and 15495.
	low, _ := startNode(t, 0, 8191)
	high, busPort := startNode(t, 8192, 16383)
	host, port := hostAndPort(t, high.Address())
	do(t, low, "CLUSTER", "MEET", host, port, busPort)
	sourcetest.Eventually(t, func() error { return errors.Join(low.SetList("b", 2), high.SetList("a", 0)) }) // Until the nodes have met.
	sourcetest.Must(t, high.Fill("a", 3, 1))

	config := redis.Config{Username: sourcetest.Username, PasswordFile: sourcetest.SecretFile(t, "sesame"), Address: low.Address()}
	list, stream := source.Question{Queue: "b"}, ofGroup("a")
	sourcetest.Fails(t, sourcetest.Open(t, config), stream, "is a node of a Redis Cluster; the source needs cluster.addresses")

	config.Address, config.Cluster = "", &redis.Cluster{Addresses: []string{low.Address()}}
	s := sourcetest.Open(t, config)
	answers := sourcetest.ReadAll(s, list, stream)
	sourcetest.Must(t, errors.Join(sourcetest.Check(answers[0], 2, 0), sourcetest.Check(answers[1], 3, 1)))

	high.Kill()
	answers = sourcetest.ReadAll(s, list, stream)
	if err := sourcetest.Check(answers[0], 2, 0); err != nil || answers[1].Err == nil {
		t.Errorf("with one node down, got %+v, want only its key to fail", answers)
	}
}

func startNode(t *testing.T, firstSlot, lastSlot int) (node *redistest.Server, busPort string) {
	t.Helper()
	_, busPort = hostAndPort(t, freeAddress(t))
	node = start(t, sourcetest.Options{Password: "sesame"}, "--cluster-enabled", "yes", "--cluster-port", busPort, "--cluster-node-timeout", "60000")
	do(t, node, "CLUSTER", "ADDSLOTSRANGE", firstSlot, lastSlot)
	return node, busPort
}
