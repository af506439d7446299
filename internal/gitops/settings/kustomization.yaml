# Merge this into the Kustomization. It takes Flux 2.9 or later.
spec:
  wait: true
{{template "healthCheckExprs"}}
  ignore:
{{- template "ignore" .}}
