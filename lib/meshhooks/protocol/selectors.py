"""Label selectors, evaluated as the API server evaluates them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from meshhooks.protocol.objects import Json


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, labels: Mapping[str, object]) -> bool:
        match self.operator:
            case "In":
                return labels.get(self.key) in self.values
            case "NotIn":
                return labels.get(self.key) not in self.values
            case "Exists":
                return self.key in labels
            case "DoesNotExist":
                return self.key not in labels
        return False

    def __str__(self) -> str:
        """As in `kubectl get -l`."""
        if self.operator in ("Exists", "DoesNotExist"):
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


Selector = tuple[Requirement, ...]


def parse(selector: Json) -> Selector:
    """From `matchLabels` and `matchExpressions`."""
    exact = [
        Requirement(key, "In", (value,))
        for key, value in (selector.get("matchLabels") or {}).items()
    ]
    expressions = [
        Requirement(item["key"], item["operator"], tuple(item.get("values") or ()))
        for item in selector.get("matchExpressions") or ()
    ]
    return (*exact, *expressions)


def from_text(text: str) -> Selector:
    """Read a selector as `kubectl get -l` takes it. It may raise a ValueError."""
    return tuple(_from_term(term.strip()) for term in re.split(r",(?![^()]*\))", text))


def _from_term(term: str) -> Requirement:
    if found := re.fullmatch(r"(!?)\s*([\w./-]+)", term):
        return Requirement(found[2], "DoesNotExist" if found[1] else "Exists")
    if found := re.fullmatch(r"([\w./-]+)\s*(==?|!=)\s*([\w.-]*)", term):
        return Requirement(found[1], "NotIn" if found[2] == "!=" else "In", (found[3],))
    if found := re.fullmatch(r"([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)", term):
        values = tuple(value.strip() for value in found[3].split(","))
        return Requirement(found[1], "In" if found[2] == "in" else "NotIn", values)
    raise ValueError(f"{term!r} is not KEY, !KEY, KEY=VALUE, KEY!=VALUE or KEY in (A,B)")


def matches(selector: Selector, labels: Mapping[str, object]) -> bool:
    return all(requirement.holds(labels) for requirement in selector)
