{{- if .Values.rbac.enabled }}
{{- $wakers := include "evenkeel.wakerEnabled" . }}
{{ include "evenkeel.role" (list . "-detours" .Values.watchNamespace) }}
rules:
  # Kept without a waker or autoscaling too, to remove the EndpointSlices that led to one.
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch, delete]}
  {{- if $wakers }}
  # A sleeping workload's Service leads to the wakers by an EndpointSlice of Evenkeel's own.
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [create, patch]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  # It sleeps only if that Service selects its pods.
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  {{- end }}
{{- if and $wakers .Values.watchNamespace }}
---
{{- /* The wakers are found in Evenkeel's own namespace, which the role above does not cover. */}}
{{ include "evenkeel.role" (list . "-find-wakers" .Release.Namespace) }}
rules:
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
{{- end }}
{{- end }}
