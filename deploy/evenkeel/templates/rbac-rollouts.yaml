{{- if and .Values.rbac.enabled (include "evenkeel.runsRollouts" .) }}
{{ include "evenkeel.role" (list . "-rollouts" .Values.watchNamespace) }}
rules:
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch, patch]}
  - {apiGroups: [argoproj.io], resources: [rollouts/status], verbs: [patch]}
  # Some clusters ask for this of whoever makes an object the owner of another.
  - {apiGroups: [argoproj.io], resources: [rollouts/finalizers], verbs: [update]}
  - {apiGroups: [argoproj.io], resources: [analysisruns, experiments], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, patch]}
  # Role metadata, restarts and abortOnCrash.
  - {apiGroups: [""], resources: [pods], verbs: [list, patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # Capacity during a release, with anyone's HPA.
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
  # workloadRef, and its scaleDown.
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments/scale], verbs: [patch]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [get, list, watch]}
  # Each revision's copies of its configuration. They are never changed, and go with their ReplicaSet.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create]}
  {{- if .Values.rollouts.copySecrets }}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create]}
  {{- end }}
---
{{- /* Argo Rollouts' Lease, in whichever namespace it is. Evenkeel never creates it. */}}
{{ include "evenkeel.role" (list . "-takeover" "") }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      - argo-rollouts-controller-lock
      {{- with .Values.rollouts.instanceID }}
      - {{ printf "argo-rollouts-controller-lock-%s" . | quote }}
      {{- end }}
    verbs: [get, list, watch, update]
{{- end }}
