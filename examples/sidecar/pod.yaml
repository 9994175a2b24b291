# A pod of a Job after its work has ended, less all that no hook reads.
apiVersion: v1
kind: Pod
metadata: {name: report-x7k2p, namespace: billing, labels: {job-name: report}}
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: registry.example.com/report:1}
    - {name: pgbouncer, image: registry.example.com/pgbouncer:1}
status:
  phase: Running
  containerStatuses:
    - {name: main, state: {terminated: {exitCode: 0, finishedAt: "2026-03-02T08:00:00Z"}}}
    - {name: pgbouncer, state: {running: {}}}
