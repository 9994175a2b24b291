"""What a pod would get if it were made now.

First comes the API server's choice of webhook, then the rules of that revision's `injector`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from meshhooks import Json, Ref, Snapshots, selectors
from meshhooks.proxies.injector import Injector
from meshhooks.proxies.model import (
    AMBIENT_LABEL,
    INJECT_LABEL,
    MANAGED_LABEL,
    REVISION_LABEL,
    Image,
    Pod,
)

INJECTOR = "istio-sidecar-injector"
WEBHOOKS = "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"

_Facts = Mapping[tuple[str, ...], object]

_NEVER_INJECTED = ("kube-system", "kube-public", "kube-node-lease", "local-path-storage")


class Webhook(NamedTuple):
    revision: str
    namespaces: selectors.Selector
    pods: selectors.Selector
    conditional: bool  # it has CEL conditions, which we do not evaluate
    istio_namespace: str
    configuration: Json  # the filter's result for the object that holds it


class Wanted(NamedTuple):
    """The image that a new pod would get."""

    image: Image
    variant_is_certain: bool


class Mesh:
    def __init__(self, snapshots: Snapshots):
        self.namespaces = {
            item["name"]: {"kubernetes.io/metadata.name": item["name"], **item["labels"]}
            for item in snapshots["namespaces"]
        }
        self._namespace_records = {item["name"]: item for item in snapshots["namespaces"]}
        self.webhooks_are_known = "webhooks" in snapshots
        self.webhooks = [
            Webhook(
                item["revision"] or "default",
                selectors.parse(hook["namespaces"]),
                selectors.parse(hook["pods"]),
                hook["conditional"],
                hook["istioNamespace"],
                item,
            )
            for item in snapshots["webhooks"]
            for hook in item["webhooks"]
        ]
        self.tags: dict[str, str] = {
            item["tag"]: item["revision"] or "default"
            for item in snapshots["webhooks"]
            if item["tag"]
        }
        self.kubelets = sorted({item["kubelet"] for item in snapshots["nodes"]})
        self.config_maps = snapshots["injectors"]
        self.istiods = snapshots["istiods"]
        self._configs_are_known = "proxyconfigs" in snapshots
        self._configs: dict[str, list[Json]] = {}
        for item in sorted(snapshots["proxyconfigs"], key=lambda each: each["created"]):
            self._configs.setdefault(item["namespace"], []).append(item)
        self._by_namespace: dict[str, list[Webhook]] = {}
        self._injectors: dict[tuple[str, str], Injector | None] = {}

    def called_for(self, namespace: str, labels: Mapping[str, str]) -> list[Webhook]:
        if namespace not in self._by_namespace:
            its_labels = self.namespaces[namespace]
            self._by_namespace[namespace] = [
                hook for hook in self.webhooks if selectors.matches(hook.namespaces, its_labels)
            ]
        return [
            hook for hook in self._by_namespace[namespace] if selectors.matches(hook.pods, labels)
        ]

    def injector(self, revision: str, istio_namespace: str = "") -> Injector | None:
        """None where its ConfigMap cannot be seen or read, as under a managed control plane."""
        key = revision, istio_namespace
        if key not in self._injectors:
            self._injectors[key] = None
            if found := self._config_map(INJECTOR, revision, istio_namespace):
                istiods = [
                    item
                    for item in self.istiods
                    if item["namespace"] == found["namespace"]
                    and (item["revision"] or "default") == revision
                ]
                self._injectors[key] = Injector.read(revision, found, istiods)
        return self._injectors[key]

    def preconditions(self, pods: Sequence[Pod]) -> dict[Ref, _Facts]:
        """List what must be as it was seen, or new pods may get a proxy that no wave has soaked."""
        namespace = self._namespace_records[pods[0].namespace]
        labels: _Facts = {("metadata", "labels"): namespace["labels"]}
        found: dict[Ref, _Facts] = {Ref.of("v1", "Namespace", namespace): labels}
        keys = {requirement.key for webhook in self.webhooks for requirement in webhook.pods}
        shapes = {tuple(map(pod.labels.get, keys)): pod.labels for pod in pods}.values()
        for webhook in (e for shape in shapes for e in self.called_for(namespace["name"], shape)):
            seen = webhook.configuration
            revision: _Facts = {("metadata", "labels", REVISION_LABEL): seen["revision"]}
            found[Ref.of(*WEBHOOKS, seen)] = revision
            if injector := self.injector(webhook.revision, webhook.istio_namespace):
                path, values = ("metadata", "resourceVersion"), injector.values
                found[Ref.of("v1", "ConfigMap", values)] = {path: values.get("resourceVersion")}
        return found

    def deciding_labels(self) -> set[str]:
        """List the keys of a pod's labels that can change what it would get."""
        keys = {AMBIENT_LABEL, INJECT_LABEL, MANAGED_LABEL, REVISION_LABEL}
        for webhook in self.webhooks:
            used = [webhook.pods]
            if injector := self.injector(webhook.revision, webhook.istio_namespace):
                used += injector.never + injector.always
            keys.update(requirement.key for selector in used for requirement in selector)
        for configs in self._configs.values():
            keys.update(key for config in configs for key in config["selector"] or ())
        return keys

    def revision_of(self, pod: Pod) -> str:
        """Name the revision that a pod's proxy belongs to."""
        if pod.injected:
            return pod.revision or "default"
        named = pod.revision or pod.labels.get(REVISION_LABEL) or "default"
        return named if self.injector(named) else self.tags.get(named, named)

    def wanted(self, injector: Injector, pod: Pod) -> Wanted:
        if (whole := injector.whole_image(pod)) is not None:
            return Wanted(whole, True)
        variant, is_certain = self._variant(injector, pod)
        return Wanted(injector.image.with_variant(variant), is_certain)

    def asks_for_ambient(self, pod: Pod) -> bool:
        mode = pod.labels.get(AMBIENT_LABEL)
        inherited = self.namespaces[pod.namespace].get(AMBIENT_LABEL) == "ambient"
        return mode == "ambient" or (inherited and mode != "none")

    def _variant(self, injector: Injector, pod: Pod) -> tuple[str, bool]:
        """Go through istiod's sources from the strongest. An unseen one leaves a doubt.

        They are the pod's `proxyImageType`, its ProxyConfig, its `proxy.istio.io/config`, the
        namespace's ProxyConfig, the root namespace's, and the mesh config.
        """
        if pod.variant or pod.emptyVariant:
            return pod.variant, True
        home = injector.values["namespace"]
        mesh_config = self._config_map("istio", injector.revision, home) or {}
        root = mesh_config.get("rootNamespace") or home
        by_pod_or_config = (
            self._configured(injector, pod.namespace, pod.labels)
            or pod.configVariant
            or self._configured(injector, pod.namespace, None)
            or self._configured(injector, root, None)
        )
        if by_pod_or_config:
            return by_pod_or_config, self._configs_are_known
        variant = mesh_config.get("variant") or injector.values["variant"]
        # With none named, a shared mesh config or a policy engine may still choose one.
        return variant, bool(variant and mesh_config and self._configs_are_known)

    def _configured(
        self, injector: Injector, namespace: str, labels: Mapping[str, str] | None
    ) -> str:
        """Return the variant of the oldest ProxyConfig for these labels, or for the namespace."""
        for config in self._configs.get(namespace, ()):
            named, selector = config["revision"], config["selector"]
            if named and injector.revision not in (named, self.tags.get(named)):
                continue
            if labels is None and selector is None:
                return str(config["variant"])
            if labels is not None and selector and selector.items() <= labels.items():
                return str(config["variant"])
        return ""

    def _config_map(self, stem: str, revision: str, namespace: str) -> Json | None:
        name = stem if revision == "default" else f"{stem}-{revision}"
        found = [
            item
            for item in self.config_maps
            if item["name"] == name and namespace in ("", item["namespace"])
        ]
        return found[0] if len(found) == 1 else None


def exempt(pod: Pod) -> bool:
    return pod.hostNetwork or pod.namespace in _NEVER_INJECTED
