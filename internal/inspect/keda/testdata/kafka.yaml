metadata: {name: plain}
spec:
  triggers:
    - {type: kafka, metadata: {bootstrapServers: "kafka-0.bus:9092, kafka-1.bus:9092", topic: orders, consumerGroup: billing, allowIdleConsumers: "false", version: 3.0.0}}
    - type: apache-kafka
      metadata: {bootstrapServers: "kafka-0.bus:9092,kafka-1.bus:9092", topic: refunds, consumerGroup: billing, lagThreshold: "50", activationLagThreshold: "3", offsetResetPolicy: earliest}
---
metadata: {name: logins}
spec:
  triggers:
    - {type: kafka, metadata: {bootstrapServers: "bus.example.com:9093", topic: a, consumerGroup: g, tls: enable, sasl: scram_sha512, username: reader, passwordFromEnv: PASSWORD}}
    - {type: kafka, metadata: {bootstrapServers: "msk.example.com:9098", topic: b, consumerGroup: g, tls: enable, sasl: oauthbearer, saslTokenProvider: aws_msk_iam, awsRegion: eu-west-1}}
    - {type: kafka, authenticationRef: {name: kafka}, metadata: {bootstrapServers: "bus.example.com:9093", topic: c, consumerGroup: g}}
---
kind: TriggerAuthentication
metadata: {name: kafka}
spec:
  secretTargetRef:
    - {parameter: sasl, name: kafka, key: sasl}
    - {parameter: username, name: kafka, key: username}
    - {parameter: password, name: kafka, key: password}
    - {parameter: tls, name: kafka, key: tls}
    - {parameter: ca, name: kafka, key: ca}
---
metadata: {name: lost}
spec:
  triggers:
    - type: kafka
      metadata:
        {bootstrapServers: "kafka-0.bus:9092,kafka-1.bus:9092", topic: a, consumerGroup: g, allowIdleConsumers: "true", excludePersistentLag: "true",
         limitToPartitionsWithLag: "true", ensureEvenDistributionOfPartitions: "yes", partitionLimitation: "1,2", scaleToZeroOnInvalidOffset: "true"}
    - {type: kafka, metadata: {bootstrapServers: "kafka.bus:9092", consumerGroup: g, sasl: gssapi}}
    - {type: apache-kafka, metadata: {bootstrapServers: "kafka.bus:9092", topic: "a,b", consumerGroupFromEnv: GROUP}}
