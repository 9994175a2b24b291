# For Deployments, StatefulSets, DaemonSets and Argo Rollouts, whose counts have different names.
def count(field): field | num // 0;

def amount: if type == "string" then select(test("^[0-9]{1,9}%\\z")) // null else num end;

# Format 2 had a stamp of its own, which ends in the time.
def stamp: [annotated(stamp_annotation), annotated("meshhooks.dev/proxy-refreshed")[-20:]] | max;

def native_setting:
  [.template | spec | .containers | objs[] | .env | objs[] | select(.name == "ENABLE_NATIVE_SIDECARS")][-1]
  | if . == null then "" elif .valueFrom then "?" else .value | str end;

spec as $spec | status as $status
| ($spec | .strategy // .updateStrategy | obj) as $strategy
| ($strategy | .rollingUpdate // .canary // .blueGreen | obj) as $pace
| (if kind == "DaemonSet" then
     {wanted: count($status.desiredNumberScheduled), all: count($status.currentNumberScheduled),
      updated: count($status.updatedNumberScheduled), available: count($status.numberAvailable)}
   else
     {wanted: ($spec.replicas | num // 1), all: count($status.replicas), updated: count($status.updatedReplicas),
      available: count(if kind == "StatefulSet" then $status.readyReplicas else $status.availableReplicas end)}
   end) as $pods
| (if kind == "Rollout" then
     # Argo has the generation as text, and notes the restart once it has replaced every pod.
     $status.phase == "Healthy" and ($status.observedGeneration | tostring) == (generation // 0 | tostring)
     and ($status.restartedAt | str) >= ($spec.restartAt | str)
   else
     count($status.observedGeneration) >= (generation // 0) and (kind != "Deployment" or $pods.all <= $pods.updated)
   end) as $settled
| identity + {
    deleting: deleting,
    opt: labelled(opt_label),
    record: annotated(record_annotation),
    replicas: $pods.wanted,
    paused: ($spec.paused == true),
    strategy: (if count($strategy.rollingUpdate | obj | .partition) > 0 then "Partition" else $strategy.type | str end),
    ready: ($settled and $pods.updated >= $pods.wanted and $pods.available >= $pods.wanted)
  } + if istiod then {revision: labelled("istio.io/rev"), native: ($spec | native_setting)} else {
    available: $pods.available,
    updating: ($pods.updated < $pods.all),
    kubeInjected: ($spec.template | annotated("sidecar.istio.io/status") != ""),
    wants: ($spec.template | labelled("istio.io/rev")),
    stamp: (if kind == "Rollout" then $spec.restartAt | str else $spec.template | stamp end)
  } + ({
    revision: (annotated("deployment.kubernetes.io/revision") + annotated("deprecated.daemonset.template.generation")
      + ($status | .updateRevision // .currentPodHash | str)),
    owner: (owners | map(select(.controller == true))[0] | if . then "\(.kind | str) \(.name | str)" else "" end),
    templateOf: ($spec.workloadRef | obj | if .kind == "Deployment" then .name | str else "" end),
    maxUnavailable: ($pace.maxUnavailable | amount),
    maxSurge: ($pace.maxSurge | amount)
  } | with_entries(select(.value | . != null and . != ""))) end
