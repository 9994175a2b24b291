"""What a feature is given, and how it says what it wants."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from meshhooks import Case
from meshhooks.packages.gateways import Gateway, Gateways
from meshhooks.packages.inventory import Inventory, owns
from meshhooks.packages.model import ROUTE_KINDS, Child, Claim, Package
from meshhooks.packages.settings import Settings
from meshhooks.provisional import KEY, Json

if TYPE_CHECKING:
    from meshhooks.packages.gateway_api.parents import Parents
    from meshhooks.packages.policies.book import Book
    from meshhooks.packages.resolution import References

ROUTES, POLICIES, MONITORS = "routes", "policies", "monitors"

Grant = Literal[
    "owner",
    "guest",  # another has the host, and shares it
    "lost",  # it may not have the host, so its object goes
    "withheld",  # its object is left as it is, present or not
]


class Route(NamedTuple):
    """The entries of a Package that have one gateway and host."""

    gateway: Gateway
    host: str
    entries: list[Json]


class Want(NamedTuple):
    """One object that a Package asks for."""

    key: str  # tells it from the feature's other objects, whatever the settings are
    spec: Json
    names: Callable[[], list[str]]  # a new object takes the first
    route: Route | None = None
    claim: Claim | None = None  # what no other Package may have too
    grant: Grant = "owner"
    observed: Child | None = None
    stage: int = 0
    labels: Mapping[str, str] | None = None

    def served_by(self, child: Child | None) -> "Want":
        """Pair it with an object. `_replace` would take four times as long, for every child."""
        key, spec, names, route, claim, grant, _, stage, labels = self
        return Want(key, spec, names, route, claim, grant, child, stage, labels)


class Part(NamedTuple):
    """A Package's children of one kind."""

    feature: str
    api_version: str
    kind: str
    wants: list[Want]
    unmatched: list[Child]
    is_urgent: Callable[[Package, Child], bool]  # whether an unmatched one may not wait for a stage


class Faults(NamedTuple):
    """What is wrong with the sections that only some features read."""

    policies: str = ""
    monitors: str = ""


class Context(NamedTuple):
    case: Case
    package: Package
    gateways: Gateways
    earlier: Mapping[str, Part]  # by kind
    inventory: Inventory
    book: "Book"
    faults: Faults
    parents: "Parents"
    references: "References"


# The wants, each with the object that is there for it, and the Package's other objects.
Matches = tuple[list[Want], list[Child]]


def match_by_key(context: Context, wants: list[Want], candidates: list[Child]) -> Matches:
    """Pair each want with the Package's own object of its key."""
    own = [child for child in candidates if child.marked and owns(context.package, child)]
    by_key = {child.annotation(KEY): child for child in own}
    matched = [want.served_by(by_key.get(want.key)) for want in wants]
    used = {want.observed.name for want in matched if want.observed}
    return matched, [child for child in own if child.name not in used]


class Feature(NamedTuple):
    """One kind of child. Those that share a `name` go through their stages together."""

    name: str
    api_version: str
    kind: str
    snapshot: str
    # None means that this part of the Package is invalid, and keeps what it has.
    wants: Callable[[Context], list[Want] | None]
    match: Callable[[Context, list[Want], list[Child]], Matches] = match_by_key
    older_versions: tuple[str, ...] = ()
    # While it is off, it is only asked to clear away what it once wrote.
    is_on: Callable[[Settings], bool] = lambda _: True
    is_urgent: Callable[[Package, Child], bool] = lambda *_: False  # to delete
    foreign_jq: str = ""  # a file with what it needs to know of objects that are not ours
    # Revises a want whose host turns out to be another's, given the others' objects for it.
    as_guest: Callable[[Context, Want, list[Child]], Want] | None = None


def route_wants(parts: Mapping[str, Part]) -> list[Want]:
    """List the wants for routes. A host that both APIs serve has two."""
    wants = []
    for kind in ROUTE_KINDS:
        if kind in parts:
            wants += parts[kind].wants
    return wants


def mark_of(feature: str) -> str:
    """Give the value of `meshhooks.dev/feature`. Routes were first, and so have none."""
    return "" if feature == ROUTES else feature
