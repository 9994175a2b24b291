# Where a node and its pods are.
identity + {ranges: ([status | .addresses | objs[] | select(.type == "InternalIP" or .type == "ExternalIP") | .address | str]
  + (spec | .podCIDRs | strs) | unique)}
