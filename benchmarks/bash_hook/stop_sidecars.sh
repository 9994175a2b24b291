#!/bin/bash
# The baseline in bash and kubectl, with all the speed that they allow: one group, a narrow watch, a filter that does
# the deciding, 16 execs at once, and no second exec for a pod that a stale snapshot still shows. A sweep, as often as
# ours, takes a pod that was missed.
if [[ $1 == --config ]]; then
  cat <<'YAML'
configVersion: v1
schedule:
  - {name: sweep, crontab: "*/10 * * * * *", group: pods, queue: pods, allowFailure: true}
kubernetes:
  - name: pods
    kind: Pod
    group: pods
    queue: pods
    allowFailure: true
    keepFullObjectsInMemory: false
    labelSelector: {matchExpressions: [{key: job-name, operator: Exists}]}
    fieldSelector: {matchExpressions: [{field: status.phase, operator: Equals, value: Running}]}
    jqFilter: |
      select(all(.status.containerStatuses[]; if .name == "istio-proxy" then .state.running else .state.terminated end))
      | .metadata | "\(.namespace) \(.name)"
YAML
  exit
fi

asked=$TMPDIR/asked && touch "$asked"
jq -r '.[-1].snapshots.pods[].filterResult // empty' "$BINDING_CONTEXT_PATH" | grep -vxFf "$asked" >"$asked.new"
xargs -r -P 16 -L 1 sh -c 'kubectl exec -n "$0" "$1" -c istio-proxy -- pilot-agent request POST /quitquitquit >&2 && echo "$0 $1"' \
  <"$asked.new" >>"$asked"
exit 0
