{{- if and .Values.rbac.enabled .Values.autoscaling.enabled }}
{{ include "evenkeel.role" (list . "-detours" .Values.watchNamespace) }}
rules:
  # Kept without a waker too, to remove the EndpointSlices that led to one.
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch, delete]}
{{- end }}
