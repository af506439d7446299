# An ordinary Deployment. Each pod is good for about 14 requests a second.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    evenkeel.dev/maxReplicas: "12"
    cpu.evenkeel.dev/targetAverageUtilization: "70"
    release.evenkeel.dev/steps: 25%, analysis error-rate, 50%, pause 10s
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: web:v1
          resources:
            requests: {cpu: 200m}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - port: 80
---
# It names no address, so it asks the Prometheus that Evenkeel was installed with.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: error-rate
spec:
  args:
    - name: canary-hash
  metrics:
    - name: error-rate
      initialDelay: 6s
      interval: 2s
      count: 3
      successCondition: result[0] < 0.05
      provider:
        prometheus:
          query: |
            (sum(rate(http_requests_total{rollouts_pod_template_hash="{{args.canary-hash}}", code="500"}[4s])) or vector(0))
            / sum(rate(http_requests_total{rollouts_pod_template_hash="{{args.canary-hash}}"}[4s]))
