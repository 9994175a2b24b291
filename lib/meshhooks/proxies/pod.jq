def parsed: (try fromjson catch null) | obj;
def proxy: [(.containers, .initContainers) | objs[] | select(.name == "istio-proxy")][0];
def proxy_image: proxy | if . then .image | str else null end;
def present: with_entries(select(.value | . != "" and . != false and . != 0));

(annotated("sidecar.istio.io/status") | parsed | .revision | str) as $revision
| [status | (.containerStatuses, .initContainerStatuses) | objs[]] as $statuses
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
  } + ({
    emptyVariant: (meta | .annotations | obj | .["sidecar.istio.io/proxyImageType"] == ""),
    configVariant: (annotated("proxy.istio.io/config") | image_type),
    templates: annotated("inject.istio.io/templates"),
    router: (spec | proxy | obj | .args | strs | .[1] == "router"),
    native: (spec | any(.initContainers | objs[]; .name == "istio-proxy")),
    nativeAnnotation: annotated("sidecar.istio.io/nativeSidecar"),
    enrolled: (annotated("ambient.istio.io/redirection") == "enabled"),
    pending: ((spec | proxy) == null and (status | .phase != "Running")),
    restarts: ([$statuses[] | select(.name == "istio-proxy") | .restartCount | numbers] | add // 0),
    # Istio's init containers have the proxy's image, and are pulled first.
    unpullable: any($statuses[] | select(.name == "istio-proxy" or .name == "istio-init" or .name == "istio-validation");
      .state | obj | .waiting | obj | .reason | str | test("^(ErrImage|ImagePullBackOff|InvalidImageName)"))
  } | present)
