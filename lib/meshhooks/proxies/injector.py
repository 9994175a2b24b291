"""One revision's injector: whether istiod would inject a pod, and with what."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from meshhooks import Json, documents, selectors
from meshhooks.proxies.model import INJECT_LABEL, Image, Pod

_WITH_A_PROXY = ("sidecar", "gateway", "grpc-agent")  # Istio's own templates
_HAS_PROXY = r"name:\s*[\"']?istio-proxy\b"
_RELEASE = r"v?1\.(\d+)(\D|$)"  # the 27 of 1.27.3
_SETS_AN_IMAGE = r"(?m)^[\s-]*image:"


class Injector(NamedTuple):
    """What its ConfigMap and its istiod Deployments say."""

    revision: str
    never: list[selectors.Selector]
    always: list[selectors.Selector]
    policy: str
    default_templates: list[str]
    aliases: dict[str, list[str]]
    with_a_proxy: frozenset[str]  # the templates that add or change the proxy
    with_own_image: frozenset[str]  # those of them that do not use istiod's choice of image
    values: Json  # the filter's result for the ConfigMap
    istiods: Sequence[Json]

    @classmethod
    def read(cls, revision: str, values: Json, istiods: Sequence[Json]) -> "Injector | None":
        """Return None if the ConfigMap is not what Istio's chart writes."""
        try:
            config = documents.parse_yaml(values["config"] or "{}")
            texts = dict(config.get("templates") or {})
            with_a_proxy = {name for name, text in texts.items() if re.search(_HAS_PROXY, text)}
            return cls(
                revision,
                never=_selectors(config.get("neverInjectSelector")),
                always=_selectors(config.get("alwaysInjectSelector")),
                policy=config.get("policy", "enabled"),
                default_templates=list(config.get("defaultTemplates") or ["sidecar"]),
                aliases=dict(config.get("aliases") or {}),
                with_a_proxy=frozenset(with_a_proxy | set(_WITH_A_PROXY) - set(texts)),
                with_own_image=frozenset(name for name in with_a_proxy if _pins(texts[name])),
                values=values,
                istiods=istiods,
            )
        except (AttributeError, LookupError, TypeError, ValueError):
            return None

    @property
    def ready(self) -> bool:
        return bool(self.istiods) and all(
            each["ready"] and each["replicas"] for each in self.istiods
        )

    @property
    def image(self) -> Image:
        """The image of a pod that overrides nothing, before any variant."""
        name = self.values["image"] or "proxyv2"
        if "/" in name:
            return Image.parse(name)
        return Image.parse(f"{self.values['hub']}/{name}:{self.values['tag']}")

    @property
    def minor(self) -> int:
        """Istio's minor version. One that cannot be told is taken to be recent."""
        for tag in (self.values["tag"], self.values.get("version", "")):
            if found := re.match(_RELEASE, tag):
                return int(found[1]) or 99
        return 99

    def injects(self, pod: Pod) -> bool:
        choice = pod.labels.get(INJECT_LABEL, pod.injectAnnotation)
        if choice and self.minor < 27:
            choice = "true" if choice.lower() in ("y", "yes", "true", "on") else "false"
        if choice in ("true", "false"):
            return choice == "true" and self.policy in ("enabled", "disabled")
        if any(selectors.matches(selector, pod.labels) for selector in self.never):
            return False
        always = any(selectors.matches(selector, pod.labels) for selector in self.always)
        return self.policy == "enabled" or (always and self.policy == "disabled")

    def templates(self, pod: Pod) -> set[str]:
        asked = [name.strip() for name in pod.templates.split(",")] if pod.templates else None
        names = asked or self.default_templates
        return {each for name in names for each in self.aliases.get(name, [name])}

    def adds_a_proxy(self, pod: Pod) -> bool:
        return not self.with_a_proxy.isdisjoint(self.templates(pod))

    def whole_image(self, pod: Pod) -> Image | None:
        """Return the image if the pod or the values give all of it, so that no variant applies.

        One that a template of the platform's own gives is returned with no name.
        """
        if pod.own_image:
            return Image.parse(pod.own_image)
        if not self.with_own_image.isdisjoint(self.templates(pod)):
            return Image("")
        name = pod.proxyImage or self.values["image"]
        return Image.parse(name) if "/" in name else None

    def is_native(self, pod: Pod, kubelets: Sequence[int]) -> bool | None:
        """Say whether its proxy would be a native sidecar, or None where that is open.

        `kubelets` has the minor version of each node.
        """
        if "sidecar" not in self.templates(pod) or self.minor < 24:
            return None
        if pod.nativeAnnotation:
            return pod.nativeAnnotation != "false"
        said = {each.get("native", "") for each in self.istiods} - {""}
        if len(said) > 1 or "?" in said:
            return None
        mode = said.pop() if said else self.values.get("native", "")
        if mode == "auto" or (not mode and self.minor >= 27):
            # The releases of 1.27 differ about older kubelets.
            if not kubelets or (min(kubelets) < 33 and self.minor <= 27):
                return None
            return min(kubelets) >= 33
        return bool(mode == "true")


def _selectors(items: list[Json] | None) -> list[selectors.Selector]:
    parsed = [selectors.parse(item) for item in items or ()]
    return [selector for selector in parsed if selector]  # istiod skips {}


def _pins(template: str) -> bool:
    return bool(re.search(_SETS_AN_IMAGE, template)) and ".ProxyImage" not in template
