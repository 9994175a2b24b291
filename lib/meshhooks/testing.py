"""For the tests of a hook: objects in, decisions out, through its real selectors and filters."""

import sys
from collections.abc import Iterable
from os import PathLike

from meshhooks.engine import clock
from meshhooks.engine.hook import Hook
from meshhooks.engine.settings import checked
from meshhooks.previews import manifests, preview
from meshhooks.previews.sources import Files
from meshhooks.protocol.objects import Json

__all__ = ["plan"]


def plan(
    hook: Hook,
    objects: Iterable[Json] | str | PathLike[str],
    *,
    now: str,
    settings: Json | None = None,
) -> Json:
    """One run's operations, stops and findings, for these objects or this file or folder."""
    found = objects
    if isinstance(found, str | PathLike):
        found, _, notices = manifests.read([str(found)], "default")
        for notice in notices:
            print(f"warning: {notice.message}", file=sys.stderr)
    return preview.as_json(
        preview.of([hook], Files(found), checked(settings or {}, "settings"), clock.now(now))
    )
