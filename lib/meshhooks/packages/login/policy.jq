# Of a policy that hands requests to a provider, what it binds. One on a waypoint or a Gateway has no pods.
def targets: [(.targetRefs | objs[]), (.targetRef | objects) | [(.kind | str), (.name | str)]];

identity + if meta | .labels | obj | has(mark) then
  {
    labels: (meta | .labels | texts | only([mark])),
    annotations: (meta | .annotations | texts | only(annotation_names)),
    generation: generation,
    deleting: deleting,
    spec: spec
  }
elif (spec | .action) == "CUSTOM" and (is_dry_run | not) then
  {
    package: (((owners | map(select(.kind == "Package"))[0].name) // labelled("uds/package")) | str),
    provider: (spec | .provider | obj | .name | str)
  }
  + (spec | if targets == [] then {pods: (.selector | obj | .matchLabels | texts)} else {targets: targets} end)
else {} end
