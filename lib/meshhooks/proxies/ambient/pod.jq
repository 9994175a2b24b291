# What only a move needs to know of a pod.
def for_a_move:
  [spec | .containers | objs[] | select(.name != "istio-proxy")] as $apps
  | {
      account: (spec | .serviceAccountName | str | if . == "" then "default" else . end),
      probed: any($apps[] | (.readinessProbe, .livenessProbe, .startupProbe) | obj; .httpGet or .tcpSocket or .grpc),
      ports: [$apps[] | .ports | objs[] | (.containerPort | numbers), (.name | strings)],
      # The injector itself writes the two values that are left out.
      tuning: (meta | .annotations | texts | with_entries(select(
        (.key | startswith("traffic.sidecar.istio.io/") or . == "proxy.istio.io/config") and .value != "*" and .value != "15020"
      )) | keys)
    };
