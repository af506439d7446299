package catalog

import (
	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/kafka"
	"evenkeel.dev/evenkeel/internal/source/nats"
	"evenkeel.dev/evenkeel/internal/source/postgres"
	"evenkeel.dev/evenkeel/internal/source/prometheus"
	"evenkeel.dev/evenkeel/internal/source/rabbitmq"
	"evenkeel.dev/evenkeel/internal/source/redis"
	"evenkeel.dev/evenkeel/internal/source/sqs"
)

// driver is a kind of source, and a way to make its empty settings.
type driver struct {
	kind   source.Kind
	config func() source.Config
}

// drivers has every kind of source, by its key in the file. A new kind needs a row here, and its settings in the chart's schema.
var drivers = map[string]driver{
	keyPrometheus: driverOf[prometheus.Config]("Prometheus", source.Prometheus, source.NoConsumers),
	"kafka":       driverOf[kafka.Config]("Kafka", source.Queue, source.RequiredConsumer),
	"nats":        driverOf[nats.Config]("NATS", source.Queue, source.RequiredConsumer),
	"postgres":    driverOf[postgres.Config]("PostgreSQL", source.SQL, source.NoConsumers),
	"rabbitmq":    driverOf[rabbitmq.Config]("RabbitMQ", source.Queue, source.NoConsumers),
	"redis":       driverOf[redis.Config]("Redis", source.Queue, source.OptionalConsumer),
	"sqs":         driverOf[sqs.Config]("SQS", source.Queue, source.NoConsumers),
}

func driverOf[C source.Config](name string, family source.Family, consumers source.Consumers) driver {
	return driver{
		kind:   source.Kind{Name: name, Family: family, Consumers: consumers},
		config: func() source.Config { return any(new(C)).(source.Config) }, // A pointer has all the methods of its value.
	}
}
