metadata: {name: default-account}
spec:
  triggers:
    - {type: nats-jetstream, metadata: {natsServerMonitoringEndpoint: "nats.bus:8222", account: $G, stream: orders, consumer: billing, useHttps: "true"}}
---
metadata: {name: two-accounts}
spec:
  triggers:
    - {type: nats-jetstream, metadata: {natsServerMonitoringEndpoint: "nats.bus:8222", account: A, stream: a, consumer: c, lagThreshold: "4", activationLagThreshold: "2"}}
    - {type: nats-jetstream, metadata: {natsServerMonitoringEndpoint: "nats.bus:8222", account: B, stream: a, consumer: c}}
