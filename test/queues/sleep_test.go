package queues_test

import (
	"testing"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/kafka/kafkatest"
	"evenkeel.dev/evenkeel/test/harness"
)

func TestAListSleepsAndWakesItsWorker(t *testing.T) {
	t.Parallel()
	server, settings := startRedis(t)
	must(t, server.SetList("work", 30))
	worker := deploy(t, sleepy, asking(offer(t, settings), source.Question{})) // The list has the metric's name.
	harness.Eventually(t, worker.Wants(3))
	must(t, server.SetList("work", 0))
	worker.AwaitEvent("Slept", "idle for 3s")
	must(t, worker.Wants(0)())

	must(t, server.SetList("work", 55))
	worker.AwaitEvent("Woke", "from zero to 6")
	harness.Eventually(t, worker.Scaling(true))
	must(t, worker.Wants(6)())
}

func TestAWorkerThatHoldsAMessageStaysAwake(t *testing.T) {
	t.Parallel()
	server, settings := startRedis(t)
	must(t, server.Fill("jobs", 2, 0))
	held, err := server.Take("jobs", 1)
	must(t, err)
	// Two messages are not enough to wake it.
	worker := deploy(t, sleepy, asking(offer(t, settings), askRedis("jobs")), harness.Keys{"queue.work.evenkeel.dev/wakeAbove": "5"})
	harness.Eventually(t, worker.Scaling(true))
	harness.Consistently(t, holds, worker.Wants(1))
	must(t, server.Acknowledge("jobs", held...))
	harness.Eventually(t, worker.Wants(0))
}

func TestATopicGetsNoMorePodsThanPartitions(t *testing.T) {
	t.Parallel()
	server, settings := startKafka(t)
	must(t, server.Fill("orders", 90, 0))
	worker := deploy(t, sleepy, asking(offer(t, settings), kafkatest.Ask("orders")))
	harness.Eventually(t, worker.Wants(kafkatest.Partitions))
	harness.Consistently(t, holds, worker.Wants(kafkatest.Partitions))
	must(t, server.Drain("orders"))
	harness.Eventually(t, worker.Wants(0))

	must(t, server.Put("orders", 90))
	harness.Eventually(t, worker.Wants(kafkatest.Partitions))
}

func TestRowsSleepAndWakeTheirWorker(t *testing.T) {
	t.Parallel()
	server, settings := startPostgres(t)
	must(t, server.Fill("jobs", 0, 0))
	worker := deploy(t, sleepy, asking(offer(t, settings), source.Question{Text: "SELECT max(id) FROM jobs"}))
	worker.AwaitEvent("MetricUnknown", "NULL")
	worker.Annotate(harness.Keys{"sql.work.evenkeel.dev/onEmpty": "zero"})
	harness.Eventually(t, worker.Wants(0))
	must(t, server.Exec("INSERT INTO jobs VALUES (40)"))
	worker.AwaitEvent("Woke", "from zero to 4")
}
