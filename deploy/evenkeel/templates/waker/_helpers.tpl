{{/* Values that are reused from an earlier chart have no waker, so each value is read with its default. */}}

{{/* Empty when no waker is installed. Without the chart's roles it needs an account that has been given its rights. */}}
{{- define "evenkeel.wakerEnabled" -}}
{{- $wanted := and .Values.autoscaling.enabled (ne (toYaml (.Values.waker).enabled) "false") }}
{{- if and $wanted (or .Values.rbac.enabled (.Values.waker).serviceAccountName) }}true{{ end -}}
{{- end }}

{{- define "evenkeel.wakerName" -}}
{{ include "evenkeel.name" . }}-waker
{{- end }}

{{- define "evenkeel.wakerServiceAccount" -}}
{{ (.Values.waker).serviceAccountName | default (include "evenkeel.wakerName" .) }}
{{- end }}

{{- define "evenkeel.wakerReplicas" -}}
{{ (.Values.waker).replicaCount | default 2.0 | int }}
{{- end }}

{{/* The name differs from the controller's, so that the controller's selectors do not match a waker. */}}
{{- define "evenkeel.wakerSelector" -}}
app.kubernetes.io/name: {{ include "evenkeel.appName" . | trunc 57 }}-waker
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "evenkeel.wakerLabels" -}}
{{ include "evenkeel.wakerSelector" . }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
{{- end }}

{{- define "evenkeel.wakerMetadata" -}}
name: {{ include "evenkeel.wakerName" . }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "evenkeel.wakerLabels" . | nindent 2 }}
{{- end }}
