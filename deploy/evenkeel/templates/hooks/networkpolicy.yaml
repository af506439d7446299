{{- /*
The hook's pod lacks the controller's labels, or the Service would send to it. So it needs a policy of its own
to reach the API server from a namespace that denies by default. The policy is no hook: it is there before the pod.
*/}}
{{- with .Values.networkPolicy }}
{{- if and .enabled (include "evenkeel.handsBack" $) }}
{{- $job := printf "%s-hand-back" (include "evenkeel.name" $) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $job }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "evenkeel.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      batch.kubernetes.io/job-name: {{ $job }}
  policyTypes: [Ingress, Egress]
  {{- include "evenkeel.egress" . | nindent 2 }}
{{- end }}
{{- end }}
