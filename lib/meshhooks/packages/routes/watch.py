"""What routes need to see: every route, since any of them may hold a host, and the Gateways."""

from collections.abc import Iterator

from meshhooks import Binding, filters
from meshhooks.packages import model, ownership, parents
from meshhooks.packages.gateways import Gateways, uses_gateway_api
from meshhooks.packages.routes import service_entry
from meshhooks.packages.settings import Settings

GATEWAYS = Binding(
    "gateways",
    model.ISTIO_API,
    "Gateway",
    filters.read(__file__, "gateway.jq"),
    optional=True,
    older_versions=(f"{model.ISTIO_API}beta1",),
    unknown_in_files=True,
)


def owned(settings: Settings) -> Iterator[Binding]:
    yield ownership.binding(model.VIRTUAL_SERVICE)
    for kind in (model.HTTP_ROUTE, model.TLS_ROUTE):
        is_on = uses_gateway_api(settings)
        binding = ownership.binding(kind, is_on=is_on, more=filters.read(__file__, "route.jq"))
        # Where we write no TLSRoute, those of others only hold hosts.
        only_holds = is_on and kind == model.TLS_ROUTE and not _passes_tls_through(settings)
        yield binding._replace(unknown_in_files=only_holds)
    yield ownership.binding(model.SERVICE_ENTRY)


def surroundings(settings: Settings) -> Iterator[Binding]:
    yield GATEWAYS
    yield from service_entry.bindings(settings)
    if uses_gateway_api(settings):
        yield from _of_gateway_api(settings)


def _of_gateway_api(settings: Settings) -> Iterator[Binding]:
    Gateways(settings).on_gateway_api()  # so that a fault in the settings shows at the start
    of_routes = ownership.binding(model.GRPC_ROUTE, more=filters.read(__file__, "route.jq")).jq
    for name, kind, program in (
        (parents.SNAPSHOT, "Gateway", _with_listeners("kubernetes_gateway.jq")),
        (parents.LISTENER_SETS, "ListenerSet", _with_listeners("listener_set.jq")),
        ("grpcroutes", model.GRPC_ROUTE, of_routes),
    ):
        binding = Binding(name, model.GATEWAY_API, kind, program, optional=True)
        yield binding._replace(skippable=True, unknown_in_files=True)


def _passes_tls_through(settings: Settings) -> bool:
    return any(gateway.passthrough for gateway in Gateways(settings).on_gateway_api())


def _with_listeners(name: str) -> str:
    return filters.read(__file__, "listeners.jq") + filters.read(__file__, name)
