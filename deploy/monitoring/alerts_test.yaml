# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy controller and its standby raise nothing
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="karpenter", instance="a"}', values: 1x90}
      - {series: 'leader_election_master_status{job="karpenter", instance="b"}', values: 0x90}
      - {series: 'karpenter_cluster_state_synced{job="karpenter"}', values: 0 0 1x88}
      - {series: 'karpenter_scheduler_unschedulable_pods_count{job="karpenter"}', values: 0x50 9x9 0x30}
      - {series: 'karpenter_nodepools_usage{nodepool="paused", resource_type="cpu"}', values: 8x90}
      - {series: 'karpenter_nodepools_limit{nodepool="paused", resource_type="cpu"}', values: 0x90}
      - {series: 'operator_status_condition_count{kind="NodeClaim", type="Ready", status="Unknown"}', values: 1x90}
      - {series: 'karpenter_nodeclaims_disrupted_total{reason="empty"}', values: 0+1x90}
      - {series: 'operator_nodeclaim_termination_current_time_seconds{name="a"}', values: 0+30x90}
      - {series: 'aws_sdk_go_request_attempt_total{service="ec2", code="412"}', values: 0+9x90}
      - {series: 'aws_sdk_go_request_attempt_total{service="ec2", code="503"}', values: 0+1x90}
      - {series: 'tenon_plan_faults_total{job="karpenter"}', values: 0x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      # Another controller's lease does not count.
      - {series: 'leader_election_master_status{job="other"}', values: 1x70}
      - {series: 'leader_election_master_status{job="karpenter"}', values: 0x70}
      - {series: 'karpenter_cluster_state_synced{instance="a"}', values: 0x70}
      - {series: karpenter_scheduler_unschedulable_pods_count, values: 3x70}
      - {series: 'karpenter_nodepools_usage{nodepool="web", resource_type="cpu"}', values: 96x70}
      - {series: 'karpenter_nodepools_limit{nodepool="web", resource_type="cpu"}', values: 100x70}
      - {series: 'operator_status_condition_count{kind="NodePool", name="web", type="Ready", status="False"}', values: 1x70}
      - {series: 'karpenter_nodeclaims_disrupted_total{nodepool="web", reason="registration_timeout"}', values: 0+1x70}
      - {series: 'operator_nodeclaim_termination_current_time_seconds{name="web-1"}', values: 0+60x70}
      - {series: 'aws_sdk_go_request_attempt_total{service="ec2", code="0"}', values: 0+1x70}
      - {series: tenon_plan_faults_total, values: 0x60 1x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="TenonAwsUnreachable"}', value: 1}
          - {labels: '{alertname="TenonFaultyPlan"}', value: 1}
          - {labels: '{alertname="TenonNoLeader"}', value: 1}
          - {labels: '{alertname="TenonNodeStuckTerminating"}', value: 1}
          - {labels: '{alertname="TenonNodesNeverJoin"}', value: 1}
          - {labels: '{alertname="TenonNotReady"}', value: 1}
          - {labels: '{alertname="TenonOutOfSync"}', value: 1}
          - {labels: '{alertname="TenonPodsUnschedulable"}', value: 1}
          - {labels: '{alertname="TenonPoolNearLimit"}', value: 1}
    alert_rule_test:
      - alertname: TenonPoolNearLimit
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, nodepool: web, resource_type: cpu}
            exp_annotations:
              summary: NodePool web uses 96% of its cpu limit.
              action: Raise its spec.limits.

  - name: the very first node that fails to join counts, for half an hour
    interval: 1m
    input_series:
      - {series: 'karpenter_nodeclaims_disrupted_total{nodepool="web", reason="launch_timeout"}', values: _x40 1x50}
    alert_rule_test:
      - alertname: TenonNodesNeverJoin
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, nodepool: web, reason: launch_timeout}
            exp_annotations:
              summary: Nodes of web were given up with launch_timeout.
              action: Run `tenon doctor`.
      - {alertname: TenonNodesNeverJoin, eval_time: 75m, exp_alerts: []}
