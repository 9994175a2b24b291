"""What `meshhooks doctor` checks for this hook."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Literal

from meshhooks import Advice, Inspection, Json, Ref, dig, documents, selectors
from meshhooks.packages.egress import doctor as of_egress
from meshhooks.packages.gateways import Gateway, Gateways
from meshhooks.packages.login import doctor as of_logins
from meshhooks.packages.model import EGRESS_PREFIX, GATEWAY_API, PACKAGE_API
from meshhooks.packages.policies.surroundings import DEFAULT_LABELS
from meshhooks.packages.routes.watch import GATEWAYS
from meshhooks.packages.settings import Settings

_CRD = "apiextensions.k8s.io/v1", "CustomResourceDefinition"

_ITEM = "[]"
_ENTRY = ("spec", "network", "expose", _ITEM)
_MATCHES = ((*_ENTRY, "match", _ITEM), (*_ENTRY, "advancedHTTP", "match", _ITEM))
_HEADER_FIELDS = ("headers", "withoutHeaders")
_PRUNED = (
    "The Package CRD drops {fields} from a match, so such a rule takes more requests than it "
    "should. Upgrade the chart with crds.install=true, or run `kubectl apply --server-side "
    "--force-conflicts -f deploy/chart/files/crd.json`; never delete the CRD. "
    "Then apply those Packages again."
)

_NAME_LENGTH = 48  # what a Package's `gateway` may have

Version = tuple[int, ...]

_GROUP = GATEWAY_API.partition("/")[0]
_OLDEST_CRDS = (1, 2)  # older ones prune a route's `timeouts`
# Before 1.30 istiod watches TLSRoute at v1alpha2, which the standard CRDs of v1.5 do not serve.
# From these patches on it leaves that kind out, where it would otherwise wait for its list.
_READS_V1 = (1, 30)
_FIRST_TO_LEAVE_IT_OUT: dict[Version, int] = {(1, 27): 9, (1, 28): 6, (1, 29): 2}


def checks(cluster: Inspection) -> Mapping[str, Iterable[Advice]]:
    return {
        "the Package CRD": _of_package_crd(cluster),
        "the gateways": _of_istio_gateways(cluster),
        "Gateway API": _of_gateway_api(cluster),
        "the logins": of_logins.checks(cluster),
        "the policies": _of_policies(cluster),
        "egress": of_egress.checks(cluster),
    }


def _of_package_crd(cluster: Inspection) -> Iterator[Advice]:
    if crd := cluster.get(Ref(*_CRD, "", "packages.uds.dev")):
        if fields := " and ".join(f"`{field}`" for field in pruned_from_match(crd)):
            yield "note", _PRUNED.format(fields=fields)
        else:
            yield "ok", "The Package CRD keeps the header conditions of a match."


def pruned_from_match(crd: Json) -> list[str]:
    """List the header conditions that this CRD drops from a match, in either of its places."""
    schemas = [
        dig(version, "schema", "openAPIV3Schema") or {}
        for version in crd["spec"]["versions"]
        if f"{crd['spec']['group']}/{version['name']}" == PACKAGE_API
    ]
    return [
        field
        for field in _HEADER_FIELDS
        if not all(_keeps(schema, (*match, field)) for schema in schemas for match in _MATCHES)
    ]


def _keeps(schema: Json, path: tuple[str, ...]) -> bool:
    keeps_unknown = False
    for key in path:
        keeps_unknown |= bool(schema.get("x-kubernetes-preserve-unknown-fields"))
        if key == _ITEM:
            child = schema.get("items")  # the items of a list inherit its word on unknown fields
        else:
            child = dig(schema, "properties", key) or schema.get("additionalProperties")
        if not isinstance(child, dict):
            return keeps_unknown
        if key != _ITEM:
            keeps_unknown = False
        schema = child
    return True


def _of_istio_gateways(cluster: Inspection) -> Iterator[Advice]:
    found = [
        each for each in cluster.records(GATEWAYS) if not each["name"].startswith(EGRESS_PREFIX)
    ]
    absent = missing_gateways(cluster.settings, found)
    for name, ref in absent.items():
        fix = f"Create it, or correct packages.gateways.{name}"
        yield "problem", f"The gateway {name} names the Gateway {ref}, which is not there. {fix}."
    if found and (
        block := proposed_gateways(cluster.settings, found, cluster.objects("v1", "Service"))
    ):
        for name, entry in block.items():
            if "service" not in entry:
                where = (
                    f"No Service in {entry['namespace']} matches the selector of {entry['name']}"
                )
                yield "note", f"{where}, so set `service` of the gateway {name} yourself."
        usage = "A Package chooses one by its key, and uses `tenant` if it names none"
        heading = f"The settings do not lead to these Gateways. {usage}. Add under `packages:`"
        yield "note", heading
        for line in documents.as_yaml({"gateways": block}).splitlines():
            yield "yaml", line
    elif found and not absent:
        yield "ok", "The settings lead to every Istio Gateway that takes routes."


def missing_gateways(settings: Settings, found: Sequence[Json]) -> dict[str, str]:
    """Return each listed gateway whose Gateway is not among `found`, with the one it names."""
    gateways = Gateways(settings)
    present = {_path(gateway) for gateway in found}
    listed = [gateways.named(name) for name in settings["gateways"]]
    refs = {each.name: each.ref for each in listed if each.api != "gateway-api"}
    return {name: ref for name, ref in refs.items() if ref not in present}


def proposed_gateways(settings: Settings, found: Sequence[Json], services: Sequence[Json]) -> Json:
    """Return new entries of `gateways`, for the Gateways that no gateway name leads to yet.

    `found` holds results of the Gateway filter, and `services` whole objects.
    """
    gateways = Gateways(settings)
    in_use = set(settings["gateways"])
    if not settings["listedGatewaysOnly"]:
        for gateway in found:
            name = _short_name(gateway)
            if name and gateways.named(name).ref == _path(gateway):
                in_use.add(name)
    reached = {gateways.named(name).ref for name in in_use}

    block: Json = {}
    for gateway in sorted(found, key=_path):
        if _path(gateway) in reached or _only_joins_clusters(gateway):
            continue
        entry = _entry(gateway, services)
        if _is_valid(entry):
            free = (name for name in _names(gateway) if name not in in_use and name not in block)
            block[next(free)] = entry
    return block


def _path(gateway: Json) -> str:
    return f"{gateway['namespace']}/{gateway['name']}"


def _short_name(gateway: Json) -> str:
    return str(gateway["name"]).removesuffix("-gateway")


def _only_joins_clusters(gateway: Json) -> bool:
    """Say whether it is an east-west gateway, which takes no VirtualService."""
    return {server["tls"] for server in gateway["servers"]} == {"AUTO_PASSTHROUGH"}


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
    schema = documents.read_json(__file__, "settings.schema.json")
    return not documents.validator(schema)({"gateways": {"any": entry}})


def _of_gateway_api(cluster: Inspection) -> Iterator[Advice]:
    gateways = [each for each in Gateways(cluster.settings).on_gateway_api() if each.api != "istio"]
    if not gateways:
        return
    if not cluster.served(GATEWAY_API, "HTTPRoute"):
        yield "problem", "Gateway API v1.2 or later is not installed: there is no HTTPRoute v1."
        return
    passes_through = any(gateway.passthrough for gateway in gateways)
    has_v1 = cluster.served(GATEWAY_API, "TLSRoute")
    if passes_through and not has_v1:
        yield "problem", "A passthrough gateway needs Gateway API v1.5: there is no TLSRoute v1."
    for gateway in gateways:
        yield _of_parent(cluster, gateway)
    crd = cluster.get(Ref(*_CRD, "", f"httproutes.{_GROUP}"))
    bundle = dig(crd, "metadata", "annotations", f"{_GROUP}/bundle-version")
    if () < _version(str(bundle)) < _OLDEST_CRDS:
        yield "problem", f"The CRDs of Gateway API {bundle} drop timeouts. Install v1.2 or later."
    is_v1_alone = bool(has_v1) and not cluster.served(f"{_GROUP}/v1alpha2", "TLSRoute")
    for name, version in _istiods(cluster):
        yield from of_istiod(name, version, is_v1_alone=is_v1_alone, passes_through=passes_through)


def of_istiod(
    name: str, version: Version, *, is_v1_alone: bool, passes_through: bool
) -> Iterator[Advice]:
    """Say whether an istiod can work with the TLSRoute CRD, if that serves `v1` alone."""
    if version >= _READS_V1 or not is_v1_alone:
        return
    shown = f"{name} is Istio {'.'.join(map(str, version))}"
    if version[2] < _FIRST_TO_LEAVE_IT_OUT.get(version[:2], version[2] + 1):
        cause = "waits for TLSRoute v1alpha2, which these CRDs do not serve"
        yield "problem", f"{shown}, and {cause}. Upgrade Istio, or use Gateway API v1.4."
    elif passes_through:
        yield "problem", f"{shown}, and ignores TLSRoutes. A passthrough gateway needs Istio 1.30."


def _of_parent(cluster: Inspection, gateway: Gateway) -> Advice:
    namespace, name, listener = gateway.parent[:3]
    setting = f"packages.gateways.{gateway.name}.kubernetesGateway"
    found = cluster.get(Ref(GATEWAY_API, "Gateway", namespace, name))
    listeners = found["spec"]["listeners"] if found else []
    if not found or listener not in ("", *(each["name"] for each in listeners)):
        return "problem", f"{setting} names a Gateway or a listener that is not there."
    if not listener and any(each["protocol"] == "HTTP" for each in listeners):
        return "note", f"{setting} has no `listener`, so a host with no TLS one gets plain HTTP."
    return "ok", f"{setting} names a Gateway that exists."


def _istiods(cluster: Inspection) -> Iterator[tuple[str, Version]]:
    for each in cluster.objects("apps/v1", "Deployment", labels=selectors.from_text("app=istiod")):
        image = each["spec"]["template"]["spec"]["containers"][0]["image"]
        if version := _version(image.partition("@")[0].rpartition(":")[2]):
            yield f"{each['metadata']['namespace']}/{each['metadata']['name']}", version


def _version(text: str) -> Version:
    found = re.match(r"v?(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()


def _of_policies(cluster: Inspection) -> Iterator[Advice]:
    """A setting that matches no pod would lock that caller out of every Package."""
    settings: Settings = cluster.settings
    policies = settings["policies"]
    if not policies["enabled"]:
        return
    if policies["networkPolicies"]:
        yield "note", "NetworkPolicies bind only where the CNI enforces them. This cannot tell."
    served = cluster.served("security.istio.io/v1beta1", "AuthorizationPolicy")
    if policies["authorizationPolicies"] and served is False:
        yield "problem", "There is no AuthorizationPolicy kind, so no Package gets a policy."

    dns, istiod, prometheus = policies["dns"], policies["istiod"], policies["prometheus"]
    for name, pods, account in (
        ("dns", dns, ""),
        ("istiod", istiod, ""),
        ("prometheus", prometheus, prometheus["serviceAccount"]),
    ):
        labels = pods.get("podLabels", DEFAULT_LABELS[name])
        fault = _fault_of_pods(cluster, pods["namespace"], labels, account)
        # Many clusters have no Prometheus, and NodeLocal DNS goes by address.
        is_optional = name == "prometheus" or (name == "dns" and dns["cidrs"])
        yield _lockout(f"packages.policies.{name}", fault, "note" if is_optional else "problem")
    gateways = Gateways(settings)
    for name in dict.fromkeys(("tenant", *settings["gateways"])):
        gateway = gateways.named(name)
        if gateway.api == "gateway-api":  # istiod names those pods
            continue
        fault = _fault_of_pods(cluster, gateway.namespace, gateway.pod_labels, gateway.account)
        level: Literal["note", "problem"] = "problem" if name in settings["gateways"] else "note"
        yield _lockout(f"packages.gateways.{name}", fault, level)


def _fault_of_pods(
    cluster: Inspection, namespace: str, labels: Mapping[str, str], account: str
) -> str:
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    pods = cluster.objects("v1", "Pod", namespace, selectors.parse({"matchLabels": labels}))
    if not pods:
        return f"no pod in {namespace} has {selector}; set `podLabels` or `namespace`"
    accounts = {pod["spec"].get("serviceAccountName", "default") for pod in pods}
    if account and accounts != {account}:
        return f"its pods run as {', '.join(sorted(accounts))}, not {account}; set `serviceAccount`"
    return ""


def _lockout(setting: str, fault: str, level: Literal["note", "problem"]) -> Advice:
    if fault:
        return level, f"Policies would lock out {setting}: {fault}."
    return "ok", f"{setting} names pods that exist."
