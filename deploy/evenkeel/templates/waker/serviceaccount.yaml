{{- if and (include "evenkeel.wakerEnabled" .) (not (.Values.waker).serviceAccountName) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "evenkeel.wakerMetadata" . | nindent 2 }}
{{- end }}
