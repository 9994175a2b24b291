"""What a pod would get if it were made now.

First comes the API server's choice of webhook, then istiod's own rules.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from meshhooks.protocol import selectors
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json
from meshhooks.protocol.selectors import Selector
from meshhooks.proxies.model import Pod

_INJECT = "sidecar.istio.io/inject"
_NEVER_INJECTED = ("kube-system", "kube-public", "kube-node-lease", "local-path-storage")
_VARIANT = re.compile("-(distroless|debug)$")


class Webhook(NamedTuple):
    revision: str
    namespaces: Selector
    pods: Selector
    conditional: bool  # it has CEL conditions, which we do not evaluate
    istio_namespace: str


class Injector(NamedTuple):
    """One revision's ConfigMap, and whether its istiod is ready."""

    never: list[Selector]
    always: list[Selector]
    policy: str
    values: Json
    ready: bool

    def injects(self, pod: Pod) -> bool:
        if choice := pod.labels.get(_INJECT, pod.injectAnnotation).lower():
            return choice in ("y", "yes", "true", "on") and self.policy in ("enabled", "disabled")
        if any(selectors.matches(selector, pod.labels) for selector in self.never):
            return False
        always = any(selectors.matches(selector, pod.labels) for selector in self.always)
        return self.policy == "enabled" or (always and self.policy == "disabled")

    def tag(self, pod: Pod) -> tuple[str | None, bool]:
        """The tag of the image that the pod would get, and whether its variant is certain.

        The image may have no tag.
        """
        image = pod.ownImage or pod.proxyImage or self.values["image"]
        if pod.ownImage or "/" in image:
            return tag_of(image), True
        variant = pod.variant or self.values["variant"]
        tag = tag_of(f"proxy:{self.values['tag']}")
        if not variant or not tag:  # the mesh config or a ProxyConfig may still choose one
            return tag, False
        return without_variant(tag) + ("" if variant == "default" else f"-{variant}"), True


class Mesh:
    def __init__(self, snapshots: Snapshots):
        self.namespaces = {
            item["name"]: {"kubernetes.io/metadata.name": item["name"], **item["labels"]}
            for item in snapshots["namespaces"]
        }
        self.webhooks = [
            Webhook(
                item["revision"] or "default",
                selectors.parse(hook["namespaces"]),
                selectors.parse(hook["pods"]),
                hook["conditional"],
                hook["istioNamespace"],
            )
            for item in snapshots["webhooks"]
            for hook in item["webhooks"]
        ]
        self._config_maps = [item for item in snapshots["injectors"] if "config" in item]
        self._istiods = snapshots["istiods"]
        self._by_namespace: dict[str, list[Webhook]] = {}
        self._injectors: dict[Webhook, Injector | None] = {}

    def called_for(self, namespace: str, labels: Mapping[str, str]) -> list[Webhook]:
        if namespace not in self._by_namespace:
            own = self.namespaces[namespace]
            self._by_namespace[namespace] = [
                hook for hook in self.webhooks if selectors.matches(hook.namespaces, own)
            ]
        return [
            hook for hook in self._by_namespace[namespace] if selectors.matches(hook.pods, labels)
        ]

    def injector(self, webhook: Webhook) -> Injector | None:
        """None where its ConfigMap cannot be seen or read, as under a managed control plane."""
        if webhook not in self._injectors:
            self._injectors[webhook] = self._read(webhook)
        return self._injectors[webhook]

    def _read(self, webhook: Webhook) -> Injector | None:
        from meshhooks.documents import yaml_values
        from meshhooks.documents.limits import BrokenError

        name = "istio-sidecar-injector" + (
            "" if webhook.revision == "default" else f"-{webhook.revision}"
        )
        found = [
            m
            for m in self._config_maps
            if m["name"] == name and webhook.istio_namespace in ("", m["namespace"])
        ]
        if len(found) != 1:
            return None
        try:
            config = yaml_values.parse(found[0]["config"] or "{}", unique_keys=False)[0].value
            never, always = (
                [
                    selector
                    for item in config.get(key) or ()
                    if (selector := selectors.parse(item))
                ]  # istiod skips {}
                for key in ("neverInjectSelector", "alwaysInjectSelector")
            )
        except (BrokenError, AttributeError, LookupError, TypeError):
            return None
        istiods = [
            item
            for item in self._istiods
            if item["namespace"] == found[0]["namespace"]
            and (item["revision"] or "default") == webhook.revision
        ]
        ready = bool(istiods) and all(item["ready"] and item["replicas"] for item in istiods)
        return Injector(never, always, config.get("policy", "enabled"), found[0], ready)


def exempt(pod: Pod) -> bool:
    return pod.hostNetwork or pod.namespace in _NEVER_INJECTED


def tag_of(image: str) -> str | None:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2] or None


def without_variant(tag: str) -> str:
    return _VARIANT.sub("", tag)
