{{- if .Values.rbac.enabled }}
{{ include "evenkeel.role" (list . "-releases" .Values.watchNamespace) }}
rules:
  # Kept with Rollouts off, to tell a workload that its release annotations have no effect.
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch]}
  {{- if include "evenkeel.runsRollouts" . }}
  # Evenkeel writes a workload's status during a release, a StatefulSet's partition, and its own marks.
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, patch]}
  - {apiGroups: [apps], resources: [deployments/status, statefulsets/status], verbs: [patch]}
  # Some clusters ask for this of whoever makes an object the owner of another.
  - {apiGroups: [apps], resources: [deployments/finalizers, statefulsets/finalizers], verbs: [update]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list, patch]}
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, watch, patch]}
  # A StatefulSet's pod that is not ready is deleted if a disruption budget refuses its eviction.
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  # A workload's pods get the label rollouts-pod-template-hash.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete]}
  # To warn of a claim that two revisions cannot mount at once.
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  {{- range .Values.traffic.routers }}
  {{- if eq . "gatewayAPI" }}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, list, watch]}
  {{- else if eq . "nginx" }}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch]}
  {{- end }}
  {{- end }}
  {{- end }}
{{- end }}
