"""`rollIntoAmbient`: what holds a roll, and when one is done."""

import json
from argparse import Namespace

import pytest

from meshhooks import clock
from meshhooks.cli.inspector import Inspector
from meshhooks.cli.settings import Loader
from meshhooks.cluster.api import ApiError
from meshhooks.previews import preview
from meshhooks.previews.sources import Files
from meshhooks.proxies import HOOK, moves
from tests.builders import NOW
from tests.promises.upgrades import Upgrade
from tests.unit.harness import Run, edit
from tests.unit.moves import ADMIN, agent, agents, app, mesh, policy

OWN = {"minStaleSeconds": 0, "soakSeconds": 0, "rollIntoAmbient": True}


def run(*objects):
    return Run(HOOK, [*mesh(), *app(), *objects], OWN)


def rolled(cases):
    return [write.destroys.path for case in cases for write in case.writes if write.destroys]


def test_it_rolls_only_while_the_agents_are_as_they_were_seen():
    done = run(*agents())
    assert rolled(done.cases) == ["shop/web"]
    [required] = [each for each in done.preconditions if each.ref.name == "istio-cni-node"]
    assert required.holds(agent("istio-cni-node"))
    assert not required.holds(agent("istio-cni-node", ready=2))


@pytest.mark.parametrize("name", ["ztunnel", "istio-cni-node"])
@pytest.mark.parametrize("how", [{"ready": 2}, {"ready": 0, "wanted": 0}, {"home": "till"}])
def test_it_waits_for_each_agent(name, how):
    others = [each for each in agents() if each["metadata"]["name"] != name]
    held = run(*others, agent(name, **how))
    assert (rolled(held.cases), "AmbientNotReady" in held.reasons) == ([], True)


@pytest.mark.parametrize(("action", "verdict"), [("DENY", "opens"), ("ALLOW", "closes")])
def test_it_holds_what_would_open_or_close_and_no_other(action, verdict):
    only_web = policy(action, ADMIN, selector={"matchLabels": {"app": "web"}})
    held = run(*agents(), *app(name="work"), only_web)
    assert rolled(held.cases) == ["shop/work"]
    assert f"`{verdict}`" in held.message("AmbientMoveHeld")
    assert "AuthorizationPolicy shop/it, spec.rules[0]" in held.message("AmbientMoveHeld")


def test_the_annotation_covers_no_cause_that_comes_later(meshhooks, tmp_path):
    deny = policy("DENY", ADMIN)
    (file := tmp_path / "dump.json").write_text("\n".join(map(json.dumps, [*mesh(), *app(), deny])))
    [verdict] = json.loads(meshhooks("ambient", file, "-o", "json")[1])["verdicts"]
    key, _, value = verdict["note"].split()[-1].partition("=")
    web = edit(app()[0], {"metadata": {"annotations": {key: value}}})
    assert rolled(run(*agents(), web, deny).cases) == ["shop/web"]
    for later in (
        policy("CUSTOM", {}, name="login"),
        policy("DENY", {"to": [{"operation": {"paths": ["/b"]}}]}),
    ):
        assert rolled(run(*agents(), web, deny, later).cases) == []


def test_revisions_says_what_holds_a_move(meshhooks, tmp_path):
    objects = [*mesh(), *agents(), *app(), policy("DENY", ADMIN)]
    (file := tmp_path / "dump.json").write_text("\n".join(map(json.dumps, objects)))
    (config := tmp_path / "settings.json").write_text(json.dumps({"proxies": OWN}))
    output = meshhooks("revisions", file, "--config", config)[1]
    assert "skipped: the verdict on its move is `opens`" in output


class Without(Files):
    """A source that lacks EnvoyFilters, as a kind or as a right."""

    is_installed = True

    def served(self, api_version, kind):
        return self.is_installed or kind != "EnvoyFilter"

    def covers(self, binding):
        return True

    def records(self, binding):
        if binding.kind == "EnvoyFilter":
            raise ApiError(403, "forbidden")
        return super().records(binding)


@pytest.mark.parametrize(("is_installed", "verdict"), [(True, "unknown"), (False, "nothing found")])
def test_a_forbidden_kind_holds_the_move_and_a_missing_one_does_not(is_installed, verdict):
    stale = app("till")
    stale[0] = edit(stale[0], {"metadata": {"labels": {"meshhooks.dev/refresh-proxies": "true"}}})
    stale[-1]["spec"]["containers"][-1]["image"] = "localhost/proxyv2:1.29.4"
    source = Without([*mesh(), *agents(), *app(), *stale])
    source.is_installed = is_installed
    settings = {"proxies": OWN | {"maxRollouts": 2}}
    [seen] = preview.of([HOOK], source, settings, clock.now(NOW))
    assert set(rolled(seen.cases)) == ({"till/web"} if is_installed else {"shop/web", "till/web"})

    inspector, said = Inspector(HOOK, source, Loader().defaults(), clock.now(NOW)), []
    inspector.report = lambda _, verdicts, notes: said.extend(verdicts)
    moves.COMMAND.run(inspector, Namespace())
    assert {each.kind.title for each in said} == {verdict}


def test_with_the_setting_off_no_policy_is_watched():
    assert [each for each in HOOK.bindings(HOOK.settings({})) if "Polic" in each.kind] == []


def test_no_other_roll_takes_a_sidecar_from_a_workload_that_is_half_in_ambient():
    web, replica_set, stale = app("till")
    web = edit(web, {"metadata": {"labels": {"meshhooks.dev/refresh-proxies": "true"}}})
    stale["spec"]["containers"][-1]["image"] = "localhost/proxyv2:1.29.4"
    labels = {"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "ambient"}
    new = edit(app("till", mode="ambient")[-1], {"metadata": {"name": "new", "labels": labels}})
    assert rolled(Run(HOOK, [*mesh(), web, replica_set, stale], OWN).cases) == ["till/web"]
    assert rolled(Run(HOOK, [*mesh(), web, replica_set, stale, new], OWN).cases) == []


def moving():
    story = Upgrade("ad")
    story.move_tag("ambient")
    story.run()
    return story


def test_the_waves_move_in_order():
    story = moving()
    story.finish()
    assert [story.apps[name].pods[0].revision for name in "ad"] == ["ambient", "blue"]
    story.rest()


def test_pods_that_are_not_enrolled_halt_the_upgrade_and_are_not_called_done():
    story = moving()
    story.stop_the_agent()
    story.finish()
    story.start_the_agent()
    story.soak()
    last = story.run()
    assert "had a pod that was not enrolled" in last.message("SoakFailed")
    assert {"RolloutUnderWay", "UpgradeHalted"} <= set(last.reasons)
    story.rest()


def test_an_agent_that_stops_unseen_stops_the_roll():
    story = Upgrade("a")
    story.lag("DaemonSet")
    story.stop_the_agent()
    story.move_tag("ambient")
    assert rolled(story.run().cases) == []
