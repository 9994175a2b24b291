apiVersion: batch/v1
kind: CronJob
metadata: {name: export, namespace: shop}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: export, image: registry.example.com/export:1}
            # It lacks --quitquitquit, so nothing can stop it without failing the Job.
            - name: cloud-sql-proxy
              image: gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.18.0
              args: ["shop:europe-west1:orders"]
