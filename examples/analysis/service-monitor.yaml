# Scrapes the pods behind every Service that has the label app: web, and copies each pod's revision on to its series.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  endpoints:
    - port: http
      interval: 15s
  podTargetLabels:
    - rollouts-pod-template-hash
