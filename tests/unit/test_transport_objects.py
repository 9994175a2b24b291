"""Reads, writes and dry runs of one object: what is sent, and what each answer means."""

import json
from types import SimpleNamespace

import pytest

from meshhooks.cluster import live
from meshhooks.cluster.api import ApiError
from meshhooks.cluster.live import LiveCluster
from meshhooks.protocol.objects import Ref
from meshhooks.protocol.operations import create, delete, json_patch, merge_patch
from tests.builders import manifest
from tests.transport import sites
from tests.transport.servers import Answer

site = sites.site
POD = Ref("v1", "Pod", "shop", "web", "1")
PODS = "/api/v1/namespaces/shop/pods"
CREATE = create(manifest("v1", "Pod", "shop", "web"))
DELETE = delete(POD)
MERGE = merge_patch(POD, {"metadata": {"labels": {"a": "b"}}})
PATCH = json_patch(POD, [])
FAILED_TEST = {"message": "the server rejected our request due to an error in our request"}
APPS = Answer(
    body={
        "resources": [
            {"kind": "Deployment", "name": "deployments"},
            {"kind": "Deployment", "name": "deployments/status"},
        ]
    }
)


def invalid(field):
    return Answer(422, {"message": "invalid", "details": {"causes": [{"field": field}]}})


@pytest.mark.parametrize(
    ("operation", "method", "path", "media", "body"),
    [
        (CREATE, "POST", PODS, "json", CREATE["object"]),
        (
            DELETE,
            "DELETE",
            f"{PODS}/web",
            "json",
            {"propagationPolicy": "Background", "dryRun": []},
        ),
        (MERGE, "PATCH", f"{PODS}/web", "merge-patch+json", MERGE["mergePatch"]),
        (PATCH, "PATCH", f"{PODS}/web", "json-patch+json", PATCH["jsonPatch"]),
    ],
)
def test_an_operation_is_one_request(operation, method, path, media, body, site):
    site.server.answers = [Answer(body={"stored": True})]
    assert live.send(site.api(), operation) == {"stored": True}
    [seen] = site.server.seen
    assert seen.method == method
    assert seen.path == path
    assert seen.headers["Content-Type"] == f"application/{media}"
    assert json.loads(seen.body) == body


@pytest.mark.parametrize("operation", [MERGE, PATCH])
def test_a_patch_goes_to_its_subresource(operation, site):
    live.send(site.api(), operation | {"subresource": "status"})
    assert site.server.seen[0].path == f"{PODS}/web/status"


@pytest.mark.parametrize("operation", [CREATE, MERGE, PATCH])
def test_a_dry_run_says_so_in_its_url(operation, site):
    LiveCluster(site.api()).dry_run(operation, 30)
    assert site.server.seen[0].path.endswith("?dryRun=All")


@pytest.mark.parametrize("operation", [DELETE, dict(DELETE)])
def test_a_dry_run_of_a_delete_says_so_in_its_body(operation, site):
    LiveCluster(site.api()).dry_run(operation, 30)
    [seen] = site.server.seen
    assert seen.method == "DELETE"
    assert json.loads(seen.body)["dryRun"] == ["All"]


def test_a_dry_run_keeps_to_the_time_that_it_is_given(site):
    with pytest.raises(ApiError, match="timed out"):
        LiveCluster(site.api()).dry_run(CREATE, 0)


@pytest.mark.parametrize(
    ("operation", "answer"),
    [
        (CREATE, Answer(409)),
        (DELETE, Answer(404)),
        (DELETE, Answer(409)),
        (MERGE, Answer(404)),
        (MERGE, Answer(409)),
        (MERGE, invalid("metadata.uid")),
        (PATCH, Answer(422, FAILED_TEST)),
    ],
)
def test_these_errors_mean_that_the_view_is_outdated(operation, answer, site):
    site.server.answers = [answer]
    assert live.send(site.api(), operation) is None


@pytest.mark.parametrize(
    ("operation", "answer"),
    [
        (CREATE, Answer(404)),
        (CREATE, invalid("metadata.uid")),
        (DELETE, Answer(403)),
        (DELETE, Answer(503)),
        (MERGE, invalid("spec")),
        (MERGE, Answer(422, FAILED_TEST)),
        (PATCH, Answer(422)),
        (PATCH, Answer(400, FAILED_TEST)),
    ],
)
def test_any_other_error_is_raised(operation, answer, site):
    site.server.answers = [answer]
    with pytest.raises(ApiError) as raised:
        live.send(site.api(), operation)
    assert raised.value.status == answer.status


@pytest.mark.parametrize("uid", ["1", ""])
def test_a_read_finds_the_object_by_its_uid_or_by_name_alone(uid, site):
    site.server.answers = [Answer(body={"metadata": {"uid": "1"}})]
    assert LiveCluster(site.api()).get(POD._replace(uid=uid)) == {"metadata": {"uid": "1"}}
    assert site.server.seen[0].path == f"{PODS}/web"


@pytest.mark.parametrize("answer", [Answer(404), Answer(body={"metadata": {"uid": "2"}})])
def test_a_read_finds_nothing_if_the_object_is_gone_or_a_namesake(answer, site):
    site.server.answers = [answer]
    assert site.api().get(POD) is None


def test_a_read_that_is_refused_does_not_mean_gone(site):
    site.server.answers = [Answer(403)]
    with pytest.raises(ApiError, match="403"):
        site.api().get(POD)


def test_a_name_cannot_leave_its_place_in_a_path(site):
    assert site.api().path(POD._replace(name="../x?y")) == f"{PODS}/..%2Fx%3Fy"


def test_a_plural_is_asked_for_once(site):
    api, ref = site.api(), Ref("apps/v1", "Deployment", "", "")
    site.server.answers = [APPS]
    assert api.path(ref) == "/apis/apps/v1/deployments"
    assert api.plural("apps/v1", "Deployment") == "deployments"
    assert [seen.path for seen in site.server.seen] == ["/apis/apps/v1"]


def test_a_kind_that_is_not_served_has_no_path(site):
    site.server.answers = [APPS]
    with pytest.raises(ApiError, match="does not serve Thing") as raised:
        site.api().path(Ref("apps/v1", "Thing", "", ""))
    assert raised.value.status == 404


@pytest.mark.parametrize(
    ("answer", "served"), [(APPS, True), (Answer(404), False), (Answer(403), None)]
)
def test_only_a_definite_answer_says_whether_a_kind_is_served(answer, served, site):
    site.server.answers = [answer]
    assert live.served(site.api(), "apps/v1", "Deployment") is served
    assert len(site.server.seen) == 1


@pytest.mark.parametrize(("failures", "served"), [(2, True), (3, None)])
def test_discovery_is_repeated_while_patience_lasts(failures, served, site, monkeypatch):
    sleeps = []
    clock = SimpleNamespace(sleep=sleeps.append, monotonic=lambda: sum(sleeps))
    monkeypatch.setattr(live, "time", clock)
    site.server.answers = [Answer(503)] * failures + [APPS]
    assert live.served(site.api(), "apps/v1", "Deployment", patience=1) is served
