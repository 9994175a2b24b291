# The minor version alone, so that a heartbeat wakes nothing.
identity + {
  kubelet: (status | .nodeInfo | obj | .kubeletVersion | str | (capture("^v1\\.(?<minor>[0-9]{1,3})").minor // "0") | tonumber)
}
