# Any `istio-injection` label hides the revision label.
identity + {
  ambient: (labelled("istio.io/dataplane-mode") == "ambient"),
  sidecar: (if labelled("istio-injection") == "" then labelled("istio.io/rev") != "" else labelled("istio-injection") == "enabled" end)
} + (labelled("istio.io/use-waypoint") | if . == "" or . == "none" then {} else {waypoint: .} end)
