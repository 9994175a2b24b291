  + {
    selector: (spec | .selector | texts),
    targets: ([spec | .ports | objs[] | select(.protocol | str | . == "" or . == "TCP")
      | select(.targetPort | type | . == "number" or . == "string") | {key: (.port | tostring), value: .targetPort}] | from_entries)
  }
  + if identity | .namespace == "default" and .name == "kubernetes"
    then {addresses: (spec | (.clusterIPs | strs) + [.clusterIP | str] | unique)} else {} end
