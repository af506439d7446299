{{- /* "helm upgrade --reuse-values" from a chart that had no networkPolicy leaves it unset. */}}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "evenkeel.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "evenkeel.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  # The probes need no rule: Kubernetes always lets a node reach its own pods.
  ingress:
    - ports:
        - {protocol: TCP, port: {{ int $.Values.serving.port }}}
      {{- with .apiServerFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports:
        - {protocol: TCP, port: 8080}
      {{- with .metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- include "evenkeel.egress" . | nindent 2 }}
  {{- /* The leader follows each waker, to learn of the connections that it holds. */}}
  {{- if and .egress (include "evenkeel.wakerEnabled" $) }}
    - ports:
        - {protocol: TCP, port: 8080}
      to:
        - podSelector:
            matchLabels:
              {{- include "evenkeel.wakerSelector" $ | nindent 14 }}
  {{- end }}
{{- end }}
{{- end }}
