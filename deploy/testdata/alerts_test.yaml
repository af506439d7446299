# For "promtool test rules", on the rules of an install named prod-evenkeel. A sample is a minute.
# Each case lists all that fires, so it also shows what the other rules leave alone.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy install with passing troubles, beside another that is broken
    interval: 1m
    input_series:
      - {series: 'up{job="prod-evenkeel", instance="a"}', values: 1x10 0x2 1x30}
      - {series: 'up{job="prod-evenkeel", instance="b"}', values: 0x44}
      - {series: 'leader_election_master_status{job="prod-evenkeel", instance="a"}', values: 1x10 0x2 1x30}
      - {series: 'leader_election_master_status{job="prod-evenkeel", instance="b"}', values: 0x44}
      - {series: 'process_start_time_seconds{job="prod-evenkeel"}', values: 1x10 2x10 3x22}
      - {series: 'controller_runtime_reconcile_panics_total{job="prod-evenkeel", controller="rollout"}', values: 1x44}
      - {series: 'controller_runtime_reconcile_errors_total{job="prod-evenkeel", controller="rollout"}', values: 0+5x5 25x38}
      - {series: 'workqueue_depth{job="prod-evenkeel", controller="rollout"}', values: 9000x5 3x38}
      - {series: 'rest_client_requests_total{job="prod-evenkeel", code="200"}', values: 0+100x44}
      - {series: 'rest_client_requests_total{job="prod-evenkeel", code="409"}', values: 0+100x44}
      - {series: 'rest_client_requests_total{job="prod-evenkeel", code="500"}', values: 0+5x44}
      - {series: 'evenkeel_source_queries_total{job="prod-evenkeel", source="a", result="empty"}', values: 0+10x44}
      - {series: 'evenkeel_source_queries_total{job="prod-evenkeel", source="a", result="unusable"}', values: 0+4x44}
      - {series: 'evenkeel_source_edit_refused{job="prod-evenkeel"}', values: 1x2 0x41}
      - {series: 'evenkeel_notifications_total{job="prod-evenkeel", result="retried"}', values: 0+1x44}
      - {series: 'evenkeel_notifications_total{job="prod-evenkeel", result="dropped"}', values: 3x44}
      - {series: 'evenkeel_autoscaled_workloads{job="prod-evenkeel", state="asleep"}', values: 7x44}
      - {series: 'evenkeel_autoscaled_workloads{job="prod-evenkeel", state="holding"}', values: 2x9 0x34}
      - {series: 'rollout_info{job="prod-evenkeel", namespace="shop", name="web", phase="Paused"}', values: 1x44}
      - {series: 'rollout_info{job="prod-evenkeel", namespace="shop", name="api", phase="InvalidSpec"}', values: 1x2 stale}
      - {series: 'rollout_info{job="evenkeel", namespace="shop", name="cart", phase="Abort"}', values: 1x44}
      - {series: 'workqueue_depth{job="evenkeel", controller="rollout"}', values: 9000x44}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 44m, exp_samples: []}

  - name: every replica is down
    interval: 1m
    input_series:
      - {series: 'up{job="prod-evenkeel"}', values: 0x10}
      - {series: 'up{job="evenkeel"}', values: 1x10}
    promql_expr_test:
      - expr: &firing sum without (alertstate, job, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="EvenkeelDown"}', value: 1}]

  - name: the controller is in trouble
    interval: 1m
    input_series:
      - {series: 'up{job="prod-evenkeel"}', values: 1x20}
      - {series: 'leader_election_master_status{job="prod-evenkeel"}', values: 0x20}
      - {series: 'process_start_time_seconds{job="prod-evenkeel"}', values: 1x5 2x5 3x5 4x5}
      - {series: 'controller_runtime_reconcile_panics_total{job="prod-evenkeel", controller="release"}', values: 0x10 1x10}
      - {series: 'controller_runtime_reconcile_errors_total{job="prod-evenkeel", controller="rollout"}', values: 0+6x20}
      - {series: 'workqueue_depth{job="prod-evenkeel", controller="autoscale", priority="0"}', values: 60x20}
      - {series: 'workqueue_depth{job="prod-evenkeel", controller="autoscale", priority="-100"}', values: 60x20}
      - {series: 'rest_client_requests_total{job="prod-evenkeel", code="200"}', values: 0+88x20}
      - {series: 'rest_client_requests_total{job="prod-evenkeel", code="429"}', values: 0+4x20}
      - {series: 'rest_client_requests_total{job="prod-evenkeel", code="503"}', values: 0+4x20}
      - {series: 'rest_client_requests_total{job="prod-evenkeel", code="<error>"}', values: 0+4x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EvenkeelHasNoLeader"}', value: 1}
          - {labels: '{alertname="EvenkeelRestarting"}', value: 1}
          - {labels: '{alertname="EvenkeelPanicked", controller="release"}', value: 1}
          - {labels: '{alertname="EvenkeelPassesFailing", controller="rollout"}', value: 1}
          - {labels: '{alertname="EvenkeelBacklog", controller="autoscale"}', value: 1}
          - {labels: '{alertname="EvenkeelAPIRequestsFailing"}', value: 1}

  - name: workloads are in trouble, and the leader changes meanwhile
    interval: 1m
    input_series:
      - {series: 'up{job="prod-evenkeel"}', values: 1x20}
      - {series: 'evenkeel_source_queries_total{job="prod-evenkeel", source="a", result="value"}', values: 0+99x20}
      - {series: 'evenkeel_source_queries_total{job="prod-evenkeel", source="b", result="unusable"}', values: 0+4x20}
      - {series: 'evenkeel_source_edit_refused{job="prod-evenkeel"}', values: 1x20}
      - {series: 'evenkeel_autoscaled_workloads{job="prod-evenkeel", state="holding"}', values: 2x20}
      - {series: 'rollout_info{job="prod-evenkeel", namespace="shop", name="cart", phase="Abort"}', values: 1x20}
      - {series: 'rollout_info{job="prod-evenkeel", instance="a", namespace="shop", name="web", phase="Timeout"}', values: 1x17 stale}
      - {series: 'rollout_info{job="prod-evenkeel", instance="b", namespace="shop", name="web", phase="Timeout"}', values: _x18 1x2}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EvenkeelQueriesFailing", source="b"}', value: 1}
          - {labels: '{alertname="EvenkeelSourcesRefused"}', value: 1}
          - {labels: '{alertname="EvenkeelWorkloadsNotScaling", state="holding"}', value: 1}
          - {labels: '{alertname="EvenkeelReleaseAborted", namespace="shop", name="cart"}', value: 1}
          - {labels: '{alertname="EvenkeelReleaseStuck", namespace="shop", name="web", phase="Timeout"}', value: 1}
    alert_rule_test:
      - alertname: EvenkeelReleaseStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: prod-evenkeel, severity: warning, namespace: shop, name: web, phase: Timeout}
            exp_annotations: {summary: The release cannot go on (Timeout). Run "evenkeel explain web -n shop".}

  - name: a notification is dropped
    interval: 1m
    input_series:
      - {series: 'up{job="prod-evenkeel"}', values: 1x10}
      - {series: 'leader_election_master_status{job="prod-evenkeel"}', values: 1x10}
      - {series: 'evenkeel_notifications_total{job="prod-evenkeel", result="dropped"}', values: 0x5 1x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="EvenkeelNotificationsDropped"}', value: 1}]
