"""Packages with a typo: what stands beside `metadata`, and the start of the message."""

from tests.builders import entry, prefix

AT = "spec.network.expose[0]"
NETWORK = {"expose": [entry()]}


def with_entry(**fields):
    return {"spec": {"network": {"expose": [entry(**fields)]}}}


def with_match(**conditions):
    return with_entry(advancedHTTP={"match": [conditions]})


TYPOS = [
    ({"Spec": {"network": NETWORK}}, "Spec is not a known key: did you mean `spec`?"),
    ({"network": NETWORK}, "network is at the wrong level; put `network` under spec"),
    ({"spec": {"networks": NETWORK}}, "spec.networks is not a known key"),
    ({"spec": {"networking": NETWORK}}, "spec.networking is not a known key"),
    ({"spec": NETWORK}, "spec.expose is at the wrong level"),
    ({"spec": {"exposes": [entry()]}}, "spec.exposes is at the wrong level"),
    ({"spec": {"ingress": NETWORK}}, "spec.ingress.expose is at the wrong level"),
    ({"spec": {"network": {"exposes": [entry()]}}}, "spec.network.exposes is not a known key"),
    ({"spec": {"network": {"epxose": [entry()]}}}, "spec.network.epxose is not a known key"),
    ({"spec": {"network": entry()}}, "spec.network.host is at the wrong level"),
    ({"spec": {"network": {**NETWORK, "gateway": "admin"}}}, "spec.network.gateway is at the"),
    ({"spec": {"network": {"serviceMesh": NETWORK}}}, "spec.network.serviceMesh.expose is at the"),
    (with_entry(advancedHttp=prefix("/a")), f"{AT}.advancedHttp is not a known key"),
    (with_entry(advanced_http=prefix("/a")), f"{AT}.advanced_http is not a known key"),
    (with_entry(http=prefix("/a")), f"{AT}.http is not a known key"),
    (with_entry(matches=[{"uri": {"prefix": "/a"}}]), f"{AT}.matches is not a known key"),
    (with_entry(gatway="admin"), f"{AT}.gatway is not a known key"),
    (with_entry(gatewayName="admin"), f"{AT}.gatewayName is not a known key"),
    (with_entry(uri={"prefix": "/a"}), f"{AT}.uri is at the wrong level"),
    (with_entry(path="/a"), f"{AT}.path is at the wrong level"),
    (with_entry(timeout="1s"), f"{AT}.timeout is at the wrong level"),
    (with_entry(routing=prefix("/a")), f"{AT}.routing.match is at the wrong level"),
    (with_entry(uptime={"gateway": "admin"}), f"{AT}.uptime.gateway is at the wrong level"),
    (with_entry(advancedHTTP={"mach": []}), f"{AT}.advancedHTTP.mach is not a known key"),
    (with_entry(advancedHTTP={"uri": {}}), f"{AT}.advancedHTTP.uri is at the wrong level"),
    (
        with_entry(advancedHTTP={"headers": {"x-canary": {"exact": "1"}}}),
        f"{AT}.advancedHTTP.headers.x-canary is not a known key",
    ),
    (with_entry(match=[{"header": {}}]), f"{AT}.match[0].header is not a known key"),
    (with_match(prefix="/a"), f"{AT}.advancedHTTP.match[0].prefix is at the wrong level"),
    (with_match(uri={"prefx": "/a"}), f"{AT}.advancedHTTP.match[0].uri.prefx is not a known key"),
    (with_match(sourceLabels={"a": "b"}), f"{AT}.advancedHTTP.match[0].sourceLabels is not a"),
    (with_match(uri={"prefix": None}), f"{AT}.advancedHTTP.match[0].uri.prefix has no value"),
    (with_match(headers={"x-a": None}), f"{AT}.advancedHTTP.match[0].headers.x-a has no value"),
]
