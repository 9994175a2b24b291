"""`plan FILE… --base`: a change, followed to its end."""

import json

import pytest

from meshhooks.previews import patches, simulation
from tests.builders import NOW, ROOT, entry, manifest, package, stored, virtual_service
from tests.unit import policies
from tests.unit.changes import POLICIES, effects, hanging_cron_job, planned, write
from tests.unit.harness import edit
from tests.unit.packages import settled, stored_package


@pytest.fixture(params=["a dump", "the main branch"])
def over(request, tmp_path, meshhooks):
    """Plan some manifests over others, which are given as a dump or as they were written."""

    def over(before, after, *flags, settings=None):
        base = before
        if request.param == "a dump":
            base = settled(list(map(stored, before)), (settings or {}).get("packages")).objects
        files = write(tmp_path / "new.yaml", *after), "--base", write(tmp_path / "old.yaml", *base)
        config = "--config", write(tmp_path / "settings.yaml", settings or {})
        over.arguments = (*files, *config, *flags)
        return planned(meshhooks, *over.arguments)

    return over


def allowing(*rules):
    return package(network={"allow": list(rules)})


def test_a_renamed_host_is_lost_though_its_route_goes_only_in_a_later_run(over, meshhooks):
    plan = over([package(entry("old"), entry("kept"))], [package(entry("new"), entry("kept"))])
    assert plan["hosts"] == {"gained": ["new.uds.dev"], "lost": ["old.uds.dev"]}
    assert "DeleteInBackground" not in str(plan["operations"])
    deletes = [each for each in plan["laterOperations"] if each["operation"].startswith("Delete")]
    assert [each["kind"] for each in deletes] == ["VirtualService", "ServiceEntry"]
    lines = meshhooks("plan", *over.arguments)[1].splitlines()
    assert lines[3:5] == ["Hosts lost (1)", "  Package shop/web: old.uds.dev"]


def test_a_change_that_changes_nothing_has_no_effect_and_no_write(over):
    plan = over([package(entry())], [package(entry())], settings=POLICIES)
    assert plan["effects"] == plan["operations"] == plan["laterOperations"] == []


def test_connections_are_compared_port_by_port(over):
    rule = policies.ingress(remoteNamespace="billing")
    before, after = allowing({**rule, "ports": [80, 81]}), allowing({**rule, "ports": [80, 82]})
    plan = over([before], [after], settings=POLICIES)
    words = "its pods with app=web are reached by any pod in billing, on TCP "
    assert effects(plan, "closed") == [f"{words}81"]
    assert effects(plan, "opened") == [f"{words}82"]


def test_a_section_that_the_change_removes_is_gone(over):
    before = allowing(policies.egress(remoteCidr="10.0.0.0/8"))
    plan = over([before], [package()], settings=POLICIES)
    assert effects(plan, "closed") == ["its pods with app=web may reach 10.0.0.0/8, on all ports"]


def test_a_first_package_closes_its_namespace(over):
    plan = over([package(namespace="other")], [package()], settings=POLICIES)
    assert effects(plan, "closed") == ["every connection that no policy of its namespace allows"]


def test_a_host_that_one_package_frees_for_another_is_no_conflict(over):
    before = [package(entry("shared"), namespace="a"), package(namespace="b")]
    plan = over(before, [package(namespace="a"), package(entry("shared"), namespace="b")])
    assert plan["hosts"] == {"gained": [], "lost": []}
    assert effects(plan, "moved") == ["shared.uds.dev"]
    assert plan["findings"] == []


def test_a_hand_written_route_counts_too(over):
    before, after = (virtual_service("shop", "web", f"{host}.uds.dev") for host in "ab")
    assert over([before], [after])["hosts"] == {"gained": ["b.uds.dev"], "lost": ["a.uds.dev"]}


def test_anothers_trouble_does_not_fail_a_change_but_its_own_does(over, meshhooks):
    broken = package(entry("Bad Host"), namespace="other")
    assert over([broken], [broken, package(entry())])["findings"] == []
    status, output, _ = meshhooks("plan", *over.arguments)
    assert status == 0
    assert "Left out: 1 finding that other objects had before this change." in output

    still_broken = package(entry("Bad Host"), entry("more"), namespace="other")
    [finding] = over([broken], [still_broken])["findings"]
    assert finding["reason"] == "InvalidPackage"


def test_a_new_cron_job_that_would_hang_is_an_effect(over):
    plan = over([package(entry())], [hanging_cron_job()])
    assert [(each["effect"], each["name"]) for each in plan["effects"]] == [("hangs", "nightly")]


def test_prune_takes_a_deleted_file_for_a_deleted_package(meshhooks, tmp_path):
    kept, gone = package(entry("kept")), package(entry("gone"), namespace="gone")
    files = write(tmp_path / "new.yaml", kept), "--base", write(tmp_path / "old.yaml", kept, gone)
    files += "--config", write(tmp_path / "settings.yaml", POLICIES)
    assert planned(meshhooks, *files)["effects"] == []
    plan = planned(meshhooks, *files, "--prune")
    assert plan["hosts"]["lost"] == ["gone.uds.dev"]
    assert effects(plan, "opened") == ["every connection that no policy of its namespace allows"]
    assert effects(plan, "closed") == []


def test_a_relabelled_namespace_shows_the_workloads_that_it_rolls(meshhooks, tmp_path):
    cluster = ROOT / "examples/cluster"
    flags = "--base", cluster, "--config", ROOT / "examples/settings.yaml", "--now", NOW

    def rolled(opts_in):
        labels = {"meshhooks.dev/refresh-proxies": opts_in}
        file = write(tmp_path / "ns.yaml", manifest("v1", "Namespace", None, "shop", labels=labels))
        return effects(planned(meshhooks, file, *flags), "rolled")

    assert rolled("true") == ["to default/1.23.6"]
    assert rolled("false") == []


def test_new_settings_show_their_hosts_with_no_base(meshhooks, tmp_path):
    dump = write(tmp_path / "dump.yaml", *settled([stored_package(entry())]).objects)
    settings = write(tmp_path / "settings.yaml", {"packages": {"domain": "example.com"}})
    plan = planned(meshhooks, dump, "--config", settings)
    assert plan["hosts"] == {"gained": ["app.example.com"], "lost": ["app.uds.dev"]}


def test_a_plan_that_does_not_come_to_rest_says_so(meshhooks, tmp_path, monkeypatch):
    monkeypatch.setattr(simulation, "MAX_RUNS", 1)
    [finding] = planned(meshhooks, write(tmp_path / "new.yaml", package(entry())))["findings"]
    assert finding["reason"] == "NeverSettles"


def test_a_manifest_is_applied_as_kubectl_would():
    last = {"metadata": {"labels": {"dropped": "1"}}}
    meta = {"labels": {"dropped": "1", "theirs": "1"}}
    meta["annotations"] = {patches.LAST_APPLIED: json.dumps(last)}
    live = edit(stored_package(entry("a")), {"metadata": meta, "status": {"phase": "Ready"}})
    after = patches.applied(
        live, edit(package(entry("b")), {"metadata": {"labels": {"new": "1"}}}), counts_edits=True
    )
    assert after["metadata"]["labels"] == {"theirs": "1", "new": "1"}
    assert after["metadata"]["uid"] == live["metadata"]["uid"]
    assert after["metadata"]["generation"] == 2
    assert after["status"] == {"phase": "Ready"}
    assert (
        patches.applied(live, package(entry("a")), counts_edits=True)["metadata"]["generation"] == 1
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--base", "DUMP"], "need the files of a change"),
        (["DUMP", "--prune"], "--prune needs --base"),
        (["DUMP", "--base", "DUMP", "--prune"], "deletes nothing from a dump"),
    ],
)
def test_flags_that_make_no_sense_together_are_refused(flags, message, meshhooks, tmp_path):
    dump = write(tmp_path / "dump.yaml", stored_package(entry()))
    status, _, errors = meshhooks("plan", *(dump if flag == "DUMP" else flag for flag in flags))
    assert status == 2
    assert message in errors
