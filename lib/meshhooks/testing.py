"""For the tests of a hook: objects in, decisions out, through its real selectors and filters."""

from collections.abc import Iterable
from os import PathLike

from meshhooks.cli import manifests, preview
from meshhooks.cli.sources import Files
from meshhooks.engine import clock
from meshhooks.engine.hook import Hook
from meshhooks.engine.settings import checked
from meshhooks.protocol.objects import Json

__all__ = ["plan"]


def plan(
    hook: Hook,
    objects: Iterable[Json] | str | PathLike[str],
    *,
    now: str,
    settings: Json | None = None,
) -> Json:
    """What `meshhooks plan -o json` prints, for these objects or those in this file or folder."""
    found = (
        manifests.read([str(objects)], "default")
        if isinstance(objects, str | PathLike)
        else objects
    )
    return preview.as_json(
        preview.of([hook], Files(found), checked(settings or {}, "settings"), clock.now(now))
    )
