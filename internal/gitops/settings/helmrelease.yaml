# Merge this into the HelmRelease. It takes Flux 2.9 or later.
spec:
  # An upgrade is rolled back unless its release, pauses included, ends in this time.
  timeout: {{.Timeout}}
  # A server-side apply would take the pins off the Services, and reset the routes, at each upgrade.
  install: {serverSideApply: false}
  rollback: {serverSideApply: disabled}
  upgrade:
    serverSideApply: disabled
    # Roll back after an abort. Otherwise Helm would see no change to a Rollout in your revert, and leave it aborted.
    remediation: {remediateLastFailure: true}
  waitStrategy: {name: poller}
{{template "healthCheckExprs"}}
  driftDetection:
    ignore:
{{- template "ignore" .Rules}}
