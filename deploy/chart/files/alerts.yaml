# The chart puts the release's namespace and name into each selector, and metrics.overdueSeconds for the number.
groups:
  - name: meshhooks
    rules:
      - alert: MeshhooksPodStuck
        expr: >-
          sum by (release, namespace, reason) (meshhooks_sidecar_pods_given_up{release="RELEASE"}
          or meshhooks_sidecar_pods_waiting{release="RELEASE", reason=~"StopFailed|SidecarRestarting|JobUnread"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A sidecar keeps finished pods alive in {{ $labels.namespace }} ({{ $labels.reason }})."
          runbook: docs/tasks/runbook.md#meshhookspodstuck
      - alert: MeshhooksPodHeld
        expr: >-
          sum by (release, namespace) (meshhooks_sidecar_pods_held{release="RELEASE"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A container that may be an unknown sidecar keeps pods alive in {{ $labels.namespace }}."
          runbook: docs/tasks/runbook.md#meshhookspodheld
      - alert: MeshhooksPackageFailed
        expr: >-
          sum by (release, namespace, reason) (meshhooks_packages{release="RELEASE", phase="Failed", reason!="ChangeNotConfirmed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A Package in {{ $labels.namespace }} has failed ({{ $labels.reason }})."
          runbook: docs/tasks/runbook.md#meshhookspackagefailed
      - alert: MeshhooksChangeNotConfirmed
        expr: >-
          sum by (release) (meshhooks_findings{release="RELEASE", reason="ChangeNotConfirmed"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The settings would take hosts from, or open, many Packages, and wait to be confirmed."
          runbook: docs/tasks/runbook.md#meshhookschangenotconfirmed
      - alert: MeshhooksPackageUnresolved
        expr: >-
          sum by (release, namespace, reason) (meshhooks_packages_unresolved{release="RELEASE"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A route of a Package in {{ $labels.namespace }} leads nowhere ({{ $labels.reason }})."
          runbook: docs/tasks/runbook.md#meshhookspackageunresolved
      - alert: MeshhooksRouteRejected
        expr: >-
          sum by (release) (meshhooks_findings{release="RELEASE", reason="RouteRejected"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A Package's route has a value that freezes its gateway's route table."
          runbook: docs/tasks/runbook.md#meshhooksrouterejected
      # istiod's counter has no series until the first reject, which `increase` would miss.
      - alert: MeshhooksEnvoyRejectsConfig
        expr: >-
          sum by (type) (increase(pilot_total_xds_rejects[30m]) > 0
          or (pilot_total_xds_rejects > 0 unless pilot_total_xds_rejects offset 30m))
        labels: {severity: warning}
        annotations:
          summary: "A proxy has rejected configuration ({{ $labels.type }}) from istiod."
          runbook: docs/tasks/runbook.md#meshhooksenvoyrejectsconfig
      - alert: MeshhooksPunchIneffective
        expr: >-
          max by (release, namespace, kind, name) (max_over_time(meshhooks_punch_ineffective{release="RELEASE"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Restarting its operator does not help {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}."
          runbook: docs/tasks/runbook.md#meshhookspunchineffective
      - alert: MeshhooksRolloutStuck
        expr: >-
          sum by (release) (meshhooks_findings{release="RELEASE", reason=~"RolloutTimedOut|NotSoaked"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A proxy rollout has not finished, or a wave has nothing to soak with, and the others wait."
          runbook: docs/tasks/runbook.md#meshhooksrolloutstuck
      - alert: MeshhooksUpgradeHalted
        expr: >-
          sum by (release, namespace, kind, workload) (meshhooks_proxy_halted{release="RELEASE"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.workload }} failed on its new proxy, and the upgrade has halted.
            Move the tag back, or run: kubectl annotate namespace {{ $labels.namespace }} meshhooks.dev/proxy-soaks-
          runbook: docs/tasks/runbook.md#meshhooksupgradehalted
      - alert: MeshhooksWriteRefused
        expr: >-
          sum by (release, hook, namespace, kind, name) (max_over_time(meshhooks_work_held{release="RELEASE", cause="refused"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The API server refuses what {{ $labels.hook }} writes for {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}."
          runbook: docs/tasks/runbook.md#meshhookswriterefused
      - alert: MeshhooksWorkHeld
        expr: >-
          sum by (release, hook, namespace) (meshhooks_work_held{release="RELEASE", cause!="refused"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hook }} cannot finish its work in {{ $labels.namespace }}."
          runbook: docs/tasks/runbook.md#meshhooksworkheld
      - alert: MeshhooksPaused
        expr: >-
          max by (release, hook) (meshhooks_paused{release="RELEASE"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.hook }} is paused."
          runbook: docs/tasks/runbook.md#meshhookspaused
      - alert: MeshhooksHookFailing
        expr: >-
          sum by (release, hook) (increase(shell_operator_hook_run_allowed_errors_total{release="RELEASE"}[11m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Runs of {{ $labels.hook }} keep failing."
          runbook: docs/tasks/runbook.md#meshhookshookfailing
      - alert: MeshhooksHookLeftOut
        expr: >-
          max by (release, hook, cause) (meshhooks_hook_left_out{release="RELEASE"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.hook }} does nothing, because of its {{ $labels.cause }}."
          runbook: docs/tasks/runbook.md#meshhookshookleftout
      - alert: MeshhooksHookStopped
        expr: >-
          time() - max by (release, hook) (meshhooks_next_sweep_timestamp_seconds{release="RELEASE"}) > OVERDUE
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.hook }} has missed its sweep, and finished no run since."
          runbook: docs/tasks/runbook.md#meshhookshookstopped
      - alert: MeshhooksDown
        expr: >-
          absent(meshhooks_last_run_timestamp_seconds{release="RELEASE"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "No hook of {{ $labels.release }} reports."
          runbook: docs/tasks/runbook.md#meshhooksdown
