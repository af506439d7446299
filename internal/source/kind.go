package source

// Family is the sort of question that a source answers. It is also the first label of the keys that ask one.
type Family string

// The families.
const (
	Prometheus Family = "prometheus"
	Queue      Family = "queue"
	SQL        Family = "sql"
)

// Consumers says whether a broker's questions name a consumer group.
type Consumers int

// A broker without consumer groups has NoConsumers.
const (
	NoConsumers Consumers = iota
	OptionalConsumer
	RequiredConsumer
)

// Kind is a kind of server, and what it can be asked.
type Kind struct {
	// Name is as users know it, like "Kafka".
	Name      string
	Family    Family
	Consumers Consumers
}

// Config is how to reach one server. It names files, so it must never be filled from anything that a tenant wrote.
type Config interface {
	// Validate names the first setting that is wrong. It reads no files.
	Validate() error
	// Open is for a Config that is valid.
	Open() Source
}

// Entry is all that the administrator says of one source.
type Entry struct {
	Kind   Kind
	Config Config
	// Namespaces are those whose workloads may use it. With none, all may.
	Namespaces []string
}
