{{- /* The manifests of the type app in app_test.go. */}}
{{- if eq .Kind "Rollout"}}
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
{{- else}}
apiVersion: apps/v1
kind: {{.Kind}}
metadata:
  name: web
  annotations:
    example.com/team: shop
  {{- if .Color}}
    release.evenkeel.dev/config: all
  {{- end}}
  {{- if eq .Strategy "canary"}}
    release.evenkeel.dev/steps: 25%, pause
    release.evenkeel.dev/route: HTTPRoute/web
  {{- else if eq .Strategy "blue-green"}}
    release.evenkeel.dev/blueGreen: web, web-next
    release.evenkeel.dev/autoPromote: "false"
  {{- else if eq .Strategy "half-the-pods"}}
    release.evenkeel.dev/steps: 50%, pause
  {{- else if eq .Strategy "all-pods"}}
    release.evenkeel.dev/steps: 100%, pause
  {{- end}}
  {{- if eq .Autoscaler "Evenkeel"}}
    evenkeel.dev/minReplicas: "4"
    evenkeel.dev/maxReplicas: "8"
    cpu.evenkeel.dev/targetAverageUtilization: "70"
  {{- end}}
{{- end}}
spec:
  {{- with .Replicas}}
  replicas: {{.}}
  {{- end}}
  {{- if .SpellsOutPartition}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}
  {{- end}}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, tier: front}
      {{- if .HasChecksum}}
      annotations: {checksum/config: {{.Color}} }
      {{- end}}
    spec:
      containers:
        - name: web
          image: {{.Image}}
          resources: {requests: {cpu: 100m}}
          {{- if .Color}}
          envFrom: [{configMapRef: {name: settings}}]
          {{- end}}
{{- if eq .Kind "Rollout"}}
  strategy:
  {{- if eq .Strategy "canary"}}
    canary:
    {{- if .PingPong}}
      pingPong: {pingService: web, pongService: web-next}
    {{- else}}
      stableService: web
      canaryService: web-next
    {{- end}}
      trafficRouting:
        plugins:
          argoproj-labs/gatewayAPI: {httpRoute: web}
      steps: [{setWeight: 25}, {pause: {}}]
  {{- else}}
    blueGreen: {activeService: web, previewService: web-next, autoPromotionEnabled: false, scaleDownDelaySeconds: 2}
  {{- end}}
{{- end}}
{{- with .Color}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data: {color: {{.}} }
{{- end}}
{{- range .Services}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{.}}
  labels: {version: "{{$.ServiceLabel}}"}
  {{- with $.ServiceSyncOptions}}
  annotations: {argocd.argoproj.io/sync-options: {{.}} }
  {{- end}}
spec:
  selector: {app: web{{if $.SelectsTier}}, tier: front{{end}}}
  ports: [{name: http, port: 80}]
{{- end}}
{{- if eq .Strategy "canary"}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {type: PathPrefix, value: "{{.Path}}"}}]
      backendRefs:
      {{- if eq .Kind "Rollout"}}
        - {name: web, port: 80, weight: 100}
        - {name: web-next, port: 80, weight: 0}
      {{- else}}
        - {name: web, port: 80}
      {{- end}}
{{- end}}
{{- if eq .Autoscaler "HPA"}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 4
  maxReplicas: 8
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
{{- end}}
