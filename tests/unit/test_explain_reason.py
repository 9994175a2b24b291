"""`meshhooks explain reason/NAME`."""

import json

from meshhooks import CommonReason
from meshhooks.previews.hooks import HOOKS


def test_it_gives_the_meaning_and_the_fix_with_no_cluster(meshhooks):
    assert meshhooks("explain", "reason/paused") == (
        0,
        "Paused (warning), from any hook\n"
        "  A pause switch names this hook, so it does nothing.\n"
        "  Fix: Delete the ConfigMap to resume.\n",
        "",
    )


def test_it_knows_the_reasons_of_every_hook(meshhooks):
    for hook in HOOKS.values():
        reason = next(iter(hook.reasons))
        _, output, _ = meshhooks("explain", f"reason/{reason.name}", "-o", "json")
        [found] = json.loads(output)["reasons"]
        assert found == {
            "reason": reason.name,
            "hook": hook.name,
            "severity": reason.severity,
            "meaning": reason.meaning,
            "fix": reason.fix,
        }


def test_every_error_and_warning_has_a_fix_to_give():
    declared = [*CommonReason, *(reason for hook in HOOKS.values() for reason in hook.reasons)]
    assert [each.name for each in declared if each.severity != "info" and not each.fix] == []


def test_a_typo_gets_the_nearest_reason(meshhooks):
    status, _, errors = meshhooks("explain", "reason/HostConflicts")
    assert (status, "did you mean HostConflict?" in errors) == (2, True)
