"""Read what the model of traffic needs, from files or from a cluster."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from meshhooks.cli.settings import Setup
from meshhooks.cluster.api import ApiError
from meshhooks.previews.change import Planner
from meshhooks.previews.sources import Source
from meshhooks.protocol import selectors
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json, Ref, dig
from meshhooks.traffic import egress, fields, ingress
from meshhooks.traffic.mesh import KINDS, Config, Mesh
from meshhooks.traffic.routes import Routing

_REVISIONS = Binding("", "v1", "ConfigMap", "", selectors.from_text("istio.io/rev"))


def at_rest(source: Source, setup: Setup, now: datetime) -> Mesh:
    """Model the objects as they are once the hooks have done their work."""
    return read(Planner(setup.chosen(None), setup.raw_settings, now).at_rest(source), setup)


def read(source: Source, setup: Setup, replaced: Collection[tuple[str, str, str]] = ()) -> Mesh:
    """Model the objects as they are. Of the workloads in `replaced`, take the templates."""
    kinds = {}
    for kind, api_version in KINDS.items():
        group, _, version = api_version.rpartition("/")
        kinds[group, kind] = (version, f"{version}beta1") if "istio" in group else (version,)
    objects, forbidden = _listed(source, kinds)
    unread = [kind for _, kind in forbidden]
    config = _config(source, _assumed(setup))
    return Mesh(objects, config, unread if config else [*unread, "ConfigMap"], replaced)


def routing_of(source: Source, *, is_cluster: bool) -> Routing:
    objects, unread = _listed(source, ingress.KINDS)
    return Routing(ingress.Ingress(objects, is_cluster=is_cluster, unread=unread))


def egress_of(source: Source, mesh: Mesh) -> egress.Egress:
    objects, unread = _listed(source, egress.KINDS)
    return egress.Egress(mesh, objects, [kind for _, kind in unread])


def _listed(
    source: Source, kinds: Mapping[tuple[str, str], Sequence[str]]
) -> tuple[list[Json], list[tuple[str, str]]]:
    """List each group's kind in the first version that is served. Name those that are forbidden."""
    objects: list[Json] = []
    unread = []
    for (group, kind), versions in kinds.items():
        names = (f"{group}/{each}".lstrip("/") for each in versions)
        try:
            if served := next((e for e in names if source.served(e, kind) is not False), None):
                objects += source.selected(Binding("", served, kind, ""))
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            unread += [(group, kind)] if error.status == 403 else []
    return objects, unread


def _assumed(setup: Setup) -> Config:
    """With no ConfigMap, take the mesh to be the one that the hooks' settings are for."""
    found = dict(_leaves(hook.settings(setup.raw_settings) for hook in setup.hooks.values()))
    return _with(Config(), found)


def _leaves(sections: Iterable[object]) -> Iterator[tuple[str, object]]:
    for section in map(fields.mapping, sections):
        yield from section.items()
        yield from _leaves(section.values())


def _with(config: Config, given: Json) -> Config:
    return Config(
        str(given.get("rootNamespace") or config.root_namespace),
        str(given.get("trustDomain") or config.trust_domain),
        tuple(fields.texts(given, "trustDomainAliases")),
    )


def _config(source: Source, assumed: Config) -> Config | None:
    """Return None where it may not be read, cannot be parsed, or differs among revisions."""
    import yaml

    home = assumed.root_namespace
    try:
        maps = source.named(Ref("v1", "ConfigMap", home, "istio"))
        # A tenant can make one too, so those of the root namespace come first.
        maps = maps or list(source.selected(_REVISIONS._replace(namespaces=(home,))))
        maps = maps or list(source.selected(_REVISIONS))
        found = {
            _with(
                Config(each["metadata"].get("namespace", home)), fields.mapping(yaml.safe_load(t))
            )
            for each in maps
            if isinstance(t := dig(each, "data", "mesh"), str)
        }
    except yaml.YAMLError:
        return None
    except ApiError as error:
        if error.status != 403:
            raise
        return None
    return None if len(found) > 1 else next(iter(found), assumed)
