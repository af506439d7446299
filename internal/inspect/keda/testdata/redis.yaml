metadata: {name: lists}
spec:
  scaleTargetRef: {name: worker, envSourceContainerName: app}
  triggers:
    - {type: redis, metadata: {addressFromEnv: ADDRESS, passwordFromEnv: PASSWORD, listName: "jobs:high", listLength: "20", activationListLength: "2"}}
    - {type: redis, metadata: {host: redis.shop, port: "6379", passwordFromEnv: INLINE, listName: same-server}}
    - {type: redis, metadata: {address: "redis.shop:6379", databaseIndex: "3", enableTLS: "true", username: reader, listName: other-database}}
    - {type: redis-cluster, metadata: {hosts: "a.cache, b.cache", ports: "7000,7001", listName: a}}
    - {type: redis-sentinel, metadata: {addresses: "a.cache:26379,b.cache:26379", sentinelMaster: main, sentinelPasswordFromEnv: PASSWORD, listName: a}}
---
metadata: {name: addresses-not-read}
spec:
  scaleTargetRef: {name: worker, envSourceContainerName: app}
  triggers:
    - {type: redis, metadata: {addressFromEnv: COMPOSED, listName: a}}
    - {type: redis, metadata: {addressFromEnv: CONFIGURED, listName: b}}
    - {type: redis, authenticationRef: {name: by-variable}, metadata: {listName: c}}
---
kind: TriggerAuthentication
metadata: {name: by-variable}
spec: {env: [{parameter: address, name: ADDRESS, containerName: sidecar}]}
---
kind: Deployment
metadata: {name: worker}
spec:
  template:
    spec:
      containers:
        - {name: sidecar, env: [{name: ADDRESS, value: "redis://:hunter2@other.shop:6379"}]}
        - name: app
          env:
            - {name: ADDRESS, value: "redis.shop:6379"}
            - {name: INLINE, value: hunter2}
            - {name: COMPOSED, value: "$(HOST):6379"}
            - {name: CONFIGURED, valueFrom: {configMapKeyRef: {name: cache, key: address}}}
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: cache, key: password}}}
---
metadata: {name: streams}
spec:
  triggers:
    - {type: redis-streams, metadata: {address: "10.0.0.1:6379", stream: a, consumerGroup: g, lagCount: "8", activationLagCount: "1", pendingEntriesCount: "3"}}
    - {type: redis-cluster-streams, metadata: {addresses: "a.cache:7000,b.cache:7001", stream: b, streamLength: "50"}}
---
metadata: {name: lost}
spec:
  triggers:
    - {type: redis-sentinel-streams, metadata: {addresses: "a.cache:26379", sentinelMaster: main, stream: a, consumerGroup: g, pendingEntriesCount: "10"}}
    - {type: redis-cluster, metadata: {addresses: "a.cache:7000", databaseIndex: "1", listName: a}}
    - {type: redis, metadata: {address: "redis.shop:6379", username: "a\u202eb", listName: a}}
