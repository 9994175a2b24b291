# For every kind that a Package owns. Of one that cannot be ours, only the hosts matter.
(meta | .labels | if obj == {} then null else texts | only(label_names) end) as $labels
| (meta | .annotations | if obj == {} then null else texts | only(annotation_names) end) as $annotations
| (owners | map(select(.kind == "Package" and (.apiVersion | str | startswith("uds.dev/"))))[0]) as $package
| identity + {
    hosts: (spec | .hosts | strs | map(ascii_downcase)),
    gateways: (spec | .gateways | strs),
    exported: (spec | .exportTo | strs | . == [] or any(.[]; . == "*")),
    labels: $labels,
    annotations: $annotations
  }
  + (spec | .exportTo | strs | if . == [] then {} else {exportTo: .} end)
  + if $package or $labels[mark] or $annotations[take_over] then {
      generation: generation,
      deleting: deleting,
      owners: owners,
      packageUid: ($package.uid | str),
      packageName: ($package.name | str),
      spec: spec
    } else {} end
