"""How the proxy that a pod has compares with the one that it would get."""

from typing import Literal, NamedTuple

from meshhooks.proxies.injection import Mesh, Wanted, exempt
from meshhooks.proxies.injector import Injector
from meshhooks.proxies.model import AMBIENT, MANAGED_LABEL, Image, Pod
from meshhooks.proxies.reasons import Reason
from meshhooks.proxies.settings import Settings

State = Literal[
    "current",
    "outside",
    "ambiguous",
    "conflict",
    "retired",
    "auto",
    "missing",
    "stale",
    "unwanted",
    "unenrolled",
    "mode",
    "unknown",
]


class Diagnosis(NamedTuple):
    state: State
    detail: str = ""
    target: str = ""  # the revision and tag that a new pod would get, where a roll would help
    istiod_ready: bool = False
    change: str = ""  # what a roll would change, where that is neither the revision nor the tag
    is_down: bool = False  # its proxy cannot start, so it will never be ready
    revision: str = ""  # that would inject a new pod
    gets: str = ""  # the revision and tag of a new pod, whether or not a roll would help
    has: str = ""  # those of a proxy that is stale


CURRENT, OUTSIDE = Diagnosis("current"), Diagnosis("outside")
_INCOMPARABLE = Diagnosis("unknown", "its image and the injector's share neither tag nor digest")

# The states that are reported, most pressing first.
FINDINGS: dict[State, Reason] = {
    "ambiguous": Reason.SeveralRevisions,
    "conflict": Reason.AmbientConflict,
    "retired": Reason.RegistryRetired,
    "auto": Reason.ProxyImageAuto,
    "missing": Reason.ProxyMissing,
    "stale": Reason.ProxyStale,
    "unwanted": Reason.ProxyUnwanted,
    "unenrolled": Reason.AmbientNotEnrolled,
    "mode": Reason.ProxyModeDiffers,
    "unknown": Reason.ProxyUnknown,
}


class Diagnoser:
    """Most pods differ only in what injection ignores, so each shape is judged once."""

    def __init__(self, mesh: Mesh, settings: Settings):
        self._mesh, self._settings = mesh, settings
        self._labels = mesh.deciding_labels()
        self._known: dict[tuple[str, bool], Diagnosis] = {}

    def diagnose(self, pod: Pod, *, kube_injected: bool) -> Diagnosis:
        """`kube_injected` says that the proxy stands in the template of the pod's workload."""
        labels = {key: value for key, value in pod.labels.items() if key in self._labels}
        shape = pod._replace(uid="", name="", owner=None, labels=labels, account="", ports=())
        key = repr(tuple(shape)), kube_injected
        if key not in self._known:
            found = _diagnose(self._mesh, shape, self._settings, kube_injected=kube_injected)
            self._known[key] = found
        return self._known[key]


def _diagnose(mesh: Mesh, pod: Pod, settings: Settings, *, kube_injected: bool) -> Diagnosis:
    if MANAGED_LABEL in pod.labels and pod.image:
        return _fixed(mesh, pod, settings, "istiod manages this gateway, and updates it itself")
    if kube_injected and pod.image:
        return _fixed(mesh, pod, settings, "it is in the template, so run kube-inject again")
    if pod.namespace not in mesh.namespaces:
        return Diagnosis("unknown", "its Namespace was not seen") if pod.injected else OUTSIDE
    if not mesh.webhooks_are_known:
        return Diagnosis("unknown", "no webhook was seen") if pod.injected else OUTSIDE

    webhooks = [] if exempt(pod) else mesh.called_for(pod.namespace, pod.labels)
    if any(webhook.conditional for webhook in webhooks):
        return Diagnosis("unknown", "its webhook has matchConditions, which are not evaluated")
    injectors = {
        each.revision: mesh.injector(each.revision, each.istio_namespace) for each in webhooks
    }
    willing = {
        revision: injector
        for revision, injector in injectors.items()
        if not injector or injector.injects(pod)
    }
    if len(willing) > 1:
        detail = f"the revisions {' and '.join(sorted(willing))} would all inject; fix the webhooks"
        return Diagnosis("ambiguous", detail)
    if not willing:
        return _not_injected(mesh, pod, settings)
    [(revision, injector)] = willing.items()
    if injector is None:
        detail = f"no ConfigMap of the revision {revision} is readable in proxies.istioNamespaces"
        return Diagnosis("unknown", detail, revision=revision)

    found = _injected(mesh, pod, injector, settings)
    if found.state == "current":
        return found
    return found._replace(revision=revision, istiod_ready=injector.ready)


def retired_advice(image: Image) -> str:
    """Word the finding for an image that a new pod would pull from a retired registry."""
    return (
        f"a new pod would pull from {image.registry}, which is retired, so nothing is rolled; "
        "point Istio's `hub` at another registry"
    )


def _not_injected(mesh: Mesh, pod: Pod, settings: Settings) -> Diagnosis:
    if pod.image == "auto":
        detail = "the image is `auto` and no revision would inject; fix the injection labels"
        return Diagnosis("auto", detail)
    wants_ambient = mesh.asks_for_ambient(pod) and not exempt(pod)
    if pod.injected and pod.image is not None:
        if not wants_ambient:
            detail = "no revision would inject now; restart by hand if that is meant"
            return Diagnosis("unwanted", detail)
        detail = "a sidecar is left over, and a new pod would be in ambient"
        if settings["rollIntoAmbient"]:
            return Diagnosis("unwanted", detail, AMBIENT, istiod_ready=True, gets=AMBIENT)
        return Diagnosis(
            "unwanted",
            f"{detail}; run `meshhooks ambient`, then restart it or set proxies.rollIntoAmbient",
        )
    gets = AMBIENT if wants_ambient and settings["rollIntoAmbient"] else ""
    # Istio's CNI enrols a pod as it starts, and passes over any that was injected.
    if wants_ambient and not (pod.enrolled or pod.pending or pod.injected):
        detail = "ambient is asked for, but Istio's CNI has not enrolled it; see istio-cni's log"
        return Diagnosis("unenrolled", detail, gets=gets)
    return OUTSIDE._replace(gets=gets)


def _injected(mesh: Mesh, pod: Pod, injector: Injector, settings: Settings) -> Diagnosis:
    if pod.enrolled or mesh.asks_for_ambient(pod):
        detail = (
            "ambient is asked for, but a new pod would get a sidecar, so nothing is rolled; "
            "remove either the injection label or the ambient one"
        )
        return Diagnosis("conflict", detail)
    if not injector.adds_a_proxy(pod):
        return _without_proxy(pod, injector.revision)._replace(gets=injector.revision)

    wanted, retired = mesh.wanted(injector, pod), settings["retiredRegistries"]
    for image in (injector.image, wanted.image):
        if image.is_on(retired):
            return Diagnosis("retired", retired_advice(image))
    target = "/".join(filter(None, (injector.revision, wanted.image.version)))
    return _against(mesh, pod, injector, wanted, target, settings)._replace(gets=target)


def _against(
    mesh: Mesh, pod: Pod, injector: Injector, wanted: Wanted, target: str, settings: Settings
) -> Diagnosis:
    instead = f"and a new pod would get {target}"
    if pod.image is None:
        return Diagnosis("missing", f"there is no proxy, {instead}", target)
    if pod.image == "auto":
        return Diagnosis("auto", f"the image is still `auto`, {instead}", target, is_down=True)
    if not pod.injected:
        return Diagnosis("missing", f"its proxy was not injected, {instead}", target)
    found = _compare(pod, injector.revision, wanted, target, settings)
    if found is CURRENT:
        return _compare_mode(pod, injector.is_native(pod, mesh.kubelets), target, settings)
    return found


def _without_proxy(pod: Pod, revision: str) -> Diagnosis:
    """Its templates only add settings, as `grpc-simple` does, so the revision is all there is."""
    instead = f"and a new pod would be injected by {revision}"
    if not pod.injected:
        return Diagnosis("missing", f"its templates were not injected, {instead}", revision)
    if pod.revision not in ("", revision):
        return Diagnosis("stale", f"its templates are from {pod.revision}, {instead}", revision)
    return CURRENT


def _compare(pod: Pod, revision: str, wanted: Wanted, target: str, settings: Settings) -> Diagnosis:
    actual = Image.parse(pod.image or "")
    same = actual.same_as(wanted.image, variant_counts=wanted.variant_is_certain)
    if pod.revision not in ("", revision) or same is False:
        has = f"{pod.revision or 'default'}/{actual.version}"
        detail = f"the proxy is {has}, and a new pod would get {target}"
        return Diagnosis("stale", detail, target, is_down=pod.unpullable, has=has)

    is_retired = actual.is_on(settings["retiredRegistries"])
    would_differ = wanted.image.repository and actual != wanted.image and not actual.is_from_zarf
    if would_differ and (is_retired or pod.unpullable):
        why = f"is from the retired {actual.registry}" if is_retired else "cannot be pulled"
        change = f"from {wanted.image.registry}"
        detail = f"the proxy {why}, and a new pod would get {target} {change}"
        return Diagnosis("stale", detail, target, change=change, is_down=pod.unpullable)
    if same is None:
        return _INCOMPARABLE
    return CURRENT


def _compare_mode(pod: Pod, native: bool | None, target: str, settings: Settings) -> Diagnosis:
    if native in (None, pod.native):
        return CURRENT
    has, would_be = ("classic", "native") if native else ("native", "classic")
    detail = f"the proxy is a {has} sidecar, and would be a {would_be} one in a new pod"
    if settings["rollForMode"]:
        return Diagnosis("mode", detail, target, change=f"as a {would_be} sidecar")
    return Diagnosis("mode", f"{detail}; restart it, or set proxies.rollForMode")


def _fixed(mesh: Mesh, pod: Pod, settings: Settings, advice: str) -> Diagnosis:
    """Judge a proxy that no restart is sure to change, against the revision that it names."""
    revision, actual = mesh.revision_of(pod), Image.parse(pod.image or "")
    if actual.is_on(settings["retiredRegistries"]):
        return Diagnosis("stale", f"the proxy is from the retired {actual.registry}; {advice}")
    injector = mesh.injector(revision)
    if injector is None:
        detail = f"its revision {revision} has no readable ConfigMap in proxies.istioNamespaces"
        return Diagnosis("unknown", detail)
    wanted = Image.parse(pod.proxyImage) if "/" in pod.proxyImage else injector.image
    same = actual.same_as(wanted, variant_counts=False)
    if same is None:
        return _INCOMPARABLE
    if same:
        return CURRENT
    detail = f"the proxy is {revision}/{actual.version}, and that revision has {wanted.version}"
    return Diagnosis("stale", f"{detail}; {advice}")
