"""What the two layers of policy have in common: objects that select pods, and hold rules."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from meshhooks import Json
from meshhooks.packages.model import Child
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.spec import Direction, Labels


class Rule(NamedTuple):
    direction: Direction
    body: Json


class Layer(Protocol):
    """A pod that none of its objects selects is open. Any other gets the rules of those that do."""

    kind: str

    def name(self, package: str, pods: Labels) -> str:
        """Name a Package's object for a selector."""

    def rule(self, connection: Connection, namespace: str) -> Rule | None:
        """Write a connection, if this layer has a say in it."""

    def connection(self, rule: Rule, pods: Labels, namespace: str) -> Connection:
        """Read a rule back, as far as this layer tells its peers apart."""

    def spec(self, pods: Labels, rules: Sequence[Rule], observed: Child | None) -> Json:
        """Write an object that gives these pods these rules, and nothing else."""

    def with_rules(self, spec: Json, rules: Sequence[Rule]) -> Json:
        """Replace an object's rules, but only in the directions in which it binds."""

    def rules_in(self, spec: Json) -> list[Rule]: ...

    def pods_in(self, spec: Json) -> Labels: ...
