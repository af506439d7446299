metadata: {name: plain}
spec:
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: |
          sum(rate(requests_total{path=~"/a\\.b"}[1m])) # One's "own"
            / 2
        threshold: "100.50"
        activationThreshold: "5.5"
---
metadata: {name: same-server, namespace: mail}
spec:
  minReplicaCount: 1
  triggers:
    - {type: prometheus, metricType: Value, metadata: {serverAddress: "http://prometheus.monitoring:9090/", query: latency, threshold: "2e-1", ignoreNullValues: "false", timeout: "1000"}}
---
metadata: {name: tenants}
spec:
  triggers:
    - {type: prometheus, metadata: {serverAddress: "https://reader:hunter2@mimir.example.com/prometheus", query: a, threshold: "1", customHeaders: "X-Scope-OrgID=shop, X-Key=hunter2", unsafeSsl: "true"}}
    - {type: prometheus, authenticationRef: {name: token}, metadata: {serverAddress: "https://thanos.example.com", query: b, threshold: "1", authModes: "bearer, tls"}}
    - {type: prometheus, metadata: {serverAddress: "https://thanos.example.com", query: c, threshold: "1", authModes: custom, customAuthHeader: X-Auth, customAuthValue: hunter2}}
    - {type: prometheus, metadata: {serverAddress: "https://thanos.example.com", query: d, threshold: "1", authModes: basic, username: hunter2}}
    - {type: prometheus, authenticationRef: {name: aws}, metadata: {serverAddress: "https://aps.example.com/workspaces/a", query: e, threshold: "1", awsRegion: eu-west-1}}
---
kind: TriggerAuthentication
metadata: {name: token}
spec:
  secretTargetRef: [{parameter: cert, name: thanos, key: crt}, {parameter: key, name: thanos, key: key}]
  hashiCorpVault: {credential: {token: hunter2}, secrets: [{parameter: bearerToken, key: token, path: thanos}]}
---
kind: TriggerAuthentication
metadata: {name: aws}
spec: {podIdentity: {provider: aws, roleArn: "arn:aws:iam::123456789012:role/reader"}}
---
kind: ClusterTriggerAuthentication
metadata: {name: google}
spec: {podIdentity: {provider: gcp}}
---
metadata: {name: lost}
spec:
  triggers:
    - type: prometheus
      authenticationRef: {kind: ClusterTriggerAuthentication, name: google}
      metadata: {serverAddress: "http://prometheus:9090?key=hunter2", query: a, threshold: "1", namespace: shop, queryParameters: key=hunter2}
    - {type: prometheus, metadata: {serverAddress: "http://prometheus:9090", threshold: NaN}}
