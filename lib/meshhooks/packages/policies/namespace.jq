# Any `istio-injection` label hides the revision label.
identity + {
  ambient: (labelled("istio.io/dataplane-mode") == "ambient"),
  sidecar: (if labelled("istio-injection") == "" then labelled("istio.io/rev") != "" else labelled("istio-injection") == "enabled" end)
} + (meta | .labels | texts
  | only(["istio.io/use-waypoint", "istio.io/use-waypoint-namespace", "istio.io/ingress-use-waypoint"])
  | if . == {} then {} else {waypoint: .} end)
