identity + {sidecar: any(spec | (.containers, .initContainers) | objs[]; .name == "istio-proxy")}
