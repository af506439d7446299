package queues_test

import (
	"testing"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/kafka/kafkatest"
	"evenkeel.dev/evenkeel/internal/source/nats"
	"evenkeel.dev/evenkeel/internal/source/nats/natstest"
	"evenkeel.dev/evenkeel/internal/source/postgres"
	"evenkeel.dev/evenkeel/internal/source/postgres/postgrestest"
	"evenkeel.dev/evenkeel/internal/source/rabbitmq/rabbitmqtest"
	"evenkeel.dev/evenkeel/internal/source/redis"
	"evenkeel.dev/evenkeel/internal/source/redis/redistest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
	"evenkeel.dev/evenkeel/internal/source/sqs/sqstest"
)

// Each function here starts a server, and returns it with its entry for the chart.

func startRedis(t *testing.T) (*redistest.Server, entry) {
	server, client := start(t, func(options sourcetest.Options) (*redistest.Server, error) { return redistest.Start(options) })
	return server, entry{"redis": redis.Config{Address: client.Address, Username: sourcetest.Username, PasswordFile: client.PasswordFile}}
}

func startPostgres(t *testing.T) (*postgrestest.Server, entry) {
	server, client := start(t, postgrestest.Start)
	return server, entry{"postgres": postgres.Config{
		Address: client.Address, Database: postgrestest.Database, Username: sourcetest.Username, PasswordFile: client.PasswordFile,
	}}
}

func startNATS(t *testing.T) (*natstest.Server, entry) {
	server, client := start(t, natstest.Start)
	return server, entry{"nats": nats.Config{Address: client.Address, Username: sourcetest.Username, PasswordFile: client.PasswordFile}}
}

func startKafka(t *testing.T) (*kafkatest.Server, entry) {
	server, client := start(t, kafkatest.Start)
	return server, entry{"kafka": kafkatest.Config(client)}
}

func startRabbitMQ(t *testing.T) (*rabbitmqtest.Server, entry) {
	server, client := start(t, rabbitmqtest.Start)
	return server, entry{"rabbitmq": rabbitmqtest.Config(client)}
}

func startSQS(t *testing.T) (*sqstest.Server, entry) {
	server, client := start(t, sqstest.Start)
	return server, entry{"sqs": sqstest.Config(client, sourcetest.SecretFile(t, sourcetest.Username))}
}

// These return the question about a queue that Fill made.

func askRedis(name string) source.Question {
	return source.Question{Queue: name, Consumer: redistest.Group}
}

func askNATS(name string) source.Question {
	return source.Question{Queue: name, Consumer: natstest.Consumer}
}

func askPostgres(name string) source.Question { return source.Question{Text: postgrestest.Count(name)} }
