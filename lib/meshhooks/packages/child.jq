# For every kind that a Package owns. Of one that cannot be ours, only the hosts matter.
(meta | .labels | if obj == {} then null else texts | only(label_names) end) as $labels
| (meta | .annotations | if obj == {} then null else texts | only(annotation_names) end) as $annotations
| (owners | map(select(.kind == "Package" and (.apiVersion | str | startswith("uds.dev/"))))[0]) as $package
| spec as $spec
| identity + {labels: $labels, annotations: $annotations}
  # What is empty is left out, since the runtime decodes and encodes every result at every run.
  + ($spec.hosts | strs | if . == [] then {} else {hosts: map(ascii_downcase)} end)
  + ($spec.gateways | strs | if . == [] then {} else {gateways: .} end)
  + ($spec.exportTo | strs | if . == [] then {} else {exportTo: ., exported: any(.[]; . == "*")} end)
  + if $package or $labels[mark] or $labels[egress_mark] or $annotations[take_over] or $annotations[released_by] then {
      generation: generation,
      owners: owners,
      packageUid: ($package.uid | str),
      packageName: ($package.name | str),
      spec: $spec
    }
    + (if $spec.gateways or $spec.parentRefs then {created: created} else {} end)
    + (if deleting then {deleting: true} else {} end)
    else {} end
