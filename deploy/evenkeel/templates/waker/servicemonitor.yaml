{{- if and .Values.monitoring.enabled (include "evenkeel.wakerEnabled" .) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "evenkeel.wakerMetadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "evenkeel.wakerSelector" . | nindent 6 }}
  endpoints:
    # Series carry the namespace of the workload that they describe.
    - {port: status, honorLabels: true}
{{- end }}
