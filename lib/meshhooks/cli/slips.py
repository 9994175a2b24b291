"""Slips in a manifest that kubectl would refuse.

They would otherwise change a plan in silence.
"""

import unicodedata
from functools import cache

from meshhooks.cli.hooks import HOOKS
from meshhooks.engine import settings
from meshhooks.protocol.objects import Json, dig


def find(manifest: Json) -> str:
    """The cause and the fix, or nothing. Only the kinds that a hook cannot do without matter."""
    kind, name = (
        manifest["kind"],
        dig(manifest, "metadata", "name") or dig(manifest, "metadata", "generateName"),
    )
    if not (meant := _watched_kind(kind)):
        return ""
    if kind != meant:
        return f"there is no kind {kind!r}; write {meant}"
    if not name:
        return f"this {kind} needs metadata.name"
    numbers = {
        "generation": dig(manifest, "metadata", "generation"),
        "replicas": dig(manifest, "spec", "replicas"),
    }
    statuses = dig(manifest, "status", "containerStatuses")
    for status in statuses if isinstance(statuses, list) else ():
        numbers["exitCode"] = dig(status, "state", "terminated", "exitCode") or numbers.get(
            "exitCode"
        )
    quoted = next((key for key, value in numbers.items() if isinstance(value, str)), None)
    return f"{kind} {name} has text for `{quoted}`; write a number with no quotes" if quoted else ""


@cache
def _watched_kind(spelling: str) -> str | None:
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", spelling))).lower()
    kinds = (
        binding.kind
        for hook in HOOKS.values()
        for binding in hook.bindings(settings.section({}, hook.section))
        if not binding.skippable  # other groups have a Gateway and a Service too
    )
    return next((kind for kind in kinds if kind.lower() == letters), None)
