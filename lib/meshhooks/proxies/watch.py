"""What refresh_proxies watches: the injectors, and every running pod with its owners."""

from meshhooks import Binding, filters, selectors
from meshhooks.proxies.ambient import watch
from meshhooks.proxies.injection import WEBHOOKS
from meshhooks.proxies.model import (
    ACCEPTED_ANNOTATION,
    ARGO,
    OPT_LABEL,
    RECORD_ANNOTATION,
    REVISION_LABEL,
    SOAKS_ANNOTATION,
    STAMP_ANNOTATION,
    WORKLOADS,
)
from meshhooks.proxies.settings import Settings

# The kinds with a pod's template, which stands for their pods where they have none.
TEMPLATES = dict.fromkeys(WORKLOADS, "apps/v1") | {"Rollout": ARGO}
TEMPLATES |= dict.fromkeys(("Job", "CronJob"), "batch/v1")

_ACCEPTED = f'{{accepted: annotated("{ACCEPTED_ANNOTATION}")}}'
_AS_A_POD = """identity as $identity | spec | (.jobTemplate | objects | spec) // . | .template
| {metadata: (meta + $identity), spec: spec}"""
_PROXY = filters.Named(("istio-proxy",), dict.fromkeys(("name", "image", "args"), filters.WHOLE))
_STATUS = {
    "name": filters.WHOLE,
    "restartCount": filters.WHOLE,
    "state": {"waiting": {"reason": filters.WHOLE}},
}
_STATUSES = filters.Named(("istio-proxy", "istio-init", "istio-validation"), _STATUS)
_POD_READS = {
    "metadata": filters.pod_metadata(
        "ambient.istio.io/redirection",
        "inject.istio.io/templates",
        "istio.io/rev",
        "proxy.istio.io/config",
        "proxy.istio.io/overrides",
        "sidecar.istio.io/inject",
        "sidecar.istio.io/nativeSidecar",
        "sidecar.istio.io/proxyImage",
        "sidecar.istio.io/proxyImageType",
        "sidecar.istio.io/status",
    ),
    "spec": {"hostNetwork": filters.WHOLE, "containers": _PROXY, "initContainers": _PROXY},
    "status": {
        "phase": filters.WHOLE,
        "conditions": {"type": filters.WHOLE, "status": filters.WHOLE},
        "containerStatuses": _STATUSES,
        "initContainerStatuses": _STATUSES,
    },
}


def bindings(settings: Settings) -> list[Binding]:
    included = tuple(settings["namespaces"]["include"])
    excluded = tuple(("metadata.namespace", name) for name in settings["namespaces"]["exclude"])
    istio = tuple(settings["istioNamespaces"])
    revisioned = (selectors.Requirement(REVISION_LABEL, "Exists"),)
    may_roll, moves = bool(settings["maxRollouts"]), settings["rollIntoAmbient"]
    required = ("get",) if may_roll else ()  # a roll goes only while these are as they were seen
    istiod = (selectors.Requirement("app", "In", ("istiod",)),)

    def workload(kind: str, istiod: bool = False) -> str:
        names = {"opt_label": OPT_LABEL, "record_annotation": RECORD_ANNOTATION}
        names["stamp_annotation"] = STAMP_ANNOTATION
        return filters.read(__file__, "workload.jq", kind=kind, istiod=istiod, **names)

    def covered(name: str, api_version: str, kind: str, program: str) -> Binding:
        return Binding(name, api_version, kind, program, (), included, excluded)

    def rolled(name: str, api_version: str, kind: str) -> Binding:
        writes = ("patch", "event") if may_roll else ()
        program = f"({workload(kind)}) + {_ACCEPTED}" if moves else workload(kind)
        return covered(name, api_version, kind, program)._replace(writes=writes)

    def dispensable(binding: Binding) -> Binding:
        return binding._replace(skippable=True, unknown_in_files=True)

    variant = filters.read(__file__, "variant.jq")
    pods = covered("pods", "v1", "Pod", _pod_filter(for_a_move=moves))
    rollouts = rolled("rollouts", ARGO, "Rollout")
    injectors = variant + filters.read(__file__, "injector.jq")
    selector = filters.read(__file__, "selector.jq")
    of_namespaces = filters.read(__file__, "namespace.jq", soaks_annotation=SOAKS_ANNOTATION)
    namespaces = Binding("namespaces", "v1", "Namespace", of_namespaces)
    of_budgets = selector + filters.read(__file__, "budget.jq")
    budgets = covered("budgets", "policy/v1", "PodDisruptionBudget", of_budgets)
    of_configs = filters.read(__file__, "proxyconfig.jq")
    configs = Binding("proxyconfigs", "networking.istio.io/v1beta1", "ProxyConfig", of_configs)
    # None is `local`: a wave waits for the pods of other namespaces.
    return [
        namespaces._replace(writes=("patch",) if may_roll else (), writes_in=included),
        Binding(
            "webhooks",
            *WEBHOOKS,
            selector + filters.read(__file__, "webhook.jq"),
            revisioned,
            unknown_in_files=True,
            writes=required,
        ),
        Binding("injectors", "v1", "ConfigMap", injectors, revisioned, istio, writes=required),
        Binding(
            "istiods", "apps/v1", "Deployment", workload("Deployment", istiod=True), istiod, istio
        ),
        pods._replace(excluding=filters.UNFINISHED + excluded, reads=None if moves else _POD_READS),
        covered("replicasets", "apps/v1", "ReplicaSet", "identity + {owner: controller}"),
        *(rolled(name, "apps/v1", kind) for kind, name in WORKLOADS.items() if kind != "Rollout"),
        dispensable(rollouts._replace(optional=True)),
        dispensable(budgets),
        dispensable(configs._replace(optional=True)),
        dispensable(Binding("nodes", "v1", "Node", filters.read(__file__, "node.jq"))),
        *([watch.agents(settings), *watch.holding(settings)] if moves else ()),
    ]


def previewed(settings: Settings) -> list[Binding]:
    """List what only `meshhooks ambient` reads."""
    if not settings["rollIntoAmbient"]:
        return []
    program = f"({_AS_A_POD} | {_pod_filter(for_a_move=True)}) + {_ACCEPTED}"
    templates = (
        Binding(f"template-{kind.lower()}", version, kind, program, optional=kind == "Rollout")
        for kind, version in TEMPLATES.items()
    )
    return [*watch.routing(), *templates]


def _pod_filter(*, for_a_move: bool) -> str:
    usual = filters.read(__file__, "variant.jq") + filters.read(__file__, "pod.jq")
    return watch.pod_filter(usual) if for_a_move else usual
