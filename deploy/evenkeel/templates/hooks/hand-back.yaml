{{- /* Only Helm renders this folder: kubectl would run the Job at once. */}}
{{- if include "evenkeel.handsBack" . }}
{{- $name := include "evenkeel.name" . }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-hand-back
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      {{- include "evenkeel.pod" . | nindent 6 }}
      containers:
        - name: hand-back
          {{- include "evenkeel.container" . | nindent 10 }}
          args:
            - hand-back
            - --name={{ $name }}
            - --namespace={{ .Release.Namespace }}
            - --stop-controller
            - --unapproved={{ (.Values.handBack).unapproved | default "refuse" }}
            - --timeout=4m
{{- end }}
