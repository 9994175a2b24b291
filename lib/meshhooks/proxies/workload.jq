# For Deployments, StatefulSets and DaemonSets, whose counts have different names.
def count(field): field | num // 0;

spec as $spec | status as $status
| ($spec | .strategy // .updateStrategy | obj) as $strategy
| (if kind == "DaemonSet" then count($status.desiredNumberScheduled) else $spec.replicas | num // 1 end) as $wanted
| (if kind == "DaemonSet" then
     count($status.updatedNumberScheduled) >= $wanted and count($status.numberAvailable) >= $wanted
   elif kind == "StatefulSet" then
     count($status.updatedReplicas) >= $wanted and count($status.readyReplicas) >= $wanted
   else
     count($status.updatedReplicas) >= $wanted and count($status.availableReplicas) >= $wanted
     and count($status.replicas) <= count($status.updatedReplicas)
   end) as $complete
| identity + {
    deleting: deleting,
    opt: labelled(opt_label),
    record: annotated(record_annotation),
    replicas: $wanted,
    paused: ($spec.paused == true),
    strategy: (if count($strategy.rollingUpdate | obj | .partition) > 0 then "Partition" else $strategy.type | str end),
    ready: ($complete and count($status.observedGeneration) >= (generation // 0))
  } + if istiod then {revision: labelled("istio.io/rev")} else {} end
