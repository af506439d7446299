# Merge this into the Application. Do not set RespectIgnoreDifferences: with it, no change to a route's rules is applied.
spec:
  syncPolicy:
    syncOptions:
      # A sync then leaves a route's weights alone, unless Git has changed that route.
      - ApplyOutOfSyncOnly=true
    retry:
      # A retry would skip the aborted workload, which is in sync, and go on to the later waves.
      limit: 0
  ignoreDifferences:
{{- range .}}
    - kind: {{quote .Kind}}
{{- with .Group}}
      group: {{quote .}}
{{- end}}
{{- with .Name}}
      name: {{quote .}}
{{- end}}
      jqPathExpressions:
{{- range .JQ}}
        - {{quote .}}
{{- end}}
{{- end}}
