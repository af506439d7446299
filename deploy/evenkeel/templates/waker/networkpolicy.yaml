{{- if and (.Values.networkPolicy).enabled (include "evenkeel.wakerEnabled" .) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "evenkeel.wakerMetadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "evenkeel.wakerSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {protocol: TCP, port: 10000, endPort: 29999}
      {{- with (.Values.waker).clientsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports:
        - {protocol: TCP, port: 8080}
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        - podSelector:
            matchLabels:
              {{- include "evenkeel.selector" $ | nindent 14 }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- include "evenkeel.egress" .Values.networkPolicy | nindent 2 }}
  {{- /* The controller's rules let it reach the API server. This one adds the pods that it wakes. */}}
  {{- if .Values.networkPolicy.egress }}
    - ports:
        - {protocol: TCP}
      to:
        {{- with .Values.watchNamespace }}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}}
        {{- else }}
        - namespaceSelector: {}
        {{- end }}
  {{- end }}
{{- end }}
