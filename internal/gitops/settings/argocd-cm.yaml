# Merge this into the ConfigMap argocd-cm. It takes the place of Argo CD's own check, for every Deployment.
data:
  resource.customizations.health.apps_Deployment: |
{{indent 4 .}}
