{{- if and (include "evenkeel.wakerEnabled" .) (ne (include "evenkeel.wakerReplicas" .) "1") }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "evenkeel.wakerMetadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "evenkeel.wakerSelector" . | nindent 6 }}
{{- end }}
