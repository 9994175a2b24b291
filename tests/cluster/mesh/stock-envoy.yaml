# istiod adds these two filters of its own wherever a sidecar ends a tunnel. Stock Envoy has neither.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: {name: stock-envoy, namespace: istio-system}
spec:
  configPatches:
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
