"""Objects of every kind that a hook watches, to be mangled.

Also settings that reach every branch of the filters.
"""

from meshhooks.engine import pause
from meshhooks.previews import manifests
from meshhooks.previews.hooks import HOOKS
from tests.builders import ROOT, entry, manifest
from tests.package_cases import EVERY_KEY
from tests.unit import moves
from tests.unit.packages import settled, stored_package
from tests.unit.world import container, ended, operator_pod, pod, pods_of, workload

GIVEN = {
    "sidecars": {
        "catalogue": {
            "logs": {"containers": ["logs"], "when": "args", "methods": [{"type": "signal"}]}
        }
    },
    "proxies": {"enabled": True, "minStaleSeconds": 0, "rollIntoAmbient": True},
}
_FEATURES = {
    "policies": {"enabled": True},
    "monitors": {"enabled": True},
    "gateways": {"tenant": {"api": "both"}},
    "exportTo": {"serviceEntries": ["."]},
    "egress": {"gateway": {"namespace": "out", "name": "door"}},
}
BINDINGS = {
    binding.program: binding
    for hook in HOOKS.values()
    for own in map(hook.settings, (GIVEN, {"packages": _FEATURES}))
    for binding in (*hook.bindings(own), *hook.previewed(own), pause.binding())
}

_RULES = [{"action": "Restart", "exitCodes": {"operator": "In", "values": [1]}}]
_ENV = [
    {"name": "CSQL_PROXY_ADMIN_PORT", "value": "9"},
    {"name": "CSQL_PROXY_QUITQUITQUIT", "valueFrom": {}},
]
_NOTES = {
    "meshhooks.dev/sidecars": "db=cloud-sql-proxy",
    "meshhooks.dev/stop-attempts": '{"db": {"attempts": 1}}',
    "status.sidecar.istio.io/port": "1",
    "proxy.istio.io/overrides": '{"containers": [{"name": "istio-proxy", "image": "a:1"}]}',
}
_STATEFUL = workload(
    "shop", "db", "StatefulSet", updateStrategy={"rollingUpdate": {"partition": 0}}
)
_SERVER = {
    "hosts": ["*/*.Example.com"],
    "port": {"number": 443, "protocol": "https"},
    "tls": {"mode": "SIMPLE", "httpsRedirect": True},
}
_GATEWAY = {"selector": {"istio": "edge"}, "servers": [_SERVER]}
_SERVICE = {"type": "ClusterIP", "ports": [{"port": 80, "protocol": "TCP"}]}

_GATEWAY_API = "gateway.networking.k8s.io/v1"
_PARENT = {"namespace": "edge", "name": "public", "sectionName": "https"}
_VERDICT = {"type": "Accepted", "status": "True", "reason": "Accepted", "observedGeneration": 1}
_ROUTE = {
    "spec": {"parentRefs": [_PARENT], "hostnames": ["A.example.com"]},
    "status": {"parents": [{"parentRef": _PARENT, "conditions": [_VERDICT]}]},
}
_LISTENER = {"name": "https", "hostname": "*.example.com", "port": 443, "protocol": "HTTPS"}
_TERM = {"key": "tier", "operator": "In", "values": ["web"]}
_ISOLATES = {"podSelector": {"matchExpressions": [_TERM]}, "policyTypes": ["Ingress"]}
_NODE = {
    "nodeInfo": {"kubeletVersion": "v1.34.3"},
    "addresses": [{"type": "InternalIP", "address": "10.0.0.1"}],
}
_TEMPLATE = {"template": {"spec": {"containers": [{"name": "istio-proxy", "image": "a:1"}]}}}
_LISTENER_SET = {
    "spec": {"parentRef": _PARENT, "listeners": [_LISTENER]},
    "status": {"conditions": [_VERDICT]},
}
_BUDGET = {"spec": {"selector": {"matchExpressions": [_TERM]}}, "status": {"disruptionsAllowed": 0}}
_PACE = {"canary": {"maxUnavailable": "50%", "maxSurge": 1}}
_LENDER = {"kind": "Deployment", "name": "web"}
_SOAKS = {"meshhooks.dev/proxy-soaks": '{"a/1": {"state": "halted", "workload": "Deployment/a"}}'}
_OF_FEATURES = [
    manifest(_GATEWAY_API, "ListenerSet", "edge", "more", **_LISTENER_SET),
    manifest("policy/v1", "PodDisruptionBudget", "shop", "web", **_BUDGET),
    manifest("v1", "Namespace", None, "halted", annotations=_SOAKS),
    *(
        manifest(_GATEWAY_API, f"{of}Route", "edge", "a", **_ROUTE)
        for of in ("HTTP", "TLS", "GRPC")
    ),
    manifest(_GATEWAY_API, "Gateway", "edge", "public", spec={"listeners": [_LISTENER]}),
    manifest("networking.k8s.io/v1", "NetworkPolicy", "edge", "a", spec=_ISOLATES),
    manifest("security.istio.io/v1", "AuthorizationPolicy", "edge", "a", spec={"action": "DENY"}),
    manifest("monitoring.coreos.com/v1", "ServiceMonitor", "edge", "a", spec={"selector": {}}),
    manifest("monitoring.coreos.com/v1", "PodMonitor", "edge", "a", spec={"selector": {}}),
    manifest(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        "default",
        "kubernetes",
        labels={"kubernetes.io/service-name": "kubernetes"},
        endpoints=[{"addresses": ["10.0.0.1"]}],
    ),
    manifest("networking.istio.io/v1", "DestinationRule", "out", "a", spec={"host": "a"}),
    manifest("v1", "Node", None, "node1", status=_NODE),
    manifest(
        "networking.istio.io/v1beta1",
        "ProxyConfig",
        "shop",
        "slim",
        spec={"selector": {"matchLabels": {"app": "a"}}, "image": {"imageType": "distroless"}},
    ),
    workload("shop", "canary", "Rollout", strategy=_PACE, workloadRef=_LENDER)
    | {"apiVersion": "argoproj.io/v1alpha1"},
    manifest("batch/v1", "Job", "jobs", "once", spec=_TEMPLATE),
    manifest("batch/v1", "CronJob", "jobs", "often", spec={"jobTemplate": {"spec": _TEMPLATE}}),
]

_TARGETS = [{"group": "", "kind": "Service", "name": "web"}]
_OF_A_MOVE = [
    *moves.agents(),
    moves.policy("DENY", moves.ADMIN, targetRefs=_TARGETS),
    moves.thing("RequestAuthentication", selector=moves.WEB, jwtRules=[{"issuer": "a"}]),
    moves.thing("PeerAuthentication", selector=moves.WEB, mtls={"mode": "STRICT"}),
    moves.thing("Sidecar", outboundTrafficPolicy={"mode": "REGISTRY_ONLY"}),
    moves.thing("EnvoyFilter", configPatches=[{"match": {"context": "SIDECAR_INBOUND"}}]),
    moves.thing("WasmPlugin", selector=moves.WEB),
    moves.thing("TrafficExtension", targetRefs=_TARGETS),
    moves.thing("DestinationRule", host="web", exportTo=["."]),
    manifest(
        "gateway.networking.k8s.io/v1", "GatewayClass", None, "a", spec={"controllerName": "a"}
    ),
]

WORLD = [
    *_OF_FEATURES,
    *_OF_A_MOVE,
    *manifests.read([str(ROOT / "examples/cluster")], "default").objects,
    *settled(
        [stored_package(entry(advancedHTTP=EVERY_KEY), entry("b"), sso=[{"clientId": "a"}])]
    ).objects,
    pod(
        container("work", ended(), restartPolicyRules=_RULES),
        container(
            "db",
            command=["sh", "-c", "proxy --admin-port 9"],
            env=_ENV,
            envFrom=[{}],
            securityContext={"runAsUser": 1},
        ),
        container("logs", args=["-a"]),
        annotations=_NOTES,
    ),
    operator_pod("d8-istio", "operator-1", {"app": "operator", "revision": "a"}),
    manifest("networking.istio.io/v1", "Gateway", "edge", "edge", spec=_GATEWAY),
    manifest("v1", "Service", "shop", "web", spec=_SERVICE),
    _STATEFUL,
    *pods_of(_STATEFUL, "proxyv2:1", native=True),
    workload(
        "shop",
        "agent",
        "DaemonSet",
        annotations={"meshhooks.dev/proxy-refresh": '{"rolledTo": "a"}'},
    ),
    manifest(
        "v1",
        "ConfigMap",
        "home",
        "pause",
        labels={"meshhooks.dev/pause": "true"},
        data={"other": "true"},
    ),
]
