# Fails a revision that answers 1% or more of its requests with a server error.
# It names no address, so it asks the Prometheus that Evenkeel was installed with.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: error-rate
spec:
  args:
    - name: namespace
    - name: canary-hash
  metrics:
    - name: error-rate
      # A rate needs at least two scrapes of the new pods.
      initialDelay: 1m
      interval: 30s
      count: 2
      successCondition: result[0] < 0.01
      provider:
        prometheus:
          # The series of errors does not exist until the first error, so it counts as 0.
          # The series of all requests has no such default: a revision without traffic must not pass.
          query: |
            (
              sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.canary-hash}}", code=~"5.."}[1m]))
              or vector(0)
            )
            /
            sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.canary-hash}}"}[1m]))
