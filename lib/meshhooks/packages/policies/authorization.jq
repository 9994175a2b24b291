# Of a policy that is not ours, only what it allows matters. Of a condition, that it is there.
def lists: obj | map_values(strs) | with_entries(select(.value != []));
def numeric_ports: if .ports then .ports |= map(select(test("^[0-9]{1,5}\\z"))) else . end;
def targets: [(.targetRefs | objs[]), (.targetRef | objects) | {kind: (.kind | str), name: (.name | str)}];

{spec: (
  if (spec | .action | str | . == "" or . == "ALLOW") and (is_dry_run | not)
  then spec | {
    selector: {matchLabels: (.selector | obj | .matchLabels | texts)},
    rules: [.rules | objs[] | {
      from: [.from | objs[] | {source: (.source | lists)}],
      to: [.to | objs[] | {operation: (.operation | lists | numeric_ports)}],
      when: ((.when | arr) != [])
    }]
  } + (targets | if . == [] then {} else {targetRefs: .} end)
  else {action: "other"} end)}
