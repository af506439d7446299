{{- /* The pods have no checksum of this, since they read it again when it changes. */}}
{{- with .Values.sources }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "evenkeel.name" $ }}-sources
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "evenkeel.labels" $ | nindent 4 }}
data:
  sources.yaml: |
    {{- toYaml . | nindent 4 }}
{{- end }}
