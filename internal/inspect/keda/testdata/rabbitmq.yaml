metadata: {name: amqp}
spec:
  triggers:
    - {type: rabbitmq, metadata: {host: "amqp://reader:hunter2@rabbitmq.bus:5672/shop", queueName: mail, mode: QueueLength, value: "100.5", activationValue: "2"}}
    - {type: rabbitmq, metadata: {host: "amqps://reader:hunter2@rabbitmq.bus/?heartbeat=5", queueName: old, queueLength: "7"}}
---
metadata: {name: http}
spec:
  triggers:
    - {type: rabbitmq, metadata: {host: "http://reader:hunter2@rabbitmq.bus:15672/shop", queueName: a}}
    - {type: rabbitmq, metadata: {host: "https://reader:hunter2@example.com/rabbit/%2F", queueName: b, timeout: "500"}}
    - {type: rabbitmq, metadata: {host: "https://reader:hunter2@example.com/rabbit//", queueName: c}}
    - {type: rabbitmq, metadata: {host: "https://reader:hunter2@example.com/rabbit/shop", vhostName: mail, queueName: d}}
---
metadata: {name: host-in-a-secret}
spec:
  triggers: [{type: rabbitmq, authenticationRef: {name: rabbit}, metadata: {protocol: http, queueName: a, mode: QueueLength, value: "5"}}]
---
kind: TriggerAuthentication
metadata: {name: rabbit}
spec: {secretTargetRef: [{parameter: host, name: rabbit, key: url}]}
---
metadata: {name: lost}
spec:
  triggers:
    - {type: rabbitmq, metadata: {host: "http://reader:hunter2@rabbitmq.bus:15672/shop", queueName: a, excludeUnacknowledged: "true"}}
    - {type: rabbitmq, metadata: {host: "http://reader:hunter2@rabbitmq.bus:15672/shop", queueName: a, mode: MessageRate, value: "5"}}
    - {type: rabbitmq, metadata: {host: "http://reader:hunter2@rabbitmq.bus:15672/shop", queueName: a.*, useRegex: "true", operation: max}}
