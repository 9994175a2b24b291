# A Job or a CronJob, with the pod that the Job controller would make of its template.
(obj | .kind == "CronJob") as $is_cron
| identity as $identity
| (if $is_cron then spec | .jobTemplate | spec else spec end) as $job
| ($job.template | meta) as $meta
| (if $job.manualSelector == true then {} else {"job-name": $identity.name} end) as $added
| $identity + {
    finished: any(status | .conditions | objs[]; (.type == "Complete" or .type == "Failed") and .status == "True"),
    cronJob: (controller | obj | if .kind == "CronJob" then .name else "" end),
    pod: ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: ($meta + $identity + {
        labels: (($meta.labels | obj) + $added),
        ownerReferences: [{apiVersion: "batch/v1", kind: "Job", name: $identity.name, uid: $identity.uid}]
      }),
      spec: ($job.template | spec)
    } | pod)
  }
