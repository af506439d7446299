{{- /* Nothing calls this Service. The leader and Prometheus find each waker in its EndpointSlices. */}}
{{- if include "evenkeel.wakerEnabled" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "evenkeel.wakerMetadata" . | nindent 2 }}
spec:
  clusterIP: None
  ipFamilyPolicy: PreferDualStack
  selector:
    {{- include "evenkeel.wakerSelector" . | nindent 4 }}
  ports:
    - {name: status, port: 8080, targetPort: status}
{{- end }}
