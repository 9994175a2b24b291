"""The writes that take one layer out of a namespace, with no connection lost on the way.

They go by the stored objects alone, so an invalid Package loses its policies too.
"""

from collections.abc import Sequence

from meshhooks import Ref, children
from meshhooks.packages.outcome import Removal, Write
from meshhooks.packages.policies.changes import Changes
from meshhooks.packages.policies.layer import Layer, Rule
from meshhooks.packages.policies.objects import rewritten
from meshhooks.packages.policies.stored import Stored
from meshhooks.packages.spec import Labels


def of(every: Sequence[Stored], layer: Layer) -> dict[Ref, Changes]:
    """Make each object enough for its pods, and then delete them, the widest first."""
    by_selector: dict[Labels, list[Rule]] = {}
    for stored in every:
        for child in stored.own:
            _extend(
                by_selector.setdefault(layer.pods_in(child.spec), []), layer.rules_in(child.spec)
            )

    writes = {stored.package.ref: _completed(stored, by_selector) for stored in every}
    widest = {pods for pods in by_selector if not any(other < pods for other in by_selector)}
    if any(writes.values()):
        widest = set()
    return {
        stored.package.ref: Changes(
            writes[stored.package.ref],
            [Removal(child) for child in stored.own if layer.pods_in(child.spec) in widest],
            is_done=not stored.own,
        )
        for stored in every
    }


def _completed(stored: Stored, by_selector: dict[Labels, list[Rule]]) -> list[Write]:
    layer, writes = stored.layer, []
    for child in stored.own:
        pods, rules = layer.pods_in(child.spec), layer.rules_in(child.spec)
        for other, theirs in by_selector.items():
            if other <= pods:
                _extend(rules, theirs)
        spec = layer.with_rules(child.spec, rules)
        if len(layer.rules_in(spec)) > len(layer.rules_in(child.spec)) and children.spec_differs(
            spec, child
        ):
            writes.append(Write(rewritten(child, spec), child))
    return writes


def _extend(rules: list[Rule], more: Sequence[Rule]) -> None:
    rules += [rule for rule in more if rule not in rules]
