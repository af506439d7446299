{{- /* Any pod can reach a waker, so it may write nothing and read only where pods are. */}}
{{- if and .Values.rbac.enabled (include "evenkeel.wakerEnabled" .) }}
{{- $name := include "evenkeel.wakerName" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "evenkeel.wakerLabels" . | nindent 4 }}
rules:
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .Values.watchNamespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ $name }}
  {{- with .Values.watchNamespace }}
  namespace: {{ . }}
  {{- end }}
  labels:
    {{- include "evenkeel.wakerLabels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "evenkeel.wakerServiceAccount" . }}
    namespace: {{ .Release.Namespace }}
{{- end }}
