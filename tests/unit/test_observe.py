"""From access logs to entries of `allow`, and the flows that the mesh tests will try."""

import json
import sys

import pytest
import yaml

from meshhooks.cli import traffic
from meshhooks.cli.settings import Loader
from meshhooks.previews.sources import Files
from meshhooks.sdk import clock
from meshhooks.traffic import logs, observed
from meshhooks.traffic.mesh import Mesh
from meshhooks.traffic.verdicts import ALLOWED
from tests.builders import ROOT, manifest, stored
from tests.mesh import flows
from tests.mesh.flows import Pod
from tests.unit.connections import End, gets_through
from tests.unit.traffic import deployment, namespace, policy

CALLS = ROOT / "examples/calls"
EXAMPLE = CALLS / "apps", CALLS / "observed/pods.yaml", "--config", CALLS / "values.yaml"
LOG = (CALLS / "observed/ztunnel.txt").read_text()
TIME = "2025-01-01T09:00:00.000Z"


def running(pod, ip, args=(), **labels):
    proxy = [{"name": "istio-proxy", "args": list(args)}] * (pod.mode == "sidecar")
    spec = {"serviceAccountName": pod.name, "containers": proxy}
    notes = {"ambient.istio.io/redirection": "enabled"} if pod.mode == "ambient" else {}
    one = manifest("v1", "Pod", *pod[:2], labels=pod.labels | labels, annotations=notes, spec=spec)
    return stored(one | {"status": {"podIP": ip}}, created="2025-01-01T08:00:00Z")


OBJECTS = [
    running(Pod("till", "clerk", "sidecar"), "10.0.0.1"),
    running(Pod("shop", "web", "sidecar"), "10.0.0.2"),
    running(Pod("edge", "door", "sidecar"), "10.0.0.3", ["router"]),
    running(Pod("bank", "old", "plain"), "fd00::4"),
    manifest("v1", "Service", "shop", "web", spec={"clusterIP": "10.96.0.9"}),
]
CALL = "till/clerk -> shop/web:8080"
OUTBOUND = {
    "start_time": TIME,
    "response_code": 200,
    "response_flags": "-",
    "response_code_details": "via_upstream",
    "bytes_sent": 12,
    "upstream_host": "10.0.0.2:8080",
    "upstream_cluster": "outbound|80||web.shop.svc.cluster.local",
    "upstream_local_address": "10.0.0.1:4001",
    "downstream_local_address": "10.96.0.9:80",
    "downstream_remote_address": "10.0.0.1:4000",
}
INBOUND = {
    "upstream_cluster": "inbound|8080||",
    "upstream_local_address": "127.0.0.6:4002",
    "downstream_local_address": "10.0.0.2:8080",
}
TUNNEL = {
    "upstream_host": "envoy://connect_originate/10.0.0.2:8080",
    "upstream_local_address": "envoy://internal_client_address/",
}
REFUSED = INBOUND | {"response_code_details": "rbac_access_denied_matched_policy[none]"}
ZTUNNEL = {
    "src.addr": "10.0.0.1:4000",
    "src.workload": "clerk",
    "src.namespace": "till",
    "dst.addr": "10.0.0.2:15008",
    "dst.hbone_addr": "10.0.0.2:8080",
    "direction": "outbound",
    "bytes_sent": 5,
    "bytes_recv": 0,
    "duration": "1ms",
}


def envoy(change):
    """The line as text, with a user agent that mimics its end, and as JSON."""
    record = OUTBOUND | change
    text = (
        '[{}] "GET /a HTTP/1.1" {} {} {} - "-" 0 {} 2 1 "-" "x" "1.1.1.1:1" a b c d e f" "id" '
        '"web" "{}" {} {} {} {} - default'
    )
    values = ("-" if each is None else each for each in record.values())
    return text.format(*values), json.dumps(record)


def ztunnel(change):
    record, level = ZTUNNEL | change, "error" if "error" in change else "info"
    pairs = " ".join(f"{k}={v if 'addr' in k else json.dumps(v)}" for k, v in record.items())
    head = {"level": level, "time": TIME, "scope": "access", "message": "connection complete"}
    return f"{TIME}\t{level}\taccess\tconnection complete\t{pairs}", json.dumps(head | record)


def placed(*lines):
    seen = observed.Observed(Mesh(OBJECTS))
    for line in filter(None, map(logs.parse, lines)):
        seen.add(line, "log")
    seen.finish()
    return [*(f"{a} -> {b}:{port}" for a, b, port, *_ in seen.calls), *seen.unplaced]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (envoy({}), CALL),
        (envoy(INBOUND), CALL),
        (envoy(TUNNEL), CALL),
        (envoy(INBOUND | {"response_code": 403}), CALL),
        (envoy({"downstream_remote_address": "10.0.0.3:0"}), CALL),
        (envoy({"upstream_local_address": "10.0.0.3:1"}), "edge/door -> shop/web:8080"),
        (envoy(TUNNEL | {"downstream_local_address": "10.0.0.3:1"}), "edge/door -> shop/web:8080"),
        (envoy(TUNNEL | {"downstream_local_address": "10.0.0.9:1"}), observed.NO_POD),
        (envoy({"upstream_host": "[fd00::4]:1", "response_code": 403}), "till/clerk -> bank/old:1"),
        (envoy(INBOUND | {"downstream_remote_address": "10.0.0.3:0"}), logs.FORWARDED),
        (envoy(TUNNEL | {"downstream_remote_address": "10.0.0.3:0"}), logs.FORWARDED),
        (envoy(REFUSED), logs.DENIED),
        (envoy({"response_code": 403}), logs.UNANSWERED),
        (envoy({"response_code": 0, "bytes_sent": 0}), logs.UNANSWERED),
        (envoy({"response_flags": "URX,UF"}), logs.FAILED),
        (envoy({"upstream_host": None}), logs.FAILED),
        (envoy({"upstream_cluster": "PassthroughCluster"}), logs.PLAIN_TEXT),
        (envoy({"upstream_cluster": "inbound-vip|80|http|web"}), logs.DETOUR),
        (envoy({"upstream_host": "203.0.113.9:443"}), observed.NO_POD),
        (envoy({"start_time": "2025-01-01T07:59:59.000Z"}), observed.REUSED),
        (ztunnel({}), CALL),
        (ztunnel({"error": "io error: reset"}), CALL),
        (ztunnel({"error": "io error: refused", "bytes_sent": 0}), logs.FAILED),
        (ztunnel({"error": "connection closed due to policy rejection: x"}), logs.DENIED),
        (ztunnel({"error": "http status: 401 Unauthorized"}), logs.DENIED),
        (ztunnel({"src.workload": "earlier"}), observed.GONE),
        (ztunnel({"dst.hbone_addr": "10.96.0.9:80"}), logs.DETOUR),
    ],
)
def test_a_line_is_placed_or_says_why_not_and_no_cut_makes_another_call_of_it(lines, expected):
    for line in lines:
        for prefix in ("", f"[pod/web/istio-proxy] {TIME} "):
            assert placed(f"{prefix}{line}\r\n") == [expected]
        whole = logs.parse(line)
        pasted = logs.parse(line.replace(" ", "\N{NO-BREAK SPACE}"))
        assert pasted is not None, "it is skipped with no word"
        for cut in (logs.parse(line[:length]) for length in range(len(line))):
            assert cut in (None, whole) or cut.flaw == logs.UNREADABLE or not cut.callee.address


def test_lines_of_real_proxies():
    """Envoy 1.38's and ztunnel 1.30's, from the test cluster."""
    lines = map(logs.parse, (ROOT / "tests/unit/access-logs.txt").read_text().splitlines())
    assert [e.flaw or f"{e.caller} -> {e.callee}:{e.callee.port}" for e in lines] == [
        "10.88.0.42 -> 10.88.0.53:8080",  # a sidecar calls through the tunnel
        "10.88.0.45 -> 10.88.0.53:8443",
        "10.88.0.39 -> 10.88.0.45:8443",  # a sidecar is called through it
        logs.FAILED,  # the caller gave up on a plain pod behind a firewall
        logs.FAILED,
        logs.UNANSWERED,  # and on an ambient one
        logs.DENIED,
        logs.DENIED,
        "t319008/oak -> t319007/elm:8080",
        "t289001/elm -> t289001/oak:8080",
        logs.DENIED,
        logs.FAILED,
    ]


def test_a_call_that_its_callee_always_denied_gets_no_entry_from_the_log_of_its_caller():
    lines = ztunnel({})[0], envoy(REFUSED)[0]
    assert placed(*lines) == [logs.DENIED]
    assert placed(*lines, envoy(INBOUND)[0]) == [CALL, logs.DENIED]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_log_gives_the_same_however_it_was_saved(meshhooks, tmp_path, monkeypatch, encoding):
    clean = meshhooks("observe", "--logs", CALLS / "observed/ztunnel.txt", *EXAMPLE)
    text = LOG.replace("\n", '\r\n{"msg": [null]}\r\n{oops\r\n\r\n', 1).rstrip()
    (tmp_path / "log").write_bytes(text.encode(encoding))
    with open(tmp_path / "log") as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert meshhooks("observe", "--logs", "-", *EXAMPLE) == clean
    assert clean[0] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([CALLS / "nothing", *EXAMPLE], "cannot be read"),
        ([CALLS / "values.yaml", *EXAMPLE], "no line is an access log"),
        ([CALLS / "observed/ztunnel.txt", CALLS / "apps"], "no running pod"),
        (["-", "-"], "only once"),
    ],
)
def test_bad_input_is_named(meshhooks, arguments, words):
    status, _, errors = meshhooks("observe", "--logs", *arguments)
    assert (status, words in errors) == (2, True)


def test_it_says_where_policies_are_off_and_where_labels_select_others(meshhooks, tmp_path):
    log = "--logs", CALLS / "observed/ztunnel.txt"
    status, output, _ = meshhooks("observe", *log, *EXAMPLE[:2])
    assert (status, "No policy selects the logged pods of billing, shop" in output) == (0, True)
    twin = tmp_path / "twin.json"
    twin.write_text(json.dumps(deployment("billing", "twin", {"app": "reports"})))
    assert "also select billing/twin" in meshhooks("observe", *log, twin, *EXAMPLE)[1]


def at_rest(objects, tmp_path):
    (tmp_path / "settings").write_text(json.dumps(flows.SETTINGS))
    setup = Loader({}).local(str(tmp_path / "settings"))
    return traffic.at_rest(Files(objects, ""), setup, clock.now(None))


def test_pasted_entries_admit_the_logged_calls_and_no_others(meshhooks, tmp_path):
    homes = {"till": "sidecar", "shop": "ambient"}
    pods = [pod for home, mode in homes.items() for pod in flows.pods_in(home, mode, 3)]
    at = {pod: f"10.0.0.{number}" for number, pod in enumerate(pods)}
    objects = [*map(namespace, homes, homes.values()), *map(running, at, at.values())]
    objects += [manifest("v1", "Service", *p[:2], spec={"selector": p.labels}) for p in pods]
    made = flows.some_calls(pods)
    ends = [(f"{at[a]}:9", f"{at[b]}:{port}") for a, b, port in made]
    lines = [envoy({"upstream_local_address": a, "upstream_host": b})[0] for a, b in ends]
    (tmp_path / "log").write_text("\n".join(lines))
    (tmp_path / "settings").write_text(json.dumps(flows.SETTINGS))
    empty = map(flows.package, homes, homes.values())
    (tmp_path / "dump.yaml").write_text(yaml.safe_dump_all([*objects, *empty]))
    files = tmp_path / "dump.yaml", "--config", tmp_path / "settings"
    output = meshhooks("observe", "--logs", tmp_path / "log", *files)[1]
    for block in output.split("Add to spec.network.allow of Package ")[1:]:
        home, entries = block.partition("/")[0], block.partition("\n")[2]
        objects.append(flows.package(home, homes[home], yaml.safe_load(entries)))
    words = flows.decided(at_rest(objects, tmp_path), flows.among(pods))
    assert len(words) == 60
    assert {flow for flow, word in words.items() if word == ALLOWED} == made


def test_the_flows_of_the_mesh_test_are_varied(tmp_path):
    world = flows.World([f"t{number}" for number in range(len(flows.LAYOUT))])
    objects = [namespace(home[0].namespace, home[0].mode) for home in world.homes]
    for pod in world.pods:
        ports = [{"name": "web", "containerPort": flows.HTTP}]
        objects.append(deployment(*pod[:2], containers=[{"name": "app", "ports": ports}]))
    mesh = at_rest([*objects, *world.packages, *world.policies], tmp_path)
    flows.assert_varied(flows.decided(mesh, flows.among(world.pods)))
    for pod in (mesh.workloads[each["metadata"]["namespace"]][0] for each in world.packages):
        assert any("default" in each.name for each in mesh.selecting("NetworkPolicy", pod))


def test_the_judge_of_the_stories_takes_no_depends_on_for_an_answer():
    by_path = policy("AuthorizationPolicy", rules=[{"to": [{"operation": {"paths": ["/a"]}}]}])
    with pytest.raises(AssertionError, match="depends on"):
        gets_through([by_path], End("till", "a", "sidecar"), End("shop", "web", "sidecar"), 80)


def test_json_has_the_calls_the_entries_and_what_was_not_placed(meshhooks):
    log = "--logs", CALLS / "observed/ztunnel.txt"
    answer = json.loads(meshhooks("observe", *log, *log, *EXAMPLE, "-o", "json")[1])
    calls = [(each["from"], each["verdict"], each["lines"]) for each in answer["calls"]]
    assert calls == [("billing/invoicer", "allowed", 2), ("billing/reports", "blocked", 4)]
    assert [each["package"] for each in answer["entries"]] == ["billing", "shop"]
    assert answer["unplaced"][0]["names"] == {"shop/orders -> 203.0.113.9:443": 2}
