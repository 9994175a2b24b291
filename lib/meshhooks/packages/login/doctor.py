"""What `meshhooks doctor` checks of the gateways that have a login."""

from collections.abc import Iterator

from meshhooks import Advice, Inspection, Json, dig, documents, selectors
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import Gateway
from meshhooks.packages.login.guards import Guards

_HTTP, _GRPC = "envoyExtAuthzHttp", "envoyExtAuthzGrpc"


def checks(seen: Inspection) -> Iterator[Advice]:
    logins = {
        name: own["login"] for name, own in seen.settings["gateways"].items() if "login" in own
    }
    if not logins:
        return
    cluster = Cluster(seen.snapshots(seen.settings), seen.settings)
    guards, meshes = Guards(cluster), _providers(seen)
    for name, login in logins.items():
        gateway, provider = cluster.gateways.named(name), login["provider"]
        sides = [gateway] if gateway.api != "gateway-api" else []
        sides += [cluster.parents.side(gateway)] if gateway.api != "istio" else []
        faults = [fault for each in sides for fault in guards.faults(each, provider)]
        faults += [fault for each in sides for fault in _of_pods(seen, each, guards)]
        for place, providers in meshes.items():
            faults += _of_provider(place, providers.get(provider, {}), provider, gateway, cluster)
        for fault in dict.fromkeys(faults):
            yield "problem", f"The login of the gateway {name} is at fault, since {fault}."
        if not meshes:
            yield (
                "unknown",
                f"No mesh config was found, to show that it has the provider {provider}.",
            )
        elif not faults:
            yield "ok", f"The mesh config has {provider}, the provider of the gateway {name}."


def _providers(seen: Inspection) -> dict[str, dict[str, Json]]:
    """List by name the extension providers of each revision's mesh config."""
    found = {}
    for each in seen.objects("v1", "ConfigMap", seen.settings["policies"]["rootNamespace"]):
        meta, mesh = each["metadata"], dig(each, "data", "mesh")
        if meta["name"].startswith("istio") and isinstance(mesh, str):
            listed = dig(documents.parse_yaml(mesh), "extensionProviders") or ()
            found[f"{meta['namespace']}/{meta['name']}"] = {dig(one, "name"): one for one in listed}
    return found


def _of_provider(
    place: str, provider: Json, name: str, gateway: Gateway, cluster: Cluster
) -> Iterator[str]:
    how = provider.get(_HTTP) or provider.get(_GRPC)
    servers = cluster.istio_gateways.get(gateway.ref, {}).get("servers", ())
    has_tcp = any(e["tls"] == "PASSTHROUGH" or e["protocol"] in ("TCP", "TLS") for e in servers)
    if not how:
        yield f"the mesh config {place} has no provider {name} that authorizes requests. Add it"
    elif dig(how, "failOpen"):
        yield f"{name} has `failOpen`, so everyone gets in while it is down. Remove that"
    elif has_tcp and _GRPC in provider:
        yield (
            f"Istio would ask {name} about every connection to that gateway's TCP servers too. "
            f"Use {_HTTP}, or another gateway for those"
        )


def _of_pods(seen: Inspection, gateway: Gateway, guards: Guards) -> Iterator[str]:
    """An Istio Gateway selects pods in every namespace, and a policy only in its own."""
    labels = selectors.parse({"matchLabels": dict(guards.pods(gateway))})
    where = gateway.namespace if gateway.is_kubernetes else ""
    homes = {each["metadata"]["namespace"] for each in seen.objects("v1", "Pod", where, labels)}
    if gateway.namespace not in homes:
        yield f"no pod of that gateway is in {gateway.namespace}. Correct its settings"
    is_mesh_wide = gateway.namespace == seen.settings["policies"]["rootNamespace"]
    if (others := homes - {gateway.namespace}) and not is_mesh_wide:
        yield (
            f"its Gateway also selects pods in {', '.join(sorted(others))}, which would serve the "
            "hosts with no login. Narrow its selector"
        )
