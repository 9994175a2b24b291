"""A recorded case: a binding context, with the time and the settings that it was seen under."""

import json
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from meshhooks.documents import reader
from meshhooks.engine import flow, settings
from meshhooks.errors import InputError
from meshhooks.previews import preview
from meshhooks.previews.hooks import HOOKS
from meshhooks.previews.preview import Preview, View
from meshhooks.protocol import context
from meshhooks.protocol.objects import Json
from meshhooks.sdk import clock
from meshhooks.sdk.hook import Hook

FORMAT_VERSION = 1
CASE_FILE, CONTEXT_FILE = "case.json", "context.json"


class Recording(NamedTuple):
    hook: Hook
    now: datetime
    settings: Json

    def save(self, folder: Path, contexts: list[Json]) -> None:
        own = settings.without_others(self.settings, self.hook.path)
        case = {
            "formatVersion": FORMAT_VERSION,
            "hook": self.hook.name,
            "now": clock.stamp(self.now),
            "settings": own,
        }
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, value in ((CASE_FILE, case), (CONTEXT_FILE, contexts)):
                (folder / name).write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from None

    @classmethod
    def load(cls, folder: Path, own_hooks: Iterable[Hook] = ()) -> "Recording":
        path = str(folder / CASE_FILE)
        documents = reader.parse(reader.read(path), path)
        case = documents[0].value if documents and isinstance(documents[0].value, dict) else {}
        version = case.get("formatVersion")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{path} has the format version {version}, but this reads {FORMAT_VERSION}; "
                "upgrade meshhooks"
            )
        if version != FORMAT_VERSION or "hook" not in case or not clock.parse(case.get("now")):
            raise InputError(f"{path}: line 1: this is not a case that `meshhooks record` wrote")
        hook = (HOOKS | {each.name: each for each in own_hooks}).get(str(case["hook"]))
        if hook is None:
            fix = "give its folder as --hooks-dir"
            raise InputError(f"{path} is a case of the hook {case['hook']!r}; {fix}")
        raw_settings = settings.checked(case.get("settings", {}), path, [hook])
        return cls(hook, clock.now(case["now"]), raw_settings)


def replay(folder: Path, own_hooks: Iterable[Hook]) -> Preview:
    hook, now, raw_settings = Recording.load(folder, own_hooks)
    path = folder / CONTEXT_FILE
    recorded = context.read(str(path))
    gaps = [(watch, flow.skip_finding(hook, watch)) for watch in recorded.skipped]
    view = View(recorded.results or {}, gaps, recorded.skipped)
    try:
        return preview.decide(hook, view, raw_settings, now)
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: its snapshots are not what {hook.name} records ({error!r}); record it again"
        ) from None


def cases_under(path: Path) -> list[Path]:
    """The case that `path` is or is a file of, or else all those below it."""
    folder = path.parent if path.is_file() else path
    if not (found := sorted(file.parent for file in folder.rglob(CASE_FILE))):
        raise InputError(
            f"{path} holds no {CASE_FILE}; name a folder that `meshhooks record` wrote"
        )
    return found
