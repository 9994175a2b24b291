# A pod, or the pods that a workload would make.
(obj | .kind) as $kind
| (if $kind == "Pod" then . elif $kind == "CronJob" then spec | .jobTemplate | spec | .template else spec | .template end) as $pod
| [$pod | spec | (.containers, .initContainers) | objs[]] as $containers
| identity + {
    hasPods: ($pod != null),
    owner: controller,
    labels: ($pod | meta | .labels | texts),
    account: ($pod | spec | [.serviceAccountName, .serviceAccount, "default" | str | select(. != "")][0]),
    ports: [$containers[] | .ports | objs[] | {name: (.name | str), number: (.containerPort | numbers)}],
    proxy: any($containers[]; .name == "istio-proxy"),
    hostNetwork: ($pod | spec | .hostNetwork == true),
    idle: (deleting or (spec | .replicas == 0 or .suspend == true)
      or ($kind == "Job" and any(status | .conditions | objs[]; (.type == "Complete" or .type == "Failed") and .status == "True")))
  }
