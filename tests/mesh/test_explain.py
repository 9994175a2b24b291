"""`meshhooks explain URL` agrees with the real gateways wherever it decides."""

import json
from collections import Counter

import pytest

from meshhooks.cli.commands import explain_url
from meshhooks.cli.live import Cluster
from meshhooks.cli.traffic import routing_of
from tests import overlapping, urls
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually
from tests.mesh.gateway_api import on
from tests.mesh.pods import backends


@pytest.fixture(scope="module")
def asked(kube, shared_ns, successor, publish):
    backends(kube, shared_ns, *overlapping.SERVICES)
    packages, routes, found = urls.generate(shared_ns)
    for each in routes:
        kube.create(each)
    publish(*packages, settings=on("both"))
    yield found
    kube.empty(shared_ns, ("Package", "VirtualService", "ServiceEntry", "HTTPRoute", "TLSRoute"))


def agrees(answer, reply):
    if answer["outcome"] != "backends":
        assert "x-echo" not in reply.headers
        assert reply.status == answer["status"]
        assert reply.headers.get("location") == answer["location"]
        assert answer["body"] in (None, reply.body)
        return
    echo = reply.echo
    assert echo["service"] in [each["name"] for each in answer["backends"] if not each["fault"]]
    if answer["listener"]["passthrough"]:
        assert "x-forwarded-proto" not in echo["headers"]
    else:
        assert (echo["host"], echo["path"]) == (answer["authority"], answer["path"])


def of_gateway(name, report):
    [answer] = [each for each in report["gateways"] if each["gateway"]["name"] == name]
    return answer


def test_the_gateways_do_what_it_says(kube, asked, tenant, passthrough, successor, tmp_path):
    gateways = {"tenant-gateway": tenant, "passthrough-gateway": passthrough, "next": successor}
    routing = routing_of(Cluster(str(kube.folder / "kubeconfig"), None), is_cluster=True)
    assert not routing.ingress.unread
    answers = {
        (name, url): of_gateway(name, explain_url.report(routing, url)) for name, url in asked
    }
    decided = {key: answer for key, answer in answers.items() if not answer["dependsOn"]}
    outcomes = Counter(each["outcome"] for each in decided.values())
    print(f"{len(decided)} of {len(answers)} decided: {outcomes}")
    assert len({url for _, url in decided}) >= 100
    assert set(outcomes) == {"backends", "redirect", "response", "notFound"}

    def all_agree():
        """In one pass, since a gateway that has no routes yet agrees on every 404."""
        wrong = []
        for (name, url), answer in decided.items():
            reply = gateways[name].request(url, timeout=5)
            try:
                agrees(answer, reply)
            except AssertionError:
                wrong.append((name, url, answer, reply))
        assert not wrong, f"{len(wrong)} differ, such as {wrong[:3]}"
        return True

    eventually(all_agree, 25)

    name, url = next(key for key, each in decided.items() if each["outcome"] == "backends")
    settings = tmp_path / "settings.json"
    settings.write_text(json.dumps(on("both", domain="uds.dev")))
    done = meshhooks("explain", url, "-o", "json", "--config", settings)
    assert done.returncode == 0, done.stderr
    answer = of_gateway(name, json.loads(done.stdout))
    agrees(answer, gateways[name].request(url))
    assert {each["reach"]["verdict"] for each in answer["backends"]} == {"allowed"}, answer
