# Prometheus rules. The job is the one that the chart's ServiceMonitor gives.
groups:
  - name: tenon
    rules:
      - alert: TenonNoLeader
        expr: absent(leader_election_master_status{job="karpenter"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No controller holds the lease, so no node is launched or removed.
          action: Run `tenon doctor`.

      - alert: TenonOutOfSync
        expr: max by (job, instance) (karpenter_cluster_state_synced) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the cluster, and does nothing until it can."
          action: Read the reason at its /readyz, or run `tenon doctor`.

      - alert: TenonPodsUnschedulable
        expr: max by (job) (karpenter_scheduler_unschedulable_pods_count) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No pool has a place for {{ $value }} pods."
          action: Run `tenon explain pod/NAME`.

      - alert: TenonPoolNearLimit
        expr: |-
          max by (job, nodepool, resource_type) (
            karpenter_nodepools_usage / (karpenter_nodepools_limit > 0)
          ) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            NodePool {{ $labels.nodepool }} uses {{ $value | humanizePercentage }} of its
            {{ $labels.resource_type }} limit.
          action: Raise its spec.limits.

      - alert: TenonNotReady
        expr: |-
          max by (job, kind, name) (
            operator_status_condition_count{kind=~"NodePool|EC2NodeClass", type="Ready", status!="True"}
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} is not ready, and launches nothing."
          action: Run `tenon doctor`.

      # A counter appears with its first count, which `increase` does not see.
      - alert: TenonNodesNeverJoin
        expr: |-
          sum by (job, nodepool, reason) (
            increase(karpenter_nodeclaims_disrupted_total{reason=~"(launch|registration)_timeout"}[30m]) > 0
            or (
              karpenter_nodeclaims_disrupted_total{reason=~"(launch|registration)_timeout"}
              unless karpenter_nodeclaims_disrupted_total offset 30m
            )
          )
        labels: {severity: warning}
        annotations:
          summary: "Nodes of {{ $labels.nodepool }} were given up with {{ $labels.reason }}."
          action: Run `tenon doctor`.

      - alert: TenonNodeStuckTerminating
        expr: max by (job, name) (operator_nodeclaim_termination_current_time_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "NodeClaim {{ $labels.name }} has been leaving for over an hour, and still costs money."
          action: Run `tenon explain node/NAME`.

      - alert: TenonAwsUnreachable
        expr: |-
          sum by (job, service) (rate(aws_sdk_go_request_attempt_total{code=~"0|429|5.."}[10m]))
          / sum by (job, service) (rate(aws_sdk_go_request_attempt_total[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the calls to {{ $labels.service }} fail or are throttled."
          action: Read the controller's log.

      - alert: TenonFaultyPlan
        expr: |-
          sum by (job) (
            increase(tenon_plan_faults_total[1h]) > 0
            or (tenon_plan_faults_total > 0 unless tenon_plan_faults_total offset 1h)
          )
        labels: {severity: warning}
        annotations:
          summary: The verifier refused a plan, which is a bug in Tenon.
          action: Report it, with the log and a `tenon snapshot`.
