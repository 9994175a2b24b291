  + ([spec | .ports | objs[] | select(.protocol | str | . == "" or . == "TCP")] as $ports | {
    selector: (spec | .selector | texts),
    targets: ([$ports[] | select(.targetPort | type | . == "number" or . == "string")
      | {key: (.port | tostring), value: .targetPort}] | from_entries),
    names: ([$ports[] | select((.port | num) != null and (.name | str) != "") | {key: (.port | tostring), value: .name}] | from_entries),
    labels: (meta | .labels | texts)
  })
  + if spec | .clusterIP == "None" then {headless: true} else {} end
  + if identity | .namespace == "default" and .name == "kubernetes"
    then {addresses: (spec | (.clusterIPs | strs) + [.clusterIP | str] | unique)} else {} end
