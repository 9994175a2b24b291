"""Objects of every kind that a hook watches, to be mangled.

Also settings that reach every branch of the filters.
"""

from meshhooks.engine import pause
from meshhooks.previews import manifests
from meshhooks.previews.hooks import HOOKS
from tests.builders import ROOT, entry, manifest
from tests.package_cases import EVERY_KEY
from tests.unit.packages import settled, stored_package
from tests.unit.world import container, ended, operator_pod, pod, pods_of, workload

GIVEN = {
    "sidecars": {
        "catalogue": {
            "logs": {"containers": ["logs"], "when": "args", "methods": [{"type": "signal"}]}
        }
    },
    "proxies": {"enabled": True, "minStaleSeconds": 0},
}
BINDINGS = {
    binding.program: binding
    for hook in HOOKS.values()
    for binding in (*hook.bindings(hook.settings(GIVEN)), pause.binding())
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

WORLD = [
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
