x-extend:
  schema: config-values.yaml
type: object
