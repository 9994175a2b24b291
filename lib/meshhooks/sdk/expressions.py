"""The JMESPath conditions that users write in settings."""

from collections.abc import Iterator
from typing import Any

Path = tuple[str, ...]

# Only the first child of these nodes sees the node's own input.
_CHAINS = (
    "subexpression",
    "index_expression",
    "projection",
    "value_projection",
    "filter_projection",
    "pipe",
)


class ExpressionError(Exception):
    """A valid expression failed on one object."""


def evaluate(expression: str, value: Any) -> Any:
    import jmespath

    try:
        return jmespath.search(expression, value)
    except (ValueError, TypeError) as error:
        raise ExpressionError(f"`{expression}` failed: {str(error)[:300]}") from None


def holds(expression: str, value: Any) -> bool:
    """JMESPath's own idea of truth, in which zero is true."""
    result = evaluate(expression, value)
    return result is not False and result not in (None, "", [], {})


def check(expression: str) -> None:
    """Raises ValueError. The library itself finds a wrong function only when it calls it."""
    from jmespath.functions import Functions

    table: Any = vars(Functions)["FUNCTION_TABLE"]
    for node in _walk(_tree(expression)):
        if node["type"] != "function_expression":
            continue
        if node["value"] not in table:
            raise ValueError(f"JMESPath has no function {node['value']}()")
        signature, given = table[node["value"]]["signature"], len(node["children"])
        if given < len(signature) or (given > len(signature) and not signature[-1].get("variadic")):
            raise ValueError(f"{node['value']}() takes {len(signature)} argument(s), not {given}")


def paths(*expressions: str) -> list[Path]:
    """The parts of an object that the expressions can read, so that a filter passes only those."""
    return sorted({path for expression in expressions for path, _ in _reads(_tree(expression))})


def _tree(expression: str) -> Any:
    import jmespath

    try:
        return jmespath.compile(expression).parsed
    except ValueError as error:
        raise ValueError(str(error).splitlines()[0].rstrip(":")) from None


def _walk(node: Any) -> Iterator[Any]:
    if isinstance(node, dict):
        yield node
        for child in node["children"]:
            yield from _walk(child)


def _reads(node: Any) -> list[tuple[Path, bool]]:
    """Each path that `node` reads, and whether its value is exactly what `node` returns."""
    kind, children = node["type"], node["children"]
    if kind == "field":
        return [((node["value"],), True)]
    if kind in ("current", "identity"):
        return [((), True)]
    if kind in ("literal", "expref"):
        return []
    if kind not in _CHAINS:
        return [(path, False) for child in children for path, _ in _reads(child)]
    found = _reads(children[0])
    for child in children[1:]:
        leads_on = kind == "subexpression" and child["type"] in ("field", "index_expression")
        if not (leads_on and len(found) == 1 and found[0][1]):
            return [(path, False) for path, _ in found]
        found = [((*found[0][0], *path), exact) for path, exact in _reads(child)]
    return found
