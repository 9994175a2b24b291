apiVersion: v2
name: meshhooks
description: The chores of an Istio cluster, as hooks for shell-operator
type: application
version: 0.1.0
appVersion: 0.1.0
