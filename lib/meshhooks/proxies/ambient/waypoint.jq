identity + {
  isWaypoint: (spec | .gatewayClassName | str | contains("waypoint")),
  serves: labelled("istio.io/waypoint-for"),
  account: annotated("gateway.istio.io/service-account"),
  shared: any(spec | .listeners | objs[] | .allowedRoutes | obj | .namespaces | obj | .from; . == "All" or . == "Selector"),
  # A manifest has no status, and is taken at its word.
  programmed: ((meta | .uid) == null or any(status | .conditions | objs[]; .type == "Programmed" and .status == "True"))
}
