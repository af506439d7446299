{{- if and .Values.rbac.enabled .Values.autoscaling.enabled }}
{{ include "evenkeel.role" (list . "-autoscaling" .Values.watchNamespace) }}
rules:
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, create, patch, delete]
  # warmUp, and the idleness of a workload that wakes on request.
  - {apiGroups: ["", metrics.k8s.io], resources: [pods], verbs: [list]}
  {{- template "evenkeel.scalable" (list "apps" (list "deployments" "statefulsets")) }}
  {{- template "evenkeel.scalable" (list "argoproj.io" (list "rollouts")) }}
  {{- if .Values.autoscaling.replicaSets }}
  {{- template "evenkeel.scalable" (list "apps" (list "replicasets")) }}
  {{- template "evenkeel.scalable" (list "" (list "replicationcontrollers")) }}
  {{- end }}
  {{- range .Values.autoscaling.extraKinds }}
  {{- template "evenkeel.scalable" (list .apiGroup .resources) }}
  {{- end }}
{{- end }}

{{- /* Autoscaling reads workloads, and writes only their scale: to sleep and to wake. */}}
{{- define "evenkeel.scalable" }}
  - apiGroups: [{{ index . 0 | quote }}]
    resources:
      {{- range index . 1 }}
      - {{ quote . }}
      {{- end }}
    verbs: [get, list, watch]
  - apiGroups: [{{ index . 0 | quote }}]
    resources:
      {{- range index . 1 }}
      - {{ printf "%s/scale" . | quote }}
      {{- end }}
    verbs: [get, patch]
{{- end }}
