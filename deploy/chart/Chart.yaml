# From `make generate`.
apiVersion: v2
name: meshhooks
description: The chores of an Istio cluster, as hooks for shell-operator
type: application
version: 0.2.0
appVersion: 0.2.0
