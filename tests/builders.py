"""Manifests for the tests, with only what a test names made special."""

import json
import uuid
from pathlib import Path

ROOT = Path(__file__).parent.parent
NOW = "2026-03-02T10:00:00Z"
EARLIER = "2026-03-02T08:00:00Z"
STUCK_ERROR = (
    "failed to update resource with server-side apply for obj "
    "EnvoyFilter/istio-system/stats-filter: Internal error "
    'occurred: failed calling webhook "rev.validation.istio.io": '
    'no endpoints available for service "istiod"'
)


def manifest(api_version, kind, namespace, name, *, labels=None, annotations=None, **body):
    meta = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {k: v for k, v in meta.items() if v},
        **body,
    }


def stored(item, *, created=EARLIER, owner=None, **meta):
    """As the API server would return it."""
    own = item["metadata"]
    uid = str(
        uuid.uuid5(uuid.NAMESPACE_URL, f"{item['kind']}/{own.get('namespace')}/{own['name']}")
    )
    owners = {"ownerReferences": [owned_by(owner)]} if owner else {}
    return {
        **item,
        "metadata": {
            **own,
            "uid": uid,
            "creationTimestamp": created,
            "generation": 1,
            **owners,
            **meta,
        },
    }


def owned_by(owner):
    meta = owner["metadata"]
    return {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": meta["name"],
        "uid": meta["uid"],
    }


def entry(host="app", **fields):
    """An entry of a Package. A field that is None is left out."""
    whole = {"host": host, "service": "web", "port": 80, "selector": {"app": "web"}, **fields}
    return {key: value for key, value in whole.items() if value is not None}


def prefix(path):
    return {"match": [{"uri": {"prefix": path}}]}


def package(*entries, namespace="shop", name="web", annotations=None, network=None, **sections):
    spec = {"network": {"expose": list(entries), **(network or {})}, **sections}
    return manifest(
        "uds.dev/v1alpha1", "Package", namespace, name, annotations=annotations, spec=spec
    )


def virtual_service(
    namespace, name, host, gateway="istio-tenant-gateway/tenant-gateway", service="web", **meta
):
    destination = {"host": f"{service}.{namespace}.svc.cluster.local", "port": {"number": 80}}
    spec = {
        "hosts": [host],
        "gateways": [gateway],
        "http": [{"route": [{"destination": destination}]}],
    }
    return manifest("networking.istio.io/v1", "VirtualService", namespace, name, spec=spec, **meta)


def service_entry(
    namespace,
    name,
    host,
    address="tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local",
    **meta,
):
    spec = {
        "hosts": [host],
        "location": "MESH_INTERNAL",
        "resolution": "DNS",
        "ports": [{"name": "https", "number": 443, "protocol": "HTTPS"}],
        "endpoints": [{"address": address}],
    }
    return manifest("networking.istio.io/v1", "ServiceEntry", namespace, name, spec=spec, **meta)


def gateway(name="tenant", *hosts, protocol="HTTP", **server):
    """An Istio Gateway under the conventional names, with one server."""
    port = {
        "name": protocol.lower(),
        "number": 80 if protocol == "HTTP" else 443,
        "protocol": protocol,
    }
    servers = [{"hosts": list(hosts or ["*"]), "port": port, **server}]
    spec = {"selector": {"app": f"{name}-ingressgateway"}, "servers": servers}
    place = f"istio-{name}-gateway", f"{name}-gateway"
    return manifest("networking.istio.io/v1", "Gateway", *place, spec=spec)


def service(namespace="shop", name="web", port=80):
    return manifest("v1", "Service", namespace, name, spec={"ports": [{"port": port}]})


def by_uds_core(item, owner):
    labels = {"uds/package": owner["metadata"]["name"], "uds/generation": "1"}
    return {
        **item,
        "metadata": {**item["metadata"], "labels": labels, "ownerReferences": [owned_by(owner)]},
    }


def operator_status(error=STUCK_ERROR):
    pilot = {"status": "ERROR", "error": error} if error else {"status": "HEALTHY"}
    return {
        "status": pilot["status"],
        "componentStatus": {"Base": {"status": "HEALTHY"}, "Pilot": pilot},
    }


def istio_operator(namespace, name, revision=None, error=STUCK_ERROR, annotations=None, **spec):
    spec = {**spec, "revision": revision} if revision else spec
    body = {"spec": spec, "status": operator_status(error)}
    return manifest(
        "install.istio.io/v1alpha1",
        "IstioOperator",
        namespace,
        name,
        annotations=annotations,
        **body,
    )


def injector_config(revision, tag, namespace="istio-system", config="policy: enabled", **values):
    name = "istio-sidecar-injector" + ("" if revision == "default" else f"-{revision}")
    settings = {"global": {"hub": "localhost", "tag": tag, "proxy": {"image": "proxyv2"}, **values}}
    data = {"config": config, "values": json.dumps(settings)}
    return manifest(
        "v1", "ConfigMap", namespace, name, labels={"istio.io/rev": revision}, data=data
    )


def injector_webhooks(revision, tag=None, client=None):
    """With the selectors that Istio's injection rules call for."""
    served = tag or revision

    def need(key, operator, *values):
        return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}

    no_switch, no_revision = (
        need("istio-injection", "DoesNotExist"),
        need("istio.io/rev", "DoesNotExist"),
    )
    this_revision, willing = (
        need("istio.io/rev", "In", served),
        need("sidecar.istio.io/inject", "NotIn", "false"),
    )
    ways = {
        "rev.namespace": ([this_revision, no_switch], [willing]),
        "rev.object": ([no_revision, no_switch], [willing, this_revision]),
    }
    if served == "default":
        ways["namespace"] = ([need("istio-injection", "In", "enabled")], [willing])
        ways["object"] = (
            [no_switch, no_revision],
            [need("sidecar.istio.io/inject", "In", "true"), no_revision],
        )
    webhooks = [
        {
            "name": f"{way}.sidecar-injector.istio.io",
            "clientConfig": client
            or {"service": {"name": "istiod", "namespace": "istio-system", "path": "/inject"}},
            "rules": [
                {
                    "operations": ["CREATE"],
                    "apiGroups": [""],
                    "apiVersions": ["v1"],
                    "resources": ["pods"],
                }
            ],
            "namespaceSelector": {"matchExpressions": namespaces},
            "objectSelector": {"matchExpressions": pods},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        for way, (namespaces, pods) in ways.items()
    ]
    name = (
        f"istio-revision-tag-{tag}"
        if tag
        else f"istio-sidecar-injector-{revision}".removesuffix("-default")
    )
    labels = {"istio.io/rev": revision, **({"istio.io/tag": tag} if tag else {})}
    kind = "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"
    return manifest(*kind, None, name, labels=labels, webhooks=webhooks)


def login(namespace="shop", **spec):
    """The policy by which UDS Core puts Authservice before pods."""
    spec = {"action": "CUSTOM", "provider": {"name": "authservice"}, "rules": [{}], **spec}
    return manifest("security.istio.io/v1", "AuthorizationPolicy", namespace, "login", spec=spec)


def pause_switch(namespace, **hooks):
    labels = {"meshhooks.dev/pause": "true"}
    return manifest("v1", "ConfigMap", namespace, "pause", labels=labels, data=hooks)
