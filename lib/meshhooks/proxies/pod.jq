def parsed: (try fromjson catch null) | obj;
def proxy_image: [(.containers, .initContainers) | objs[] | select(.name == "istio-proxy") | .image | str][0];

(annotated("sidecar.istio.io/status") | parsed | .revision | str) as $revision
| identity + {
    labels: (meta | .labels | texts),
    owner: controller,
    deleting: deleting,
    hostNetwork: (spec | .hostNetwork == true),
    image: (spec | proxy_image),
    injected: (annotated("sidecar.istio.io/status") != ""),
    revision: (if $revision == "" then annotated("istio.io/rev") else $revision end),
    injectAnnotation: annotated("sidecar.istio.io/inject"),
    proxyImage: annotated("sidecar.istio.io/proxyImage"),
    variant: annotated("sidecar.istio.io/proxyImageType"),
    ownImage: (annotated("proxy.istio.io/overrides") | parsed | proxy_image | if . == "auto" then "" else str end)
  }
