"""The `gateways:` block of the settings, held against the Istio Gateways that a cluster has."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from meshhooks import Advice, Inspection, Json, dig, documents
from meshhooks.packages import model
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.routes.watch import GATEWAYS
from meshhooks.packages.settings import Settings

_NAME_LENGTH = 48  # what a Package's `gateway` may have


def check(cluster: Inspection) -> Iterator[Advice]:
    found = cluster.records(GATEWAYS)
    absent = missing(cluster.settings, found)
    for name, ref in absent.items():
        fix = f"Create it, or correct packages.gateways.{name}"
        yield "problem", f"The gateway {name} names the Gateway {ref}, which is not there. {fix}."
    if found and (block := proposed(cluster.settings, found, cluster.objects("v1", "Service"))):
        yield from _proposal(block)
    elif found and not absent:
        yield "ok", "The settings lead to every Istio Gateway that takes routes."


def _proposal(block: Json) -> Iterator[Advice]:
    for name, entry in block.items():
        if "service" not in entry:
            where = f"No Service in {entry['namespace']} matches the selector of {entry['name']}"
            yield "note", f"{where}, so set `service` of the gateway {name} yourself."
    usage = "A Package chooses one by its key, and uses `tenant` if it names none"
    yield "note", f"The settings do not lead to these Gateways. {usage}. Add under `packages:`"
    for line in documents.as_yaml({"gateways": block}).splitlines():
        yield "yaml", line


def missing(settings: Settings, found: Sequence[Json]) -> dict[str, str]:
    """Return each listed gateway whose Gateway is not among `found`, with the one it names."""
    gateways = Gateways(settings)
    present = {_path(gateway) for gateway in found}
    listed = [gateways.of({"gateway": name}) for name in settings["gateways"]]
    refs = {each.name: each.ref for each in listed if each.api != "gateway-api"}
    return {name: ref for name, ref in refs.items() if ref not in present}


def proposed(settings: Settings, found: Sequence[Json], services: Sequence[Json]) -> Json:
    """Return new entries of `gateways`, for the Gateways that no gateway name leads to yet.

    `found` holds results of the Gateway filter, and `services` whole objects.
    """
    gateways = Gateways(settings)
    in_use = set(settings["gateways"])
    if not settings["listedGatewaysOnly"]:
        for gateway in found:
            name = _short_name(gateway)
            if name and gateways.of({"gateway": name}).ref == _path(gateway):
                in_use.add(name)
    reached = {gateways.of({"gateway": name}).ref for name in in_use}

    block: Json = {}
    for gateway in sorted(found, key=_path):
        if _path(gateway) in reached or _only_joins_clusters(gateway):
            continue
        entry = _entry(gateway, services)
        if _is_valid(entry):
            block[_free_name(gateway, {*in_use, *block})] = entry
    return block


def _path(gateway: Json) -> str:
    return f"{gateway['namespace']}/{gateway['name']}"


def _short_name(gateway: Json) -> str:
    return str(gateway["name"]).removesuffix("-gateway")


def _only_joins_clusters(gateway: Json) -> bool:
    """Say whether it is an east-west gateway, which takes no VirtualService."""
    return {server["tls"] for server in gateway["servers"]} == {"AUTO_PASSTHROUGH"}


def _free_name(gateway: Json, taken: Collection[str]) -> str:
    return next(name for name in _names(gateway) if name not in taken)


def _names(gateway: Json) -> Iterator[str]:
    short = _short_name(gateway)
    yield _label(short, _NAME_LENGTH)
    yield _label(f"{gateway['namespace']}-{short}", _NAME_LENGTH)
    for number in count(2):
        suffix = f"-{number}"
        yield _label(short, _NAME_LENGTH - len(suffix)) + suffix


def _label(text: str, length: int) -> str:
    return text.replace(".", "-")[:length].rstrip("-")


def _entry(gateway: Json, services: Sequence[Json]) -> Json:
    secure = [server for server in gateway["servers"] if server["protocol"] in ("HTTPS", "TLS")]
    modes = {server["tls"] for server in secure} - {"AUTO_PASSTHROUGH"}
    entry = {"namespace": gateway["namespace"], "name": gateway["name"]}
    if service := _service(gateway, services):
        entry["service"] = service
    if domain := _domain(gateway):
        entry["domain"] = domain
    return {**entry, "passthrough": modes == {"PASSTHROUGH"}}


def _service(gateway: Json, services: Sequence[Json]) -> str:
    """Name the Service of the Gateway's pods. The settings can name one only in its namespace."""
    wanted = gateway["selector"].items()
    candidates = []
    for service in services:
        selector = (dig(service, "spec", "selector") or {}).items()
        beside = service["metadata"]["namespace"] == gateway["namespace"]
        # Either selector may be the narrower one: Istio's chart gives the Service more labels.
        if beside and wanted and selector and (wanted <= selector or selector <= wanted):
            candidates.append(service)
    if not candidates:
        return ""
    # A gateway's other Services are for its metrics.
    exposed = [each for each in candidates if each["spec"].get("type") == "LoadBalancer"]
    return min(str(each["metadata"]["name"]) for each in exposed or candidates)


def _domain(gateway: Json) -> str:
    """Name the domain that most of its wildcards cover, or else that most of its hosts are in."""
    hosts = [host.rpartition("/")[2] for server in gateway["servers"] for host in server["hosts"]]
    domains = [host.removeprefix("*.") for host in hosts if host.startswith("*.")]
    if not domains:
        domains = [host.partition(".")[2] if host.count(".") > 1 else host for host in hosts]
    ranked = (domain for domain, _ in Counter(domains).most_common())
    return next((domain for domain in ranked if _is_valid({"domain": domain})), "")


def _is_valid(entry: Json) -> bool:
    schema = documents.read_json(model.__file__, "settings.schema.json")
    return not documents.validator(schema)({"gateways": {"any": entry}})
