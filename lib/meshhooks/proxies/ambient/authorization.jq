policy + {
  action: (spec | .action | str),
  provider: (spec | .provider | obj | .name | str),
  dryRun: is_dry_run,
  rules: [
    spec | .rules | arr[] | obj | {
      from: [.from | objs[] | .source | fields],
      to: [.to | objs[] | .operation | fields],
      when: [.when | objs[] | {key: (.key | str), values: (.values | words), notValues: (.notValues | words)}]
    }
  ]
}
