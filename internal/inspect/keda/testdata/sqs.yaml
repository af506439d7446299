metadata: {name: queues}
spec:
  triggers:
    - {type: aws-sqs-queue, metadata: {queueURL: "https://sqs.eu-west-1.amazonaws.com/012345678901/mail.fifo", awsRegion: eu-west-1, identityOwner: operator, scaleOnInFlight: "true"}}
    - type: aws-sqs-queue
      authenticationRef: {kind: ClusterTriggerAuthentication, name: keys}
      metadata: {queueURL: mail, awsRegion: us-east-1, awsEndpoint: "http://sqs.test:9324", queueLength: "30", activationQueueLength: "4"}
---
kind: ClusterTriggerAuthentication
metadata: {name: keys}
spec: {secretTargetRef: [{parameter: awsAccessKeyID, name: aws, key: id}, {parameter: awsSecretAccessKey, name: aws, key: secret}]}
---
metadata: {name: lost}
spec:
  triggers:
    - {type: aws-sqs-queue, metadata: {queueURL: "https://sqs.eu-west-1.amazonaws.com/012345678901/mail", awsRegion: eu-west-1, scaleOnInFlight: "false", scaleOnDelayed: "true"}}
    - {type: aws-sqs-queue, metadata: {queueURLFromEnv: QUEUE, awsRegion: eu-west-1}}
