package queues_test

import (
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/kafka/kafkatest"
	"evenkeel.dev/evenkeel/internal/source/rabbitmq/rabbitmqtest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
	"evenkeel.dev/evenkeel/internal/source/sqs/sqstest"
	"evenkeel.dev/evenkeel/test/harness"
)

func TestOutage(t *testing.T) {
	t.Parallel()
	t.Run("redis", outage(startRedis, askRedis))
	t.Run("postgres", outage(startPostgres, askPostgres))
	t.Run("nats", outage(startNATS, askNATS))
	t.Run("kafka", outage(startKafka, kafkatest.Ask))
	t.Run("rabbitmq", outage(startRabbitMQ, rabbitmqtest.Ask))
	t.Run("sqs", outage(startSQS, sqstest.Ask))
}

// outage checks that a worker which may sleep keeps its size while its server is dead, and while its queue is missing.
func outage[S sourcetest.Server](start func(*testing.T) (S, entry), ask func(string) source.Question) func(*testing.T) {
	return func(t *testing.T) {
		t.Parallel()
		server, settings := start(t)
		from := offer(t, settings)
		must(t, server.Fill("first", 30, 0))
		worker := deploy(t, sleepy, asking(from, ask("first")))
		harness.Eventually(t, worker.Wants(3))

		server.Kill()
		worker.AwaitEvent("MetricUnknown", "Metric work is unknown", server.Address())
		harness.Eventually(t, worker.Scaling(false))
		harness.Consistently(t, holds, worker.Wants(3))

		worker.Annotate(asking(from, ask("second")))
		must(t, server.Start())
		worker.AwaitEvent("MetricUnknown", "second")
		harness.Consistently(t, holds, worker.Wants(3))

		must(t, server.Fill("second", 20, 0))
		harness.Eventually(t, worker.Wants(2))
		if told := strings.Join(worker.Events(""), "\n"); strings.Contains(told+replica.Log(), password) {
			t.Errorf("the password is in the log or in these Events:\n%s", told)
		}
	}
}
