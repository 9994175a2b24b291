stop_sidecars:
- name: meshhooks_sidecar_pods_given_up
  labels: {namespace: jobs, reason: StopAbandoned}
  value: 1
- name: meshhooks_sidecar_pods_waiting
  labels: {namespace: jobs, reason: Stopping}
  value: 5
- name: meshhooks_sidecar_pods_waiting
  labels: {namespace: jobs, reason: StopFailed}
  value: 2
- name: meshhooks_sidecar_pods_given_up
  labels: {namespace: jobs, reason: SidecarUnstoppable}
  value: 1
- name: meshhooks_paused
  labels: {}
  value: 0
- name: meshhooks_findings
  labels: {severity: warning, reason: StopAbandoned}
  value: 1
- name: meshhooks_findings
  labels: {severity: info, reason: Stopping}
  value: 5
- name: meshhooks_findings
  labels: {severity: warning, reason: StopFailed}
  value: 2
- name: meshhooks_findings
  labels: {severity: info, reason: FlushingFirst}
  value: 1
- name: meshhooks_findings
  labels: {severity: warning, reason: SidecarUnstoppable}
  value: 1
- name: meshhooks_dry_run
  labels: {}
  value: 0
- name: meshhooks_last_run_timestamp_seconds
  labels: {}
  value: 1772445600
punch_operator:
- name: meshhooks_punch_stuck
  labels: {kind: IstioOperator, namespace: d8-istio, name: once}
  value: 1
- name: meshhooks_punch_stuck
  labels: {kind: IstioOperator, namespace: d8-istio, name: twice}
  value: 1
- name: meshhooks_punch_ineffective
  labels: {kind: IstioOperator, namespace: d8-istio, name: twice}
  value: 1
- name: meshhooks_paused
  labels: {}
  value: 0
- name: meshhooks_findings
  labels: {severity: info, reason: BackingOff}
  value: 2
- name: meshhooks_findings
  labels: {severity: warning, reason: PunchIneffective}
  value: 1
- name: meshhooks_dry_run
  labels: {}
  value: 0
- name: meshhooks_last_run_timestamp_seconds
  labels: {}
  value: 1772445600
expose_packages:
- name: meshhooks_packages
  labels: {namespace: invalid, phase: Failed, reason: InvalidPackage}
  value: 1
- name: meshhooks_packages
  labels: {namespace: released, phase: Pending, reason: Released}
  value: 1
- name: meshhooks_packages
  labels: {namespace: adopted, phase: Ready, reason: Exposed}
  value: 1
- name: meshhooks_packages
  labels: {namespace: conflict, phase: Failed, reason: HostConflict}
  value: 1
- name: meshhooks_packages
  labels: {namespace: defaulted, phase: Ready, reason: Exposed}
  value: 1
- name: meshhooks_packages
  labels: {namespace: guest, phase: Ready, reason: Exposed}
  value: 1
- name: meshhooks_packages
  labels: {namespace: plain, phase: Ready, reason: Exposed}
  value: 1
- name: meshhooks_packages
  labels: {namespace: suffixed, phase: Ready, reason: Exposed}
  value: 1
- name: meshhooks_paused
  labels: {}
  value: 0
- name: meshhooks_findings
  labels: {severity: error, reason: HostConflict}
  value: 1
- name: meshhooks_findings
  labels: {severity: info, reason: StoredDifferently}
  value: 1
- name: meshhooks_findings
  labels: {severity: error, reason: InvalidPackage}
  value: 1
- name: meshhooks_findings
  labels: {severity: warning, reason: NotHandled}
  value: 1
- name: meshhooks_dry_run
  labels: {}
  value: 0
- name: meshhooks_last_run_timestamp_seconds
  labels: {}
  value: 1772445600
refresh_proxies:
- name: meshhooks_proxy_namespace_unserved
  labels: {namespace: lost, revision: gone}
  value: 1
- name: meshhooks_proxy_pods
  labels: {namespace: shop, kind: Deployment, workload: did-not-help, state: stale}
  value: 1
- name: meshhooks_proxy_pods
  labels: {namespace: shop, kind: Deployment, workload: stale, state: stale}
  value: 1
- name: meshhooks_proxy_pods
  labels: {namespace: shop, kind: StatefulSet, workload: under-way, state: stale}
  value: 1
- name: meshhooks_proxy_pods
  labels: {namespace: shop, kind: DaemonSet, workload: timed-out, state: stale}
  value: 1
- name: meshhooks_proxy_rollouts
  labels: {}
  value: 2
- name: meshhooks_paused
  labels: {}
  value: 0
- name: meshhooks_findings
  labels: {severity: warning, reason: RevisionNotServed}
  value: 1
- name: meshhooks_findings
  labels: {severity: warning, reason: ProxyStale}
  value: 4
- name: meshhooks_findings
  labels: {severity: warning, reason: RollDidNotHelp}
  value: 1
- name: meshhooks_findings
  labels: {severity: info, reason: TooEarly}
  value: 1
- name: meshhooks_findings
  labels: {severity: info, reason: RolloutUnderWay}
  value: 1
- name: meshhooks_findings
  labels: {severity: warning, reason: RolloutTimedOut}
  value: 1
- name: meshhooks_dry_run
  labels: {}
  value: 0
- name: meshhooks_last_run_timestamp_seconds
  labels: {}
  value: 1772445600
