metadata: {name: office}
spec:
  triggers: [{type: cron, metadata: {timezone: Europe/Berlin, start: 0 8 * * 1-5, end: 30 18 * * MON-FRI, desiredReplicas: "5"}}]
---
metadata: {name: nights-with-cpu}
spec:
  cooldownPeriod: 600
  triggers:
    - {type: cron, name: night, metadata: {timezone: Asia/Kolkata, start: 0 22 * * *, end: 0 6 * * *, desiredReplicas: "1"}}
    - {type: cpu, metricType: Utilization, metadata: {value: "80"}}
---
metadata: {name: within-bounds}
spec:
  minReplicaCount: 3
  maxReplicaCount: 10
  triggers:
    - {type: cron, name: week, metadata: {timezone: UTC, start: 0 8 * * 1, end: 0 18 * * 5, desiredReplicas: "2"}}
    - {type: cron, name: weekend, metadata: {timezone: UTC, start: "0 9 * * 0,6", end: "0 0 * * 0,1", desiredReplicas: "50"}}
---
metadata: {name: inexpressible}
spec:
  triggers:
    - {type: cron, metadata: {timezone: UTC, start: 0 8 1 * *, end: 0 9 1 * *, desiredReplicas: "2"}}
    - {type: cron, metadata: {timezone: UTC, start: 0 8 * * 1-5, end: 0 18 * * *, desiredReplicas: "2"}}
    - {type: cron, metadata: {timezone: UTC, start: 0 * * * *, end: 30 * * * *, desiredReplicas: "2"}}
    - {type: cron, metadata: {timezone: UTC, start: "@daily", end: 0 25 * * *, desiredReplicas: "0"}}
---
metadata: {name: slowed}
spec:
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 900}}}}
  triggers: [{type: cron, metadata: {timezone: UTC, start: 0 8 * * *, end: 0 9 * * *, desiredReplicas: "2"}}]
---
metadata: {name: no-such-zone}
spec:
  triggers: [{type: cron, metadata: {timezone: Mars/Olympus, start: 0 8 * * *, end: 0 9 * * *, desiredReplicas: "2"}}]
