"""Read what the model of traffic needs, from files or from a cluster."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from meshhooks.cli.settings import Setup
from meshhooks.cluster.api import ApiError
from meshhooks.previews.change import Planner
from meshhooks.previews.sources import Source
from meshhooks.protocol import selectors
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json, Ref, dig
from meshhooks.traffic import fields
from meshhooks.traffic.mesh import KINDS, Config, Mesh

_REVISIONS = Binding("", "v1", "ConfigMap", "", selectors.from_text("istio.io/rev"))


def at_rest(source: Source, setup: Setup, now: datetime) -> Mesh:
    """Model the objects as they are once the hooks have done their work."""
    return read(Planner(setup.chosen(None), setup.raw_settings, now).at_rest(source), setup)


def read(source: Source, setup: Setup) -> Mesh:
    """Model the objects as they are."""
    objects: list[Json] = []
    unread = []
    for kind, version in KINDS.items():
        versions = [version, f"{version}beta1"] if "istio" in version else [version]
        served = (each for each in versions if source.served(each, kind) is not False)
        try:
            if found := next(served, None):
                objects += source.selected(Binding("", found, kind, ""))
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            unread += [kind] if error.status == 403 else []
    config = _config(source, _assumed(setup))
    return Mesh(objects, config, unread if config else [*unread, "ConfigMap"])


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
