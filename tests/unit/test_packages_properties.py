import re

from hypothesis import given, settings
from hypothesis import strategies as st

from meshhooks.packages import HOOK
from tests.strategies import EXPOSE
from tests.unit.harness import Run
from tests.unit.packages import exposing, of_kind, ready, settled, stored_package

KINDS = ("VirtualService", "ServiceEntry")


def identities(objects):
    """Each object's name, by what it serves."""
    return [
        (
            (item["kind"], str(item["spec"].get("gateways")), item["spec"]["hosts"][0]),
            item["metadata"]["name"],
        )
        for item in objects
        if item["kind"] in KINDS
    ]


@given(EXPOSE, EXPOSE)
def test_names_are_valid_and_unique_and_each_identity_has_one_owner(first, second):
    objects = settled([stored_package(*first, name="1"), stored_package(*second, name="2")]).objects
    assert len(dict(identities(objects))) == len(identities(objects))
    assert len({(identity[0], name) for identity, name in identities(objects)}) == len(
        identities(objects)
    )
    assert all(
        re.fullmatch("[a-z0-9]([-a-z0-9]{0,251}[a-z0-9])?", name) for _, name in identities(objects)
    )
    assert ready(objects)["phase"] == "Ready"


@given(EXPOSE.flatmap(lambda entries: st.tuples(st.just(entries), st.permutations(entries))))
def test_reordering_entries_renames_nothing(orders):
    before = settled([stored_package(*orders[0])]).objects
    assert identities(settled(exposing(before, *orders[1])).objects) == identities(before)


@given(EXPOSE, EXPOSE)
def test_after_a_plan_only_orphans_and_the_status_are_left_and_history_leaves_no_trace(
    first, second
):
    run = Run(HOOK, exposing(settled([stored_package(*first)]).objects, *second))
    follow_up = Run(HOOK, run.after())
    assert all(
        each["operation"] == "DeleteInBackground" or each.get("subresource")
        for each in follow_up.operations
    )

    def specs(objects):
        return sorted(str(item["spec"]) for kind in KINDS for item in of_kind(objects, kind))

    assert specs(settled(run.after()).objects) == specs(settled([stored_package(*second)]).objects)


@settings(max_examples=60)
@given(EXPOSE, EXPOSE, st.sampled_from(["Package", *KINDS]))
def test_with_any_one_snapshot_lagging_nothing_wanted_is_deleted(first, second, lagging):
    history = [settled([stored_package(*first)]).objects]
    history.append(exposing(history[0], *second))
    history += [run.after() for run in settled(history[-1]).runs]
    wanted = {item["metadata"]["uid"] for item in history[-1]}

    for now, fresh in enumerate(history[1:], 1):
        for old in history[:now]:
            view = [*of_kind(old, lagging), *(item for item in fresh if item["kind"] != lagging)]
            doomed = {
                write.destroys.uid
                for case in Run(HOOK, view).cases
                for write in case.writes
                if write.destroys
            }
            assert not doomed & wanted
