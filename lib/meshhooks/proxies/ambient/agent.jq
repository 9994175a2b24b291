identity + {
  role: (spec | .template | if labelled("app") == "ztunnel" then "ztunnel" elif labelled("k8s-app") == "istio-cni-node" then "cni" else "" end),
  deleting: deleting,
  generation: (generation // 0),
  observed: (status | .observedGeneration | num // 0),
  wanted: (status | .desiredNumberScheduled | num // 0),
  ready: (status | .numberReady | num // 0)
}
