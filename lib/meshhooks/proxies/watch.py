"""What refresh_proxies watches: the injectors, and every running pod with its owners."""

from meshhooks.protocol.bindings import UNFINISHED, Binding, read_jq
from meshhooks.protocol.selectors import Requirement
from meshhooks.proxies.model import OPT_LABEL, RECORD_ANNOTATION, REVISION_LABEL, WORKLOADS
from meshhooks.proxies.settings import Settings


def bindings(settings: Settings) -> list[Binding]:
    included = tuple(settings["namespaces"]["include"])
    excluded = tuple(("metadata.namespace", name) for name in settings["namespaces"]["exclude"])
    istio, revisioned = tuple(settings["istioNamespaces"]), (Requirement(REVISION_LABEL, "Exists"),)
    istiod = (Requirement("app", "In", ("istiod",)),)

    def workload(kind: str, istiod: bool = False) -> str:
        names = {"opt_label": OPT_LABEL, "record_annotation": RECORD_ANNOTATION}
        return read_jq(__file__, "workload.jq", kind=kind, istiod=istiod, **names)

    return [
        Binding("namespaces", "v1", "Namespace", "identity + {labels: (meta | .labels | texts)}"),
        Binding(
            "webhooks",
            "admissionregistration.k8s.io/v1",
            "MutatingWebhookConfiguration",
            read_jq(__file__, "webhook.jq"),
            revisioned,
        ),
        Binding(
            "injectors", "v1", "ConfigMap", read_jq(__file__, "injector.jq"), revisioned, istio
        ),
        Binding(
            "istiods", "apps/v1", "Deployment", workload("Deployment", istiod=True), istiod, istio
        ),
        Binding(
            "pods",
            "v1",
            "Pod",
            read_jq(__file__, "pod.jq"),
            (),
            included,
            UNFINISHED + excluded,
            local=True,
        ),
        Binding(
            "replicasets",
            "apps/v1",
            "ReplicaSet",
            "identity + {owner: controller}",
            (),
            included,
            excluded,
            local=True,
        ),
        *(
            Binding(name, "apps/v1", kind, workload(kind), (), included, excluded)
            for kind, name in WORKLOADS.items()
        ),
    ]
