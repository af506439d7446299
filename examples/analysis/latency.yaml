# Fails a revision whose slowest tenth of requests take half a second or more.
# It names no address, so it asks the Prometheus that Evenkeel was installed with.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: latency
spec:
  args:
    - name: namespace
    - name: canary-hash
  metrics:
    - name: latency
      initialDelay: 1m
      interval: 30s
      count: 2
      successCondition: result[0] < 0.5
      provider:
        prometheus:
          query: |
            histogram_quantile(0.9, sum by (le) (
              rate(http_request_duration_seconds_bucket{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.canary-hash}}"}[1m])
            ))
