"""How the proxy that a pod has compares with the one that it would get."""

from typing import Literal, NamedTuple

from meshhooks.engine.decision import Severity
from meshhooks.proxies.injection import Injector, Mesh, exempt, tag_of, without_variant
from meshhooks.proxies.model import Pod

State = Literal[
    "current", "outside", "ambiguous", "auto", "missing", "stale", "unwanted", "unknown"
]


class Diagnosis(NamedTuple):
    state: State
    detail: str = ""
    target: str = ""  # the revision and tag that a new pod would get, where a roll would help
    istiod_ready: bool = False


CURRENT, OUTSIDE = Diagnosis("current"), Diagnosis("outside")

# The states that are reported, most pressing first.
FINDINGS: dict[State, tuple[Severity, str]] = {
    "ambiguous": ("warning", "SeveralRevisions"),
    "auto": ("warning", "ProxyImageAuto"),
    "missing": ("warning", "ProxyMissing"),
    "stale": ("warning", "ProxyStale"),
    "unwanted": ("warning", "ProxyUnwanted"),
    "unknown": ("info", "ProxyUnknown"),
}


def diagnose(mesh: Mesh, pod: Pod) -> Diagnosis:
    if pod.namespace not in mesh.namespaces:
        return Diagnosis("unknown", "its Namespace was not seen") if pod.injected else OUTSIDE
    webhooks = [] if exempt(pod) else mesh.called_for(pod.namespace, pod.labels)
    if any(webhook.conditional for webhook in webhooks):
        return Diagnosis("unknown", "its webhook has matchConditions, which are not evaluated")
    injectors = {webhook.revision: mesh.injector(webhook) for webhook in webhooks}
    willing = {
        revision: injector
        for revision, injector in injectors.items()
        if not injector or injector.injects(pod)
    }
    if len(willing) > 1:
        return Diagnosis(
            "ambiguous",
            f"the revisions {' and '.join(sorted(willing))} would all inject; fix the webhooks",
        )
    if not willing:
        if pod.image == "auto":
            return Diagnosis(
                "auto", "the image is `auto` and no revision would inject; fix the injection labels"
            )
        if pod.injected and pod.image is not None:
            return Diagnosis(
                "unwanted", "no revision would inject now; restart by hand if that is meant"
            )
        return OUTSIDE
    [(revision, injector)] = willing.items()
    if injector is None:
        return Diagnosis(
            "unknown",
            f"no ConfigMap of the revision {revision} is readable in proxies.istioNamespaces",
        )
    return _compare(pod, revision, injector)


def _compare(pod: Pod, revision: str, injector: Injector) -> Diagnosis:
    wanted, variant_is_certain = injector.tag(pod)
    target = f"{revision}/{wanted}" if wanted else revision
    instead = f"and a new pod would get {target}"
    if pod.image is None:
        return Diagnosis("missing", f"there is no proxy, {instead}", target, injector.ready)
    if pod.image == "auto":
        return Diagnosis("auto", f"the image is still `auto`, {instead}", target, injector.ready)
    actual = tag_of(pod.image)
    if not actual or not wanted:
        return Diagnosis("unknown", "an image has no tag to compare")
    # The registry is not compared, since policy engines rewrite it.
    same_tag = (
        actual == wanted
        if variant_is_certain
        else without_variant(actual) == without_variant(wanted)
    )
    if same_tag and pod.revision in ("", revision):
        return CURRENT
    detail = f"the proxy is {pod.revision or 'default'}/{actual}, {instead}"
    return Diagnosis("stale", detail, target, injector.ready)
