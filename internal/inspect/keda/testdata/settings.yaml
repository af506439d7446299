metadata: {name: defaults}
spec:
  advanced: {scalingModifiers: {}}
  triggers: [{type: redis, metadata: {address: "redis.shop:6379", listName: jobs}}]
---
metadata: {name: all-carried-over}
spec:
  minReplicaCount: 0
  maxReplicaCount: 20
  cooldownPeriod: 90
  fallback: {failureThreshold: 3, replicas: 30, behavior: currentReplicasIfHigher}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: {stabilizationWindowSeconds: 0, selectPolicy: Min, tolerance: 0.05, policies: [{type: Pods, value: 4, periodSeconds: 60}, {type: Percent, value: 100, periodSeconds: 15}]}
        scaleDown: {stabilizationWindowSeconds: 600, tolerance: 200m}
  triggers:
    - {type: redis, name: "Mail (urgent)", metadata: {address: "redis.shop:6379", listName: a}}
    - {type: redis, name: mail-urgent, metadata: {address: "redis.shop:6379", listName: b}}
---
metadata:
  name: harmless
  annotations: {scaledobject.keda.sh/transfer-hpa-ownership: "true", example.com/owner: shop, autoscaling.keda.sh/paused: "false"}
spec:
  minReplicaCount: 2
  pollingInterval: 5
  cooldownPeriod: 60
  initialCooldownPeriod: 60
  fallback: {failureThreshold: 3, replicas: 6}
  advanced: {restoreToOriginalReplicaCount: true, horizontalPodAutoscalerConfig: {name: mine}}
  triggers: [{type: redis, useCachedMetrics: true, metadata: {address: "redis.shop:6379", listName: jobs}}]
---
metadata: {name: lost, annotations: {autoscaling.keda.sh/novelty: "1"}}
spec:
  minReplicaCount: 3
  idleReplicaCount: 0
  novelty: 1
  fallback: {failureThreshold: 3, replicas: 6, behavior: currentReplicasIfLower}
  advanced: {scalingModifiers: {formula: a + b, target: "2"}, horizontalPodAutoscalerConfig: {behavior: {scaleUp: {novelty: 1}}}}
  triggers:
    - {type: redis, novelty: 1, authenticationRef: {name: gone}, metadata: {address: "redis.shop:6379", listName: jobs, apiKey: hunter2}}
    - {type: redis, metricType: Value, metadata: {address: "redis.shop:6379", listName: jobs}}
    - {type: datadog, metadata: {apiKey: hunter2}}
---
metadata: {name: idle-at-zero}
spec:
  minReplicaCount: 1
  idleReplicaCount: 0
  fallback: {failureThreshold: 3, replicas: 6, behavior: currentReplicas}
  triggers: [{type: redis, metadata: {address: "redis.shop:6379", listName: jobs}}]
---
metadata: {name: never-down}
spec:
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {selectPolicy: Disabled}}}}
  triggers: [{type: redis, metadata: {address: "redis.shop:6379", listName: jobs}}]
---
metadata: {name: paused, annotations: {autoscaling.keda.sh/paused: "true", autoscaling.keda.sh/paused-scale-in: "true"}}
spec: {triggers: [{type: redis, metadata: {address: "redis.shop:6379", listName: jobs}}]}
---
metadata: {name: paused-at-a-size, annotations: {autoscaling.keda.sh/paused-replicas: "0", autoscaling.keda.sh/force-activation: "true"}}
spec: {triggers: [{type: redis, metadata: {address: "redis.shop:6379", listName: jobs}}]}
---
metadata: {name: must-not-wake, annotations: {autoscaling.keda.sh/paused-scale-out: "true"}}
spec: {triggers: [{type: redis, metadata: {address: "redis.shop:6379", listName: jobs}}]}
---
metadata: {name: refused}
spec:
  minReplicaCount: 5
  maxReplicaCount: 2
  triggers: [{type: redis, metadata: {address: "redis.shop:6379", listName: jobs}}]
---
metadata: {name: huge-tolerance}
spec:
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleUp: {tolerance: "1e999999999"}}}}
  triggers: [{type: redis, metadata: {address: "redis.shop:6379", listName: jobs}}]
---
metadata: {name: no-triggers}
spec: {}
---
metadata: {name: malformed}
spec: {triggers: none}
