"""A graph as Mermaid, kept within what GitHub draws: 500 edges and 50,000 characters."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from meshhooks.protocol.objects import printable
from meshhooks.traffic.changes import Change, End

_READABLE, _MOST_EDGES, _MOST_CHARACTERS, _LONGEST_LABEL = 150, 480, 48_000, 300
_SHAPES = {"host": '(["{}"])', "": '{{{{"{}"}}}}', "Namespace": '[["{}"]]', "Service": '[/"{}"/]'}
_COLOURS = {"green": ("opened", "gained"), "red": ("closed", "lost", "blocked")}
# Mermaid also finds Markdown's links and lists, and its own `direction`, in a quoted label.
_SYNTAX = re.compile(r"[^A-Za-z0-9 ./,-]|(?<=www)\.|(?<=direction) |\.(?= |$)|^[- ]", re.IGNORECASE)


class Edge(NamedTuple):
    tail: End
    head: End
    label: str
    word: str = ""  # what happens to it
    is_unsure: bool = False


def of_changes(changes: Sequence[Change]) -> list[str]:
    return draw([Edge(c.caller, c.callee, c.what, c.word, bool(c.depends_on)) for c in changes])


def fenced(lines: Sequence[str]) -> list[str]:
    return ["```mermaid", *lines, "```"]


def draw(edges: Sequence[Edge], nodes: Collection[End] = (), namespace: str = "") -> list[str]:
    """Draw as much as can be read. A `namespace` that was asked for is the last to be folded."""
    edges, most = list(dict.fromkeys(edges)), _MOST_EDGES if namespace else _READABLE
    if max(len(edges), len(nodes)) <= most and _fits(lines := _lines(edges, nodes, "")):
        return lines
    if namespace:
        few, ends = _folded(edges, nodes, namespace)
        note = "Too large to draw whole, so the other namespaces are folded."
        if len(few) <= most and _fits(lines := _lines(few, ends, note)):
            return lines
    few, ends = _folded(edges, nodes, None)
    note = "Too large to draw whole, so it is folded to namespaces."
    note += "" if namespace else " Narrow it with -n."
    if len(few) <= _MOST_EDGES and _fits(lines := _lines(few, ends, note)):
        return lines
    # Those of the whole cluster say the least, so they are the first to go.
    few.sort(key=lambda each: not (each.tail.namespace and each.head.namespace))
    count = min(len(few), _MOST_EDGES)
    while True:
        cut = f"{note} Only {count:,} of its {len(few):,} arrows are drawn, with their ends."
        if _fits(lines := _lines(few[:count], (), cut)):
            return lines
        count = count * 9 // 10


def _fits(lines: Sequence[str]) -> bool:
    return sum(len(each) + 1 for each in lines) <= _MOST_CHARACTERS


def _folded(
    edges: Sequence[Edge], nodes: Iterable[End], kept: str | None
) -> tuple[list[Edge], list[End]]:
    def fold(end: End) -> End:
        if end.kind == "host":
            return end if kept else End("host", "", "hosts")
        return end if end.namespace in ("", kept) else End("Namespace", "", end.namespace)

    alike: dict[Edge, Counter[str]] = defaultdict(Counter)
    for each in edges:
        alike[each._replace(tail=fold(each.tail), head=fold(each.head), label="")][each.label] += 1
    few = [
        edge._replace(
            label=f"{labels.total():,} connections" if labels.total() > 1 else min(labels)
        )
        for edge, labels in alike.items()
    ]
    return few, list(map(fold, nodes))


def _lines(edges: Sequence[Edge], nodes: Iterable[End], note: str) -> list[str]:
    ends = sorted({*nodes, *(end for each in edges for end in each[:2])})
    ids = {end: f"n{index}" for index, end in enumerate(ends)}
    homes: dict[str, list[str]] = defaultdict(list)
    for end in ends:
        shape = _SHAPES.get(end.kind, '["{}"]')
        homes[end.namespace].append(f"  {ids[end]}{shape.format(_text(end.name))}")
    lines = ["flowchart LR", *([f'  note>"{note}"]'] if note else []), *homes.pop("", ())]
    for index, (namespace, own) in enumerate(sorted(homes.items())):
        lines += [f'  subgraph s{index}["{_text(namespace)}"]', *(f"  {e}" for e in own), "  end"]
    for each in edges:
        label = " ".join(filter(None, [each.word, each.label]))
        arrow, label = ("-.->", f"{label}, depends on") if each.is_unsure else ("-->", label)
        lines.append(f'  {ids[each.tail]} {arrow}|"{_text(label)}"| {ids[each.head]}')
    for colour, words in _COLOURS.items():
        if places := [str(index) for index, each in enumerate(edges) if each.word in words]:
            lines.append(f"  linkStyle {','.join(places)} stroke:{colour}")
    return lines


def _text(text: str) -> str:
    text = printable(text) or " "
    text = text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}…"
    return _SYNTAX.sub(lambda found: f"#{ord(found[0])};", text)
