package keda

import (
	"cmp"
	"strings"

	"evenkeel.dev/evenkeel/internal/source/kafka"
)

func (g *trigger) kafka() {
	topic := g.get("topic")
	if name := g.text(topic); !topic.hidden && (name == "" || strings.Contains(name, ",")) {
		g.drop(topic.field, "must name one topic. Write a queue metric for each that the group reads")
	}
	g.onlyIf("allowIdleConsumers", false, "there are never more pods than partitions")
	g.onlyIf("excludePersistentLag", false, "the lag of a partition that is stuck counts too")
	g.onlyIf("limitToPartitionsWithLag", false, "the limit is the number of all partitions")
	g.onlyIf("ensureEvenDistributionOfPartitions", false, "the size need not divide the number of partitions")
	// With no policy KEDA takes "latest", so this is said even of a trigger that has none.
	if policy := g.get("offsetResetPolicy"); policy.value != "earliest" {
		g.note(policy.field, "is in effect earliest: until the group commits in a partition, all that the partition holds counts as lag")
	}
	g.leaveOut("scaleToZeroOnInvalidOffset", "a partition with no commit keeps the workload awake only if it holds messages")
	g.leaveOut("version", "the brokers are asked for theirs")
	g.add(metric{
		subject: "queue", fields: map[string]parameter{"queue": topic, "consumer": g.required("consumerGroup")}, source: g.kafkaSource(),
		target: g.number("lagThreshold", "10"), wakeAbove: g.number("activationLagThreshold", "0"),
	})
}

func (g *trigger) kafkaSource() *draft {
	var c kafka.Config
	d := g.draft("kafka", &c)
	c.Brokers = d.addresses("brokers", g.get("bootstrapServers"))
	c.TLS = d.tls(d.switchedTLS())
	c.SASL = d.kafkaLogin()
	return d
}

func (d *draft) kafkaLogin() *kafka.SASL {
	mode := d.get("sasl")
	name := cmp.Or(strings.TrimSpace(mode.value), "none")
	if name == "oauthbearer" && d.get("saslTokenProvider").value == "aws_msk_iam" {
		name = "aws_msk_iam"
	}
	mechanism := map[string]string{"plaintext": kafka.Plain, "scram_sha256": kafka.ScramSHA256, "scram_sha512": kafka.ScramSHA512}[name]
	switch {
	case mode.hidden:
		mechanism = d.blank("sasl.mechanism (PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512)", mode)
	case name == "none":
		return nil
	case name == "aws_msk_iam":
		return &kafka.SASL{Mechanism: kafka.MSKIAM, AWS: d.aws()}
	case mechanism == "":
		d.drop(mode.field, "has no equivalent but for plaintext, scram_sha256, scram_sha512 and AWS's IAM")
		return nil
	}
	sasl := &kafka.SASL{Mechanism: mechanism, Username: d.needed("sasl.username", d.get("username"))}
	d.password(&sasl.PasswordFile, "password", d.get("password"))
	return sasl
}
