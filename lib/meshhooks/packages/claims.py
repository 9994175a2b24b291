"""One host, one owner: who serves each gateway and host when several want to."""

from collections.abc import Iterator, Mapping, Sequence

from meshhooks.engine.plan import Case
from meshhooks.packages.desired import Slot
from meshhooks.packages.matching import owns
from meshhooks.packages.model import (
    GUEST,
    SERVES,
    SERVICE_ENTRY,
    SHARE_WITH,
    TAKE_OVER,
    Claim,
    Live,
    Package,
)
from meshhooks.protocol.objects import Ref

_SERVING, _SERVED_BEFORE, _GUEST, _NEW = range(4)


def settle(
    wishes: Sequence[tuple[Case, Slot]], objects: Sequence[Live], packages: Mapping[str, Package]
) -> None:
    """Mark the slots of one kind as lost or as guests.

    `wishes` come oldest Package first; `packages` are by UID.
    """
    contenders: dict[Claim, list[tuple[Case, Slot]]] = {}
    for case, slot in wishes:
        if not slot.withheld:
            contenders.setdefault(slot.claim, []).append((case, slot))
    present: dict[Claim, list[Live]] = {}
    for live in objects:
        # A ServiceEntry that the mesh cannot see takes nothing from it.
        for claim in live.claims if live.exported or live.kind != SERVICE_ENTRY else ():
            present.setdefault(claim, []).append(live)

    for claim, rivals in contenders.items():
        there = present.get(claim, [])
        if len(rivals) == 1 and all(live is rivals[0][1].live for live in there):
            continue
        others = [
            o
            for o in there
            if not any(o is slot.live or owns(slot.package, o) for _, slot in rivals)
        ]
        _decide(sorted(rivals, key=lambda rival: _standing(rival[1])), others, packages)
    _warn_of_wildcards(contenders, present)


def _standing(slot: Slot) -> int:
    live = slot.live
    if slot.guest or (live and live.annotation(GUEST)):
        return _GUEST
    if live and live.claims == [slot.claim]:
        return _SERVING
    # A deleted object, or a changed domain, does not hand the host to whoever waits for it.
    known = slot.host in slot.package.status["endpoints"] or (
        live and live.annotation(SERVES) == slot.serves
    )
    return _SERVED_BEFORE if known else _NEW


def _decide(
    rivals: list[tuple[Case, Slot]], others: list[Live], packages: Mapping[str, Package]
) -> None:
    holder: Package | None = None
    for case, slot in rivals:
        hosts = list(_hosts(case, slot, others, packages))
        if holder:
            hosts.append((str(holder.ref), _shares(holder, slot.package.ref)))
        refuser = next((name for name, shares in hosts if not shares), None)
        if not hosts:
            holder = slot.package
        elif refuser and not (slot.kind == SERVICE_ENTRY and slot.guest):
            slot.lost = True
            fix = (
                "Use another host, or ask its owner to annotate it "
                f"{SHARE_WITH}={slot.package.namespace}."
            )
            case.find("error", "HostConflict", f"{refuser} already has {slot}. {fix}")
        elif slot.kind == SERVICE_ENTRY:
            slot.lost = True  # one is enough for those who share a host
        else:
            slot.guest = True


def _hosts(
    case: Case, slot: Slot, others: list[Live], packages: Mapping[str, Package]
) -> Iterator[tuple[str, bool]]:
    """The owners that come before this slot, and whether each shares.

    Only those that are not competing count.
    """
    package = slot.package
    for live in others:
        owner = packages.get(live.packageUid)
        shares = _shares(owner or live, package.ref)
        if live.namespace == package.namespace and live.packageName in ("", package.name):
            # Hand-written beside it, or left by an earlier Package of this name and about to be
            # collected.
            if not live.packageName and live.kind != SERVICE_ENTRY:
                fix = f"Annotate it {TAKE_OVER}={package.name} to replace it, or delete it."
                case.find(
                    "warning",
                    "HostAlsoRouted",
                    f"{live.ref} also routes {slot}, in no fixed order. {fix}",
                )
        elif _standing(slot) != _SERVING:
            yield str(owner.ref if owner else live.ref), shares
        elif not (shares or live.annotation(GUEST) or _shares(package, live.ref)):
            case.find(
                "warning",
                "HostContested",
                f"{live.ref} also has {slot}. Ask its owner to remove it.",
            )


def _shares(host: Package | Live, guest: Ref) -> bool:
    invited = (host.annotations or {}).get(SHARE_WITH, "").replace(",", " ").split()
    return any(name in invited for name in ("*", guest.namespace, guest.path))


def _warn_of_wildcards(
    contenders: Mapping[Claim, list[tuple[Case, Slot]]], present: Mapping[Claim, list[Live]]
) -> None:
    wildcards: dict[Claim, tuple[str, str]] = {}  # the namespace and the Package that have each
    for claim, rivals in contenders.items():
        if claim[1].startswith("*"):
            wildcards[claim] = rivals[0][1].package.namespace, rivals[0][1].package.name
    for claim, there in present.items():
        if claim[1].startswith("*"):
            wildcards[claim] = there[0].namespace, there[0].packageName
    for (gateway, host), rivals in contenders.items() if wildcards else ():
        labels = host.split(".")
        for wildcard in (".".join(["*", *labels[depth:]]) for depth in range(1, len(labels) + 1)):
            owner = wildcards.get((gateway, wildcard)) if gateway and wildcard != host else None
            for case, slot in rivals:
                if owner and not slot.lost and owner != (slot.package.namespace, slot.package.name):
                    message = (
                        f"{slot} takes requests from {wildcard}, "
                        f"which the namespace {owner[0]} serves."
                    )
                    case.find(
                        "warning", "HostUnderWildcard", f"{message} Check that this is meant."
                    )
