# A waypoint's proxy has that name too.
identity + {sidecar: (labelled("gateway.istio.io/managed") != "istio.io-mesh-controller"
  and any(spec | (.containers, .initContainers) | objs[]; .name == "istio-proxy"))}
