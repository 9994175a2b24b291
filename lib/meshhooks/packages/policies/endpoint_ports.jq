# The numbers of a Service's ports, by their names. Nothing of the pods passes.
identity + {
  service: labelled("kubernetes.io/service-name"),
  ports: ([obj | .ports | objs[] | select((.port | num) != null and (.protocol | str | . == "" or . == "TCP"))
    | {key: (.name | str), value: .port}] | from_entries)
}
