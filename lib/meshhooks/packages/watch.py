"""What expose_packages watches. It needs every route, since any of them may hold a host."""

import json
from collections.abc import Iterator

from meshhooks import Binding
from meshhooks.packages import model, references
from meshhooks.packages.feature import Feature
from meshhooks.packages.features import FEATURES
from meshhooks.packages.gateway_api import parents
from meshhooks.packages.gateways import Gateways, uses_gateway_api
from meshhooks.packages.settings import PolicySettings, Settings
from meshhooks.provisional import children, read_jq

_CHILD_ANNOTATIONS = [
    *(children.KEY, model.GUEST, children.STORED_AS, children.FEATURE),
    *(model.SHARE_WITH, model.TAKE_OVER),
]


def bindings(settings: Settings) -> list[Binding]:
    policies = settings["policies"]
    marks = [model.PAUSED, model.RELEASE, model.SHARE_WITH]
    package = read_jq(__file__, "package.jq", annotation_names=marks)
    if policies["enabled"] or settings["monitors"]["enabled"]:
        package = f"def with_policies: {json.dumps(policies['enabled'])};\n{package}"
        package += read_jq(__file__, "sections.jq")
    return [
        Binding(
            "packages",
            model.PACKAGE_API,
            "Package",
            package,
            optional=True,
            writes=("status", "event"),
        ),
        *(_owned(feature, settings) for feature in FEATURES),
        references.GATEWAYS,
        *(_for_gateway_api(settings) if uses_gateway_api(settings) else ()),
        references.services(for_policies=policies["enabled"]),
        *(_for_policies(policies) if policies["enabled"] else ()),
    ]


def _child_filter(foreign_jq: str) -> str:
    program = read_jq(
        __file__,
        "child.jq",
        label_names=[model.NAME_LABEL, model.GENERATION_LABEL, model.MARK_LABEL],
        annotation_names=_CHILD_ANNOTATIONS,
        mark=model.MARK_LABEL,
        take_over=model.TAKE_OVER,
    )
    return f"({read_jq(__file__, foreign_jq)}) + ({program})" if foreign_jq else program


def _owned(feature: Feature, settings: Settings) -> Binding:
    is_on = feature.is_on(settings)
    return Binding(
        feature.snapshot,
        feature.api_version,
        feature.kind,
        _child_filter(feature.foreign_jq),
        optional=True,
        older_versions=feature.older_versions,
        skippable=feature.kind not in model.ESSENTIAL_KINDS,
        # A feature that is off needs no right, but uses what it has to clear its objects away.
        opportunistic=not is_on,
        writes=("create", "patch", "delete"),
    )


def _for_gateway_api(settings: Settings) -> Iterator[Binding]:
    Gateways(settings).on_gateway_api()  # so that a fault in the settings shows at the start
    for name, kind, program in (
        (parents.SNAPSHOT, "Gateway", read_jq(__file__, "gateway_api/gateway.jq")),
        ("grpcroutes", model.GRPC_ROUTE, _child_filter("gateway_api/route.jq")),
    ):
        binding = Binding(name, model.GATEWAY_API, kind, program, optional=True)
        yield binding._replace(skippable=True, unknown_in_files=True)


def _for_policies(policies: PolicySettings) -> Iterator[Binding]:
    def source(name: str, api_version: str, kind: str, file: str) -> Binding:
        program = read_jq(__file__, f"policies/{file}.jq")
        return Binding(name, api_version, kind, program, skippable=True, unknown_in_files=True)

    yield source("namespaces", "v1", "Namespace", "namespace")
    if not policies["kubeApiCIDRs"]:
        slices = source("api-endpoints", "discovery.k8s.io/v1", "EndpointSlice", "endpoints")
        yield slices._replace(namespaces=("default",))
    if not policies["nodeCIDRs"]:
        yield source("nodes", "v1", "Node", "node")
