"""Selectors by the labels that they match and the reverse, so that no pod meets every policy."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from meshhooks import Json, selectors
from meshhooks.proxies.ambient.model import Member

Item = TypeVar("Item")
_Words = tuple[str, ...]


def exact(selector: selectors.Selector) -> dict[str, str]:
    """Give the labels that a selector fixes."""
    return {key: values[0] for key, how, values in selector if how == "In" and len(values) == 1}


class BySelector(Generic[Item]):
    def __init__(self) -> None:
        # By namespace, then by the keys that a selector fixes, then by their values.
        self._items: dict[str, dict[_Words, dict[_Words, list[tuple[selectors.Selector, Item]]]]]
        self._items = {}

    def add(self, namespace: str, selector: selectors.Selector, item: Item) -> None:
        fixed = dict(sorted(exact(selector).items()))
        by_values = self._items.setdefault(namespace, {}).setdefault(tuple(fixed), {})
        by_values.setdefault(tuple(fixed.values()), []).append((selector, item))

    def find(self, namespaces: Iterable[str], labels: Mapping[str, str]) -> Iterator[Item]:
        for namespace in dict.fromkeys(namespaces):
            for keys, by_values in self._items.get(namespace, {}).items():
                for selector, item in by_values.get(tuple(labels.get(k, "") for k in keys), ()):
                    if selectors.matches(selector, labels):
                        yield item


def by_selector(records: Iterable[Json]) -> BySelector[Json]:
    """Index the records whose `selector` is a map of labels, or is unset and so for all pods."""
    found: BySelector[Json] = BySelector()
    for record in records:
        if not record.get("targets"):
            labels = record["selector"] if isinstance(record["selector"], dict) else {}
            found.add(record["namespace"], selectors.parse({"matchLabels": labels}), record)
    return found


class ByLabel:
    def __init__(self, members: Iterable[Member]):
        self.all = list(members)
        self._with: dict[tuple[str, str], list[Member]] = {}
        for member in self.all:
            for label in member.labels.items():
                self._with.setdefault(label, []).append(member)

    def matching(self, selector: selectors.Selector) -> Iterator[Member]:
        lists = (self._with.get(label, []) for label in exact(selector).items())
        fewest = min(lists, key=len, default=self.all)
        return (each for each in fewest if selectors.matches(selector, each.labels))
