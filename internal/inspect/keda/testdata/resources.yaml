metadata: {name: both}
spec:
  minReplicaCount: 2
  triggers:
    - {type: cpu, metricType: Utilization, metadata: {value: "60"}}
    - {type: memory, metadata: {type: AverageValue, value: 512Mi, containerName: app}}
---
metadata: {name: cannot-wake}
spec:
  scaleTargetRef: {name: web}
  fallback: {failureThreshold: 3, replicas: 6}
  triggers: [{type: cpu, metricType: Utilization, metadata: {value: "60"}}]
---
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: no-requests}]}}}
---
metadata: {name: faults}
spec:
  triggers:
    - {type: cpu, metricType: Utilization, metadata: {value: "60"}}
    - {type: cpu, metricType: Utilization, metadata: {value: "50"}}
    - {type: memory, metadata: {value: "50"}}
    - {type: memory, metricType: Utilization, metadata: {value: "50", containerName: "a: b"}}
