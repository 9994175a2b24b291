"""Which objects are a Package's own, and which of them fills which slot."""

from collections.abc import Callable

from meshhooks.engine.plan import Case
from meshhooks.packages.desired import Slot
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.model import (
    GENERATION_LABEL,
    MARK_LABEL,
    SERVES,
    SERVICE_ENTRY,
    TAKE_OVER,
    Live,
    Package,
)
from meshhooks.protocol.objects import dig


def owns(package: Package, live: Live) -> bool:
    """By UID. A manifest has none yet, so it stands for the Package of its name."""
    return live.packageUid == package.uid if package.uid else live.packageName == package.name


def is_ours(package: Package, live: Live, gateways: Gateways) -> bool:
    """UDS Core's egress ServiceEntries have the same owner, but point at no ingress gateway."""
    if not owns(package, live):
        return False
    if live.marked or live.kind != SERVICE_ENTRY:
        return True
    endpoints = live.spec.get("endpoints")
    return isinstance(endpoints, list) and any(
        gateways.is_ingress(str(dig(e, "address"))) for e in endpoints
    )


def is_ahead(package: Package, live: Live) -> bool:
    """It was written for a later generation than the one in the Package snapshot."""
    written = live.label(GENERATION_LABEL)
    return (
        bool(package.generation) and written.isdecimal() and int(written[:18]) > package.generation
    )


def fill(
    case: Case, package: Package, slots: list[Slot], candidates: list[Live], gateways: Gateways
) -> list[Live]:
    """Sets each slot's `live`, and returns the Package's objects that fill none."""
    spare = [live for live in candidates if is_ours(package, live, gateways)]
    _pair(slots, spare, lambda slot, live: live.marked and live.annotation(SERVES) == slot.serves)
    if len(spare) + sum(slot.live is not None for slot in slots) < len(candidates):
        spare += _offered(
            case, package, slots, [live for live in candidates if not live.packageName]
        )
    _pair(slots, spare, lambda slot, live: live.claims == [slot.claim])
    _pair(slots, spare, lambda slot, live: _is_namesake(slot, live) and not is_ahead(package, live))
    for slot in slots:
        if slot.live is None:
            _refuse_other_domain(case, slot, spare)
    return spare


def _pair(slots: list[Slot], spare: list[Live], fits: Callable[[Slot, Live], bool]) -> None:
    for slot in slots:
        if slot.live is None and (found := [live for live in spare if fits(slot, live)]):
            slot.live = (
                found[0]
                if len(found) == 1
                else min(found, key=lambda live: _preference(slot, live))
            )
            spare.remove(slot.live)


def _preference(slot: Slot, live: Live) -> tuple[bool, ...]:
    return live.claims != [slot.claim], not live.packageName, live.name != slot.names[0]


def _is_namesake(slot: Slot, live: Live) -> bool:
    """An object that is no longer wanted is changed in place, but adoption never changes a host."""
    return (live.marked or live.hosts == [slot.host]) and live.name == slot.names[0]


def _offered(case: Case, package: Package, slots: list[Slot], ownerless: list[Live]) -> list[Live]:
    """Those that their author hands over, and our own whose owner reference was removed."""
    found = []
    for live in ownerless:
        overlapping = [slot for slot in slots if slot.claim in live.claims]
        if live.annotation(TAKE_OVER) != package.name:
            # A copy has the mark too, so this counts only for an empty slot whose host or name it
            # has.
            stripped = package.uid and live.label(MARK_LABEL) == package.uid
            empty = (slot for slot in slots if slot.live is None)
            if stripped and any(
                live.claims == [slot.claim] or _is_namesake(slot, live) for slot in empty
            ):
                found.append(live)
        elif len(live.claims) == 1 and overlapping:
            found.append(live)
        elif overlapping:
            message = (
                f"{live.ref} serves other hosts or gateways too, "
                "which would lose their traffic. Split it first."
            )
            case.find("error", "TakeOverRefused", message)
            for slot in overlapping:
                slot.withheld = slot.withheld or slot.live is None
    return found


def _refuse_other_domain(case: Case, slot: Slot, spare: list[Live]) -> None:
    start = "" if slot.entries[0]["host"] == "." else slot.entries[0]["host"].lower() + "."
    for live in spare:
        if (
            not live.marked
            and live.name in slot.names
            and live.hosts[:1]
            and live.hosts[0].startswith(start)
        ):
            slot.withheld = True
            message = (
                f"{live.ref} serves {live.hosts[0]}, but the settings give {slot.host}, "
                "so it is not adopted. "
                "Set packages.domain and packages.adminDomain to what UDS Core used."
            )
            case.find("error", "DomainMismatch", message)
