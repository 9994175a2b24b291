"""Good and bad `allow`, `serviceMesh` and `monitor` sections, for the hook and for the CRD."""

STATS = {"selector": {"app": "web"}, "portName": "stats", "targetPort": 9464}
TOKEN = {"type": "Bearer", "credentials": {"name": "a", "key": "token", "optional": True}}


def ingress(**rule):
    return {"direction": "Ingress", **rule}


def egress(**rule):
    return {"direction": "Egress", **rule}


def allow(*rules, **mesh):
    return {"network": {"allow": list(rules), **({"serviceMesh": mesh} if mesh else {})}}


def peer(**rule):
    return allow(egress(remoteNamespace="a", **rule))


def monitor(**fields):
    return {"monitor": [STATS | fields]}


EVERY_REMOTE = [
    {"direction": direction, **remote}
    for direction in ("Ingress", "Egress")
    for remote in (
        *({"remoteGenerated": each} for each in ("KubeAPI", "KubeNodes", "CloudMetadata")),
        {"remoteGenerated": "IntraNamespace", "selector": {}, "ports": []},
        {"remoteGenerated": "Anywhere", "remoteProtocol": "UDP"},
        {"remoteCidr": "2001:db8::5/64", "port": 5432},
        {"remoteNamespace": "*", "remoteSelector": {}, "remoteServiceAccount": "clerk"},
        {"remoteNamespace": "till", "remoteSelector": {"app": "a"}, "labels": {"team": "x"}},
    )
]
BY_HOST = egress(remoteHost="api.example.com")

GOOD = [
    allow(),
    allow(*EVERY_REMOTE),
    allow(ingress(remoteNamespace=""), ingress(podLabels={"a/b": ""}, remotePodLabels={})),
    allow(egress(remoteCidr="10.1.2.3/8", remoteHost=""), egress(remoteCidr="", remoteSelector={})),
    allow(egress(remoteCidr="10.0.0.0/8", remoteServiceAccount="a", ports=[1, 65535])),
    allow(egress(remoteGenerated="Anywhere", serviceAccount="a")),
    allow(BY_HOST | {"serviceAccount": "a", "ports": [8443], "remoteProtocol": "TLS"}),
    allow(BY_HOST | {"serviceAccount": "a", "port": 80, "remoteProtocol": "HTTP"}, mode="sidecar"),
    allow(externalAuthorization={}),
    allow(mode="ambient", externalAuthorization={"any": [{"thing": None}]}),
    monitor(),
    monitor(kind="PodMonitor", podSelector={}, authorization=TOKEN, path="/m", description="a"),
    monitor(fallbackScrapeProtocol="PrometheusProto"),
]

# Each with words of the hook's message, and of the CRD's where those differ.
BAD = [
    (allow(ingress(port=80)), "write remoteGenerated: Anywhere"),
    (allow(egress(remoteCidr="")), "needs remoteNamespace"),
    (allow(BY_HOST, ingress()), "allow[1] needs remoteNamespace"),
    (allow(egress(remoteGenerated="Anywhere", remoteNamespace="")), "make it two rules"),
    (allow(BY_HOST | {"remoteCidr": "10.0.0.0/8"}), "make it two rules"),
    (peer(remoteProtocol="TLS"), "TCP or UDP without"),
    (allow(BY_HOST | {"remoteProtocol": "TCP"}), "TLS or HTTP with"),
    (allow(BY_HOST | {"remoteProtocol": "UDP"}), "TLS or HTTP with"),
    (allow(egress(remoteGenerated="KubeAPI", remoteProtocol="UDP")), "cannot be UDP"),
    (allow(ingress(remoteHost="a.example")), "only for Egress"),
    (allow(egress(remoteHost="*.example")), "no *"),
    (peer(serviceAccount="a"), "only for Egress to a remoteHost"),
    (allow(ingress(remoteGenerated="Anywhere", serviceAccount="a")), "only for Egress to"),
    (allow(egress(remoteGenerated="Anywhere", serviceAccount="a"), mode="sidecar"), "in ambient"),
    (allow(ingress(remoteSelector={}, remoteServiceAccount="a", remoteProtocol="UDP")), "on UDP"),
    (allow(ingress(remoteCidr="10.0.0.0/8", remoteServiceAccount="a")), "in place of addresses"),
    (allow(ingress(remoteGenerated="KubeAPI", remoteServiceAccount="a")), "in place of addresses"),
    (allow(egress(remoteCidr="10.0.0.0/33")), "must be a range"),
    (allow(egress(remoteCidr="10.0.0.1")), "must be a range"),
    (allow(egress(remoteCidr="10.0.0.0/255.0.0.0")), "must be a range"),
    (allow(egress(remoteCidr="10.0.0.0/08")), "must be a range"),
    (allow(egress(remoteCidr="::ffff:10.0.0.0/104")), "must be a range"),
    (allow(egress(remoteCidr="fe80::%eth0/64")), "must be a range"),
    (allow(egress(remoteGenerated="anywhere")), "did you mean `Anywhere`", "one of KubeAPI"),
    (allow(egress(remoteNamespace="Shop")), "a namespace's name"),
    (allow(egress(remoteNamespace="shop\n")), "a namespace's name"),
    (allow({"remoteNamespace": "a"}), "needs `direction`"),
    (peer(direction="egress"), "did you mean `Egress`", "one of Ingress, Egress"),
    (peer(remoteServiceAccount="a/b"), "a service account's name"),
    (peer(selector={"app": "a b"}), "a label's value", "selector.app in body should match"),
    (peer(selector=None), "not null", "has no value"),
    (peer(port=None), "not null", "has no value"),
    (peer(port=0), "at least 1", "from 1 to 65535"),
    (peer(ports=[1, 65536]), "at most 65535", "from 1 to 65535"),
    (peer(ports=[None]), "not null", "of type integer"),
    (peer(ports=[1] * 201), "at most 200 items"),
    (peer(port=80.5), "whole number", "of type integer"),
    (peer(port="80"), "whole number", "of type integer"),
    (peer(prot=80), "did you mean `port`", "has a key that is unknown"),
    (peer(labels={"uds/generated": "KubeAPI"}), "is reserved"),
    (peer(labels={"meshhooks.dev/a": "b"}), "is reserved"),
    (allow("Egress"), "must be a mapping", "of type object"),
    (allow(*[BY_HOST] * 501), "at most 500 items"),
    (
        {"network": {"allow": BY_HOST | {"selector": {"a": None}}}},
        "must be a list",
        "of type array",
    ),
    (allow(mode="off"), "one of ambient, sidecar"),
    (allow(mode={"sidecar": {}}), "must be text", "of type string"),
    (allow(mode=None), "not null", "has no value"),
    (allow(mod="sidecar"), "did you mean `mode`", "has a key that is unknown"),
    (allow(externalAuthorization=True), "must be a mapping", "of type object"),
    (allow(externalAuthorization=None), "not null", "has no value"),
    ({"network": {"serviceMesh": "sidecar"}}, "must be a mapping", "of type object"),
    ({"monitor": [{"selector": {}}]}, "monitor[0] needs `portName`"),
    (monitor(portName=""), "must not be empty"),
    (monitor(targetPort=70000), "at most 65535", "from 1 to 65535"),
    (monitor(kind="Probe"), "one of ServiceMonitor, PodMonitor"),
    (monitor(pth="/m"), "did you mean `path`", "has a key that is unknown"),
    (monitor(authorization={"type": "Bearer"}), "authorization needs `credentials`"),
    (monitor(authorization={"credentials": {"name": "a"}}), "credentials needs `key`"),
    ({"monitor": STATS | {"authorization": TOKEN}}, "must be a list", "of type array"),
]

# The CRD stores these as they are, for the hook to refuse.
BAD_TO_THE_HOOK_ALONE = [
    (peer(selector={"a b": "c"}), "a label's key"),
    (peer(selector={"app": None}), "not null"),
    (allow(BY_HOST, BY_HOST | {"remoteProtocol": "HTTP", "port": 443}), "second protocol"),
    (peer(description="x" * 2**18), "larger than 256 KiB"),
    ({"network": {"alow": [BY_HOST]}}, "did you mean spec.network.allow"),
]
