"""Who may reach a Package's pods, and what they may reach: see docs/concepts/policies.md.

connections, layers (how each kind of policy writes one), surroundings (what all Packages share)
-> requested (a Package's connections) -> stored, objects (one for each selector)
-> namespace (hazards, tunnel, leftovers) -> changes (what is written now) -> member (its status)

waypoints (who uses which) -> detours (the connections there) -> at_waypoint (their objects)
-> passage (a namespace's, in order with those of its pods)
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from meshhooks import Plan, Ref
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import POLICY_KINDS, Child, Package
from meshhooks.packages.outcome import Outcome
from meshhooks.packages.policies.hazards import Hazards
from meshhooks.packages.policies.member import CONDITION, Member
from meshhooks.packages.policies.namespace import Namespace
from meshhooks.packages.policies.stored import is_allow_all
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.routes import Routes
from meshhooks.packages.routes.model import OpenDestinations
from meshhooks.packages.spec import Subject

__all__ = ["Policies", "desired", "own"]


class Policies(NamedTuple):
    """One Package's."""

    outcome: Outcome
    admits: OpenDestinations


_NONE = Policies(Outcome(CONDITION, POLICY_KINDS, None), None)


def own(package: Package, cluster: Cluster) -> list[Child]:
    """List a Package's policies."""
    return [c for c in cluster.inventory.own(package, POLICY_KINDS) if not is_allow_all(c)]


def desired(
    subjects: Sequence[Subject], routes: Mapping[Ref, Routes], cluster: Cluster, plan: Plan
) -> dict[Ref, Policies]:
    """Decide namespace by namespace. The Packages of one on which that fails get no result."""
    around = Surroundings(cluster)
    hazards = Hazards(around)
    having = (c.namespace for k in POLICY_KINDS for c in cluster.inventory.by_kind[k] if c.marked)
    by_namespace: dict[str, list[Subject]] = {name: [] for name in having}
    for subject in subjects:
        package = subject.package
        if cluster.has_policies(package.namespace) or package.has_condition(CONDITION):
            by_namespace.setdefault(package.namespace, [])
    found: dict[Ref, Policies] = {}
    for subject in subjects:
        if subject.package.namespace in by_namespace:
            by_namespace[subject.package.namespace].append(subject)
        else:
            found[subject.package.ref] = _NONE

    every: list[Member] = []
    for name, here in by_namespace.items():
        try:
            members = [Member(each, routes.get(each.package.ref), around) for each in here]
            namespace = Namespace(name, members, around, hazards)
            namespace.decide(plan)
            for each in members:
                found[each.package.ref] = Policies(each.outcome(namespace.obstacles), each.admitted)
            every += members
        except Exception as error:  # no other namespace may suffer for it
            cases = [subject.case for subject in here]
            for case in cases or [plan.about(Ref("v1", "Namespace", "", name))]:
                case.fail(error)
    if around.settings["enabled"]:
        plan.for_previews.append(partial(_warn, every))
    return found


def _warn(members: Sequence[Member]) -> None:
    from meshhooks.packages.policies import wording

    wording.warn_of_unadmitted(members)
