# A Prometheus rule file. The chart puts the install's name in each job matcher.
groups:
  - name: evenkeel
    rules:
      - alert: EvenkeelDown
        expr: absent(up{job='evenkeel'} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Evenkeel answers. Releases stand still, and nothing wakes or scales on queries.
      - alert: EvenkeelHasNoLeader
        expr: max by (job) (leader_election_master_status{job='evenkeel'}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica holds the Lease, so Evenkeel changes nothing. Their logs say why.
      - alert: EvenkeelRestarting
        expr: max by (job) (changes(process_start_time_seconds{job='evenkeel'}[30m])) > 2
        labels: {severity: warning}
        annotations:
          summary: A replica has restarted {{ $value }} times in half an hour. Look for OOMKilled or a lost Lease.
      - alert: EvenkeelPanicked
        expr: sum by (job, controller) (increase(controller_runtime_reconcile_panics_total{job='evenkeel'}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.controller }} controller panicked. The log names the object, and others are not held up.
      - alert: EvenkeelPassesFailing
        expr: sum by (job, controller) (rate(controller_runtime_reconcile_errors_total{job='evenkeel'}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.controller }} controller keeps failing. The log names the objects.
      - alert: EvenkeelBacklog
        expr: sum by (job, controller) (workqueue_depth{job='evenkeel'}) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.controller }} controller is behind. Look for a CPU limit or a slow API server.
      - alert: EvenkeelAPIRequestsFailing
        expr: |
          sum by (job) (rate(rest_client_requests_total{job='evenkeel', code=~'429|5..|<error>'}[5m]))
            / sum by (job) (rate(rest_client_requests_total{job='evenkeel'}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server fails or throttles {{ $value | humanizePercentage }} of Evenkeel's requests.

  - name: evenkeel-workloads
    rules:
      - alert: EvenkeelQueriesFailing
        expr: |
          sum by (job, source) (rate(evenkeel_source_queries_total{job='evenkeel', result='unusable'}[5m]))
            / sum by (job, source) (rate(evenkeel_source_queries_total{job='evenkeel'}[5m])) > 0.5
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Most autoscaling queries to the source {{ $labels.source }} fail, so their workloads do not follow load.
      - alert: EvenkeelSourcesRefused
        expr: max by (job) (evenkeel_source_edit_refused{job='evenkeel'}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An edit of the sources has a fault, which the log names. A source is left out, or runs on last good settings that a restart would lose.
      - alert: EvenkeelWorkloadsNotScaling
        expr: max by (job, state) (evenkeel_autoscaled_workloads{job='evenkeel', state=~'holding|blocked|invalid'}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Autoscaling is {{ $labels.state }} for {{ $value }} of the workloads. "evenkeel status -A" lists them.
      - alert: EvenkeelNotificationsDropped
        expr: sum by (job) (increase(evenkeel_notifications_total{job='evenkeel', result='dropped'}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A notification was dropped. "kubectl get events -A --field-selector reason=NotificationFailed" says why.
      - alert: EvenkeelReleaseAborted
        expr: max by (job, namespace, name) (rollout_info{job='evenkeel', phase='Abort'}) > 0
        for: 1m
        labels: {severity: info}
        annotations:
          summary: The release was aborted. Run "evenkeel explain {{ $labels.name }} -n {{ $labels.namespace }}".
      - alert: EvenkeelReleaseStuck
        expr: max by (job, namespace, name, phase) (rollout_info{job='evenkeel', phase=~'Timeout|Error|InvalidSpec'}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The release cannot go on ({{ $labels.phase }}). Run "evenkeel explain {{ $labels.name }} -n {{ $labels.namespace }}".
