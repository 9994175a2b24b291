# Values for Istio's gateway chart.
imagePullPolicy: Never
service: {type: ClusterIP}
autoscaling: {enabled: false}
terminationGracePeriodSeconds: 1
resources:
  requests: {cpu: 1m, memory: 32Mi}
