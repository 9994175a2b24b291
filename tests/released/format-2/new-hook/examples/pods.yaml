apiVersion: v1
kind: Pod
metadata: {name: evicted, namespace: sandbox}
status: {phase: Failed, reason: Evicted}
---
apiVersion: v1
kind: Pod
metadata: {name: drained, namespace: sandbox}
status: {phase: Failed, reason: Terminated}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: sandbox}
status: {phase: Running}
