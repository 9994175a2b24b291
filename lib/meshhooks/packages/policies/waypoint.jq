# Of any Gateway, since a label may name one of another class.
identity + {
  class: (spec | .gatewayClassName | str),
  account: annotated("gateway.istio.io/service-account"),
  serves: labelled("istio.io/waypoint-for"),
  shared: any(spec | .listeners | objs[]; .allowedRoutes | obj | .namespaces | obj | .from | . == "All" or . == "Selector")
}
