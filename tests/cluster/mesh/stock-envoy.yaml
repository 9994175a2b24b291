# istiod adds these two filters of its own wherever a tunnel ends. Stock Envoy has neither.
apiVersion: v1
kind: List
items:
  - apiVersion: networking.istio.io/v1alpha3
    kind: EnvoyFilter
    metadata: {name: stock-envoy-sidecars, namespace: istio-system}
    spec:
      configPatches: &removals
        - applyTo: HTTP_FILTER
          patch: {operation: REMOVE}
          match:
            listener:
              filterChain:
                filter:
                  name: envoy.filters.network.http_connection_manager
                  subFilter: {name: waypoint_downstream_peer_metadata}
        - applyTo: HTTP_FILTER
          patch: {operation: REMOVE}
          match:
            listener:
              filterChain:
                filter:
                  name: envoy.filters.network.http_connection_manager
                  subFilter: {name: waypoint_upstream_peer_metadata}
  - apiVersion: networking.istio.io/v1alpha3
    kind: EnvoyFilter
    metadata: {name: stock-envoy-waypoints, namespace: istio-system}
    spec:
      targetRefs: [{group: gateway.networking.k8s.io, kind: GatewayClass, name: istio-waypoint}]
      configPatches: *removals
